/* save.c - writing images as `docker save` does: an OCI layout with a manifest.json, in a tar.
 *
 * Each image has one layer, which is not compressed. */
#include <fcntl.h>
#include <string.h>
#include <time.h>

#include "base/json.h"
#include "catalog/configuration.h"
#include "catalog/reference.h"
#include "files/tar_writer.h"
#include "image/archive/archive.h"
#include "image/archive/squashfs_tar.h"
#include "image/transfer.h"

#define MEDIA_TYPE(name) "application/vnd.oci.image." name
#define BLOBS "blobs/sha256/"

struct blob {
	struct sha256_hex digest;
	uint64_t size;
};

struct saver {
	struct job *job;
	const struct images *images;
	struct tar_writer writer;
	struct buffer index, manifests; /* of index.json and manifest.json, so far */
};

/* To read a layout from a tar, skopeo unpacks it with its owners, and fails if it cannot. So each
 * member is the caller's, and the directories are members too. */
static struct stat owned(mode_t mode, uint64_t size)
{
	return (struct stat){
		.st_mode = mode, .st_size = (off_t)size, .st_uid = geteuid(), .st_gid = getegid()
	};
}

static int add_directory(struct saver *saver, const char *path, struct error *err)
{
	const struct tar_member member = { .path = path, .stat = owned(S_IFDIR | 0755, 0) };

	return tar_writer_add(&saver->writer, &member, err);
}

static int buffer_content(void *context, tar_sink *sink, void *sink_context, struct error *err)
{
	const struct buffer *text = context;

	return sink(sink_context, 0, text->data, text->size, err);
}

static int add_text(struct saver *saver, const char *path, const struct buffer *text,
                    struct error *err)
{
	const struct tar_member member = {
		.path = path,
		.stat = owned(S_IFREG | 0644, text->size),
		.content = buffer_content,
		.context = (void *)text,
	};

	return tar_writer_add(&saver->writer, &member, err);
}

static const char *path_of(const struct saver *saver, const struct blob *blob)
{
	return arena_format(saver->job->arena, BLOBS "%s", blob->digest.text);
}

static int add_text_blob(struct saver *saver, const struct buffer *text, struct blob *out,
                         struct error *err)
{
	*out = (struct blob){ sha256_of(text->data, text->size), text->size };
	return add_text(saver, path_of(saver, out), text, err);
}

/* A blob is named by its digest, so the layer passes through a file. */
static int add_layer(struct saver *saver, const struct image *image, struct blob *out,
                     struct error *err)
{
	const char *spool = job_path(saver->job, "layer");
	AUTO_CLOSE int image_fd = open(image->path, O_RDONLY | O_CLOEXEC);
	struct confined_child child;

	if (image_fd < 0)
		return error_errno(err, "open %s", image->path);

	AUTO_CLOSE int fd = open(spool, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || unlink(spool) < 0)
		return error_errno(err, "create %s", spool);
	if (squashfs_tar_start(image_fd, fd, false, &child, err) < 0 ||
	    confine_wait(&child, err) < 0)
		return -1;
	out->size = (uint64_t)lseek(fd, 0, SEEK_CUR);
	lseek(fd, 0, SEEK_SET);
	if (transfer(fd, -1, out->size, &out->digest, err) < 0)
		return -1;
	lseek(fd, 0, SEEK_SET);

	const struct tar_member member = {
		.path = path_of(saver, out),
		.stat = owned(S_IFREG | 0644, out->size),
		.content = tar_content_of_fd,
		.context = &fd,
	};
	return tar_writer_add(&saver->writer, &member, err);
}

static void emit_digest(struct buffer *out, const char *key, const struct blob *blob)
{
	AUTO_ARENA struct arena arena = { 0 };

	emit_text(out, key, arena_format(&arena, "sha256:%s", blob->digest.text));
}

/* Leaves the object open. */
static void open_descriptor(struct buffer *out, const char *key, const char *type,
                            const struct blob *blob)
{
	emit_open(out, key, '{');
	emit_text(out, "mediaType", type);
	emit_digest(out, "digest", blob);
	emit_integer(out, "size", (int64_t)blob->size);
}

static int add_config(struct saver *saver, const struct image *image, const struct blob *layer,
                      struct blob *out, struct error *err)
{
	const struct architecture *arch =
		image->arch ? architecture_find(image->arch, err) : architecture_native();
	AUTO_BUFFER struct buffer text = { 0 };
	char created[32];

	if (!arch)
		return -1;
	strftime(created, sizeof(created), "%FT%TZ", gmtime(&(time_t){ (time_t)image->created_s }));
	emit_open(&text, NULL, '{');
	emit_text(&text, "created", created);
	if (image->author)
		emit_text(&text, "author", image->author);
	emit_text(&text, "architecture", arch->oci);
	emit_text(&text, "os", "linux");
	configuration_emit(&text, "config", image);
	buffer_format(&text, ",\"rootfs\":{\"type\":\"layers\",\"diff_ids\":[\"sha256:%s\"]}",
	              layer->digest.text);
	buffer_format(&text, ",\"history\":[{\"created\":\"%s\"}]}", created);
	return add_text_blob(saver, &text, out, err);
}

static int add_manifest(struct saver *saver, const struct blob *config, const struct blob *layer,
                        struct blob *out, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_add_text(&text,
	                "{\"schemaVersion\":2,\"mediaType\":\"" MEDIA_TYPE("manifest.v1+json\""));
	open_descriptor(&text, "config", MEDIA_TYPE("config.v1+json"), config);
	emit_close(&text, '}');
	emit_open(&text, "layers", '[');
	open_descriptor(&text, NULL, MEDIA_TYPE("layer.v1.tar"), layer);
	buffer_add_text(&text, "}]}");
	return add_text_blob(saver, &text, out, err);
}

/* The names under which `image` was asked for, as NAME:TAG. An id gives none. */
static struct strings tags_of(const struct saver *saver, const struct image *image)
{
	struct arena *arena = saver->job->arena;
	struct strings tags = { 0 };

	for (size_t i = 0; i < saver->images->count; i++) {
		const struct image *other = &saver->images->items[i];
		const char *name = other->name, *suffix = reference_suffix(name);
		const char *tag = *suffix ? name : arena_format(arena, "%s:latest", name);
		bool is_id = strncmp(name, "sha256:", 7) == 0 ||
		             (strlen(name) >= 12 && strstr(image->digest, name) == image->digest);

		if (strcmp(other->digest, image->digest) == 0 && !is_id && !strchr(name, '@') &&
		    !strings_has(&tags, tag))
			strings_add(arena, &tags, tag);
	}
	return tags;
}

static void list_in_index(struct buffer *index, const struct blob *manifest, const char *tag)
{
	open_descriptor(index, NULL, MEDIA_TYPE("manifest.v1+json"), manifest);
	if (tag) {
		emit_open(index, "annotations", '{');
		emit_text(index, "io.containerd.image.name", tag);
		emit_text(index, "org.opencontainers.image.ref.name", reference_suffix(tag) + 1);
		emit_close(index, '}');
	}
	emit_close(index, '}');
}

static int add_image(struct saver *saver, const struct image *image, struct error *err)
{
	struct strings tags = tags_of(saver, image);
	struct buffer *list = &saver->manifests;
	struct blob layer, config, manifest;

	if (add_layer(saver, image, &layer, err) < 0 ||
	    add_config(saver, image, &layer, &config, err) < 0 ||
	    add_manifest(saver, &config, &layer, &manifest, err) < 0)
		return error_wrap(err, "save %s", image->name);
	if (!tags.count)
		list_in_index(&saver->index, &manifest, NULL);
	emit_open(list, NULL, '{');
	emit_text(list, "Config", path_of(saver, &config));
	emit_open(list, "RepoTags", '[');
	for (size_t i = 0; i < tags.count; i++) {
		emit_text(list, NULL, tags.items[i]);
		list_in_index(&saver->index, &manifest, tags.items[i]);
	}
	buffer_format(list, "],\"Layers\":[\"%s\"]}", path_of(saver, &layer));
	return 0;
}

static int add_all(struct saver *saver, struct error *err)
{
	static char version[] = "{\"imageLayoutVersion\":\"1.0.0\"}";
	struct strings saved = { 0 };

	buffer_add_text(&saver->index, "{\"schemaVersion\":2,\"mediaType\":\"" MEDIA_TYPE(
					       "index.v1+json\",\"manifests\":["));
	buffer_add_text(&saver->manifests, "[");
	if (add_directory(saver, "blobs/", err) < 0 || add_directory(saver, BLOBS, err) < 0)
		return -1;
	for (size_t i = 0; i < saver->images->count; i++) {
		const struct image *image = &saver->images->items[i];
		if (!strings_has(&saved, image->digest) && add_image(saver, image, err) < 0)
			return -1;
		strings_add(saver->job->arena, &saved, image->digest);
	}
	buffer_add_text(&saver->index, "]}");
	buffer_add_text(&saver->manifests, "]");
	if (add_text(saver, "index.json", &saver->index, err) < 0 ||
	    add_text(saver, "manifest.json", &saver->manifests, err) < 0 ||
	    add_text(saver, "oci-layout",
	             &(struct buffer){ .data = version, .size = strlen(version) }, err) < 0)
		return -1;
	return tar_writer_finish(&saver->writer, err);
}

int archive_save(struct job *job, const struct images *images, int fd, struct error *err)
{
	struct saver saver = { .job = job, .images = images };
	int status = tar_writer_open(fd, TAR_FORMAT_GNU, &saver.writer, err) < 0
	                     ? -1
	                     : add_all(&saver, err);

	tar_writer_close(&saver.writer);
	buffer_free(&saver.index);
	buffer_free(&saver.manifests);
	return status;
}
