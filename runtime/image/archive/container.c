/* container.c - verifying a container image, and flattening it into one tree. */
#include "image/archive/container.h"

#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "files/tar_reader.h"
#include "image/archive/layer.h"
#include "image/hash.h"
#include "image/transfer.h"

enum { MAX_JSON_BYTES = 8 << 20, MAX_LAYERS = 512 };

static int open_blob(const struct container_source *source, const char *path, struct stat *info,
                     struct error *err)
{
	AUTO_CLOSE int fd =
		file_open_in_root(source->dir_fd, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);

	if (fd < 0 && errno == ENOENT)
		return error_set(err, ERROR_INVALID, "it lacks %.200s; save or copy it again",
		                 path);
	if (fd < 0 || fstat(fd, info) < 0)
		return error_errno(err, "open %.200s", path);
	if (!S_ISREG(info->st_mode))
		return error_set(err, ERROR_INVALID, "%.200s is not a regular file", path);
	return take_fd(&fd);
}

static int fail_digest(const char *path, const char *wanted, struct error *err)
{
	return error_set(err, ERROR_INVALID,
	                 "%.200s does not match its digest sha256:%.12s: it was damaged or "
	                 "altered; save or copy it again",
	                 path, wanted);
}

json_t *container_read_json(const struct container_source *source,
                            const struct container_blob *blob, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct stat info;
	json_error_t mistake;
	AUTO_CLOSE int fd = open_blob(source, blob->path, &info, err);

	if (fd < 0)
		return NULL;
	if (file_read_fd(fd, MAX_JSON_BYTES, &text, err) < 0) {
		error_wrap(err, "%.200s", blob->path);
		return NULL;
	}
	if (blob->digest && strcmp(sha256_of(text.data, text.size).text, blob->digest) != 0) {
		fail_digest(blob->path, blob->digest, err);
		return NULL;
	}
	const char *start = file_skip_mark(text.data);
	json_t *value = json_loadb(start, text.size - (size_t)(start - text.data), 0, &mistake);
	if (!value)
		error_set(err, ERROR_INVALID, "%.200s, line %d: not JSON: %s", blob->path,
		          mistake.line, mistake.text);
	return value;
}

const char *container_digest(struct arena *arena, const json_t *value, struct error *err)
{
	const char *text = json_is_string(value) ? json_string_value(value) : "";

	if (strncmp(text, "sha256:", 7) == 0 && sha256_is_hex(text + 7))
		return arena_text(arena, text + 7);
	error_set(err, ERROR_INVALID, "'%.80s' stands where a digest of the form sha256:HEX must",
	          text);
	return NULL;
}

/* NULL if it is missing or empty. */
static const char *text_of(struct arena *arena, const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text && *text ? arena_text(arena, text) : NULL;
}

static int list_of(struct arena *arena, const json_t *object, const char *key, struct strings *out,
                   struct error *err)
{
	const json_t *list = json_object_get(object, key);
	bool valid = !list || json_is_null(list) || json_is_array(list);

	for (size_t i = 0; valid && i < json_array_size(list); i++) {
		const char *text = json_string_value(json_array_get(list, i));
		valid = text != NULL;
		if (valid)
			strings_add(arena, out, arena_text(arena, text));
	}
	return valid ? 0 : error_set(err, ERROR_INVALID, "its %s is not a list of strings", key);
}

/* The keys of an object, each with "=" and its value if that is a string. */
static struct strings members_of(struct arena *arena, const json_t *object, const char *key)
{
	struct strings members = { 0 };
	const char *name;
	json_t *value;

	json_object_foreach (json_object_get(object, key), name, value)
		strings_add(arena, &members,
		            arena_format(arena, "%s%s%s", name, json_is_string(value) ? "=" : "",
		                         json_string_value(value) ?: ""));
	return members;
}

/* RFC 3339. A fraction of a second and a zone, which is nearly always Z, are left aside. */
static uint64_t time_of(const char *text)
{
	struct tm date = { 0 };
	time_t seconds = text && strptime(text, "%Y-%m-%dT%H:%M:%S", &date) ? timegm(&date) : 0;

	return seconds > 0 && seconds <= UINT32_MAX ? (uint64_t)seconds : 0;
}

int container_describe(struct arena *arena, const json_t *config, struct image *out,
                       struct error *err)
{
	const json_t *run = json_object_get(config, "config");
	const char *os = text_of(arena, config, "os");
	struct strings env = { 0 };

	if (os && strcmp(os, "linux") != 0)
		return error_set(err, ERROR_UNSUPPORTED,
		                 "it is for %.40s, and tuckbox runs Linux images", os);
	*out = (struct image){ .arch = text_of(arena, config, "architecture"),
		               .created_s = time_of(text_of(arena, config, "created")),
		               .workdir = text_of(arena, run, "WorkingDir"),
		               .user = text_of(arena, run, "User"),
		               .author = text_of(arena, config, "author"),
		               .stop_signal = text_of(arena, run, "StopSignal"),
		               .labels = members_of(arena, run, "Labels"),
		               .ports = members_of(arena, run, "ExposedPorts"),
		               .volumes = members_of(arena, run, "Volumes") };
	if (list_of(arena, run, "Env", &env, err) < 0 ||
	    list_of(arena, run, "Shell", &out->shell, err) < 0 ||
	    list_of(arena, run, "Cmd", &out->cmd, err) < 0 ||
	    list_of(arena, run, "Entrypoint", &out->entrypoint, err) < 0)
		return -1;
	/* Elsewhere a bare name asks for the host's value, which no image may do. */
	for (size_t i = 0; i < env.count; i++)
		if (env.items[i][0] != '=' && strchr(env.items[i], '='))
			strings_add(arena, &out->env, env.items[i]);
	return 0;
}

struct inflation {
	struct unpack_budget budget; /* a copy: unpacking the layer pays again */
	struct image_hash hash;
};

static int hash_inflated(void *context, uint64_t offset, const char *data, size_t size,
                         struct error *err)
{
	struct inflation *inflation = context;

	(void)offset;
	image_hash_add(&inflation->hash, data, size);
	return unpack_budget_spend(&inflation->budget, size, err);
}

/* `diff_id`, from the configuration, is the digest of the layer without its compression. */
static int verify_layer(const struct container_source *source, const struct container_blob *layer,
                        const json_t *diff_id, int fd, struct error *err)
{
	const char *wanted =
		layer->digest ? layer->digest : container_digest(source->job->arena, diff_id, err);
	struct sha256_hex found;

	if (!wanted || transfer(fd, -1, TRANSFER_ALL, &found, err) < 0)
		return -1;
	if (!layer->digest && strcmp(found.text, wanted) != 0 && lseek(fd, 0, SEEK_SET) == 0) {
		struct inflation inflation = { *source->budget, image_hash_start() };

		if (tar_decompress(fd, hash_inflated, &inflation, err) < 0)
			return error_wrap(err, "check the digest of %.200s", layer->path);
		found = image_hash_finish(&inflation.hash);
	}
	if (strcmp(found.text, wanted) != 0)
		return fail_digest(layer->path, wanted, err);
	return lseek(fd, 0, SEEK_SET) < 0 ? error_errno(err, "read %.200s", layer->path) : 0;
}

static int apply_layers(const struct container_source *source, const struct container *container,
                        const json_t *config, struct layer_target *target, struct error *err)
{
	const json_t *diff_ids = json_object_get(json_object_get(config, "rootfs"), "diff_ids");
	size_t count = container->layers.count;

	if (count > MAX_LAYERS)
		return error_set(err, ERROR_REFUSED, "it has more than the limit of %d layers",
		                 MAX_LAYERS);
	if (count != json_array_size(diff_ids))
		return error_set(err, ERROR_INVALID,
		                 "its manifest lists %zu layers and its configuration %zu", count,
		                 json_array_size(diff_ids));
	for (size_t i = 0; i < count; i++) {
		const struct container_blob *layer = &container->layers.items[i];
		struct stat info = { 0 };
		AUTO_CLOSE int fd = open_blob(source, layer->path, &info, err);

		unpack_budget_earn(source->budget, (uint64_t)info.st_size);
		if (fd < 0 ||
		    verify_layer(source, layer, json_array_get(diff_ids, i), fd, err) < 0 ||
		    layer_unpack(target, fd, err) < 0)
			return error_wrap(err, "layer %zu", i + 1);
	}
	return 0;
}

int container_import(const struct container_source *source, const struct container *container,
                     struct error *err)
{
	struct job *job = source->job;
	json_auto_t *config = container_read_json(source, &container->config, err);
	struct image image = { 0 };

	if (!config || container_describe(job->arena, config, &image, err) < 0 ||
	    job_check_architecture(job, image.arch, err) < 0)
		return -1;
	image.arch = image.arch ? job->arch->name : NULL;

	const char *root;
	AUTO_CLOSE int root_fd = job_open_directory(job, "root", &root, err);
	struct layer_target target = { .root_fd = root_fd, .budget = source->budget };
	if (root_fd < 0 || apply_layers(source, container, config, &target, err) < 0)
		return -1;
	return job_store_tree(job, root, &image, &container->names, err);
}
