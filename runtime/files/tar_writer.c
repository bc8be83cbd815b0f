/* tar_writer.c - writing a tar archive, through libarchive. */
#include "files/tar_writer.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"

/* libarchive is given a hole's bytes, and skips them unread: these pages are never touched. */
enum { ZEROS_BYTES = 64 << 20 };

enum { BLOCK_BYTES = 64 << 10, RECORD_BYTES = 512 };

static int fail_writing(const struct tar_writer *writer, struct error *err)
{
	errno = archive_errno(writer->archive);
	if (errno > 0)
		return error_errno(err, "write the archive");
	return error_set(err, ERROR_SYSTEM, "write the archive: %s",
	                 archive_error_string(writer->archive));
}

/* libarchive's own needs fstat, which a confined process lacks. */
static la_ssize_t write_block(struct archive *archive, void *context, const void *data, size_t size)
{
	const struct tar_writer *writer = context;

	if (file_write_fd(writer->fd, data, size) == 0)
		return (la_ssize_t)size;
	archive_set_error(archive, errno, "write");
	return -1;
}

int tar_writer_open(int fd, enum tar_format format, struct tar_writer *out, struct error *err)
{
	int code = format == TAR_FORMAT_PAX ? ARCHIVE_FORMAT_TAR_PAX_INTERCHANGE
	                                    : ARCHIVE_FORMAT_TAR_GNUTAR;

	*out = (struct tar_writer){ .fd = fd,
		                    .format = format,
		                    .archive = archive_write_new(),
		                    .header = archive_entry_new(),
		                    .links = archive_entry_linkresolver_new() };
	if (!out->archive || !out->header || !out->links)
		abort();
	archive_entry_linkresolver_set_strategy(out->links, code);
	archive_write_set_bytes_per_block(out->archive, BLOCK_BYTES);
	archive_write_set_bytes_in_last_block(out->archive, RECORD_BYTES);
	if (archive_write_set_format(out->archive, code) != ARCHIVE_OK ||
	    archive_write_open(out->archive, out, NULL, write_block, NULL) != ARCHIVE_OK)
		return fail_writing(out, err);
	return 0;
}

static int map_data(void *header, uint64_t offset, const char *data, size_t size, struct error *err)
{
	(void)data, (void)err;
	archive_entry_sparse_add_entry(header, (la_int64_t)offset, (la_int64_t)size);
	return 0;
}

/* The map of a sparse file comes before its data, so the data is read once for that alone. */
static int map_holes(struct tar_writer *writer, const struct tar_member *member, struct error *err)
{
	struct archive_entry *header = writer->header;

	/* An empty stretch at the end keeps the map of a file that is all hole. */
	if (member->content(member->context, map_data, header, err) < 0)
		return -1;
	archive_entry_sparse_add_entry(header, member->stat.st_size, 0);
	archive_entry_sparse_count(header); /* drops a map that has no hole */
	return 0;
}

static int write_bytes(struct tar_writer *writer, const char *data, size_t size, struct error *err)
{
	writer->position += size;
	return archive_write_data(writer->archive, data, size) < 0 ? fail_writing(writer, err) : 0;
}

/* Returns 1 at the size that the header gave, since a file may still be growing. */
static int write_data(void *context, uint64_t offset, const char *data, size_t size,
                      struct error *err)
{
	struct tar_writer *writer = context;

	if (writer->position < offset && !writer->zeros &&
	    !(writer->zeros = calloc(1, ZEROS_BYTES)))
		abort();
	while (writer->position < offset)
		if (write_bytes(writer, writer->zeros,
		                (size_t)MIN(offset - writer->position, ZEROS_BYTES), err) < 0)
			return -1;
	if (write_bytes(writer, data, size, err) < 0)
		return -1;
	return writer->position >= (uint64_t)archive_entry_size(writer->header);
}

static void describe(struct tar_writer *writer, const struct tar_member *member)
{
	struct archive_entry *header = archive_entry_clear(writer->header), *deferred;
	const struct stat *info = &member->stat;

	archive_entry_copy_pathname(header, member->path);
	archive_entry_set_mode(header, info->st_mode);
	archive_entry_set_uid(header, info->st_uid);
	archive_entry_set_gid(header, info->st_gid);
	archive_entry_set_mtime(header, info->st_mtim.tv_sec, info->st_mtim.tv_nsec);
	archive_entry_set_size(header,
	                       S_ISREG(info->st_mode) && !member->hard_link ? info->st_size : 0);
	if (member->symlink)
		archive_entry_copy_symlink(header, member->symlink);
	if (member->hard_link)
		archive_entry_copy_hardlink(header, member->hard_link);
	if (info->st_nlink < 2)
		return;
	archive_entry_set_dev(header, info->st_dev);
	archive_entry_set_ino64(header, (la_int64_t)info->st_ino);
	archive_entry_set_nlink(header, info->st_nlink);
	archive_entry_linkify(writer->links, &header, &deferred);
}

/* A file that gives less than its size is padded by libarchive. */
int tar_writer_add(struct tar_writer *writer, const struct tar_member *member, struct error *err)
{
	describe(writer, member);

	bool has_data = member->content && archive_entry_size(writer->header) > 0;
	if (has_data && writer->format == TAR_FORMAT_PAX && map_holes(writer, member, err) < 0)
		return -1;
	/* It warns of a name that is not UTF-8, and writes it as it is. */
	if (archive_write_header(writer->archive, writer->header) < ARCHIVE_WARN)
		return fail_writing(writer, err);
	writer->position = 0;
	if (has_data && member->content(member->context, write_data, writer, err) < 0)
		return -1;
	/* The map is written with the first byte, so a file that is all hole needs one too. */
	return has_data && !writer->position ? write_bytes(writer, "", 1, err) : 0;
}

int tar_writer_add_whiteout(struct tar_writer *writer, const char *path, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *name = basename(path);
	const struct tar_member member = {
		.path = arena_format(&arena, "%.*s.wh.%s", (int)(name - path), path, name),
		.stat.st_mode = S_IFREG | 0600,
	};

	return tar_writer_add(writer, &member, err);
}

int tar_writer_finish(struct tar_writer *writer, struct error *err)
{
	return archive_write_close(writer->archive) == ARCHIVE_OK ? 0 : fail_writing(writer, err);
}

void tar_writer_close(struct tar_writer *writer)
{
	if (!writer->archive)
		return;
	archive_write_fail(writer->archive);
	archive_write_free(writer->archive);
	archive_entry_free(writer->header);
	archive_entry_linkresolver_free(writer->links);
	free(writer->zeros);
	*writer = (struct tar_writer){ 0 };
}

int tar_content_of_fd(void *fd, tar_sink *sink, void *sink_context, struct error *err)
{
	char chunk[BLOCK_BYTES];
	int status = 0;

	for (uint64_t offset = 0; status == 0;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(*(int *)fd, chunk, sizeof(chunk)));
		if (got <= 0)
			return got < 0 ? error_errno(err, "read") : 0;
		status = sink(sink_context, offset, chunk, (size_t)got, err);
		offset += (uint64_t)got;
	}
	return status < 0 ? -1 : 0;
}
