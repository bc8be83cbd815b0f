/* tar_import.c - reading a tar archive, which is not trusted. */
#include "snapshot/tar_import.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>

enum { READ_BYTES = 256 << 10 };

static void free_archive(struct archive **archive)
{
	archive_read_free(*archive);
}

static int archive_failed(struct archive *archive, struct error *err)
{
	const char *cause = archive_error_string(archive);

	return error_set(err, ERROR_INVALID, "not a whole tar archive: %s",
	                 cause ? cause : "damaged");
}

static int import_data(struct archive *archive, struct tree_builder *draft, struct error *err)
{
	const void *data;
	size_t size;
	la_int64_t offset;
	int status;

	while ((status = archive_read_data_block(archive, &data, &size, &offset)) == ARCHIVE_OK)
		if (tree_builder_add_data(draft, (uint64_t)offset, data, size, err) < 0)
			return -1;
	return status == ARCHIVE_EOF ? 0 : archive_failed(archive, err);
}

static int describe(struct archive_entry *header, struct entry *out, struct error *err)
{
	*out = (struct entry){
		.kind = entry_kind_of(archive_entry_filetype(header)),
		.mode = archive_entry_perm(header) & ALLPERMS,
		.mtime = { archive_entry_mtime(header), archive_entry_mtime_nsec(header) },
	};
	if (!out->kind)
		return error_set(err, ERROR_INVALID,
		                 "a workspace cannot hold a device; leave it out");
	if (out->kind == ENTRY_FILE)
		out->size = (uint64_t)archive_entry_size(header);
	if (out->size > INT64_MAX)
		return error_set(err, ERROR_INVALID, "its size is negative");
	if (out->kind != ENTRY_SYMLINK)
		return 0;
	out->mode = ACCESSPERMS;
	out->data = archive_entry_symlink(header);
	out->data_size = out->data ? strlen(out->data) : 0;
	if (out->data_size == 0 || out->data_size >= PATH_MAX)
		return error_set(err, ERROR_INVALID, "a link's target has 1 to %d bytes",
		                 PATH_MAX - 1);
	return 0;
}

static int import_entry(struct archive *archive, struct archive_entry *header, const char *path,
                        struct tree_builder *draft, struct error *err)
{
	const char *target = archive_entry_hardlink(header);
	struct entry entry;

	if (target)
		return tree_builder_add_hard_link(draft, path, target, err);
	if (describe(header, &entry, err) < 0 || tree_builder_add(draft, path, &entry, err) < 0)
		return -1;
	return entry.kind == ENTRY_FILE ? import_data(archive, draft, err) : 0;
}

int tar_import(int fd, struct tree_builder *draft, struct error *err)
{
	__attribute__((cleanup(free_archive))) struct archive *archive = archive_read_new();
	struct archive_entry *header;
	int status;

	if (!archive)
		abort();
	archive_read_support_format_tar(archive);
	archive_read_support_filter_gzip(archive);
	archive_read_support_filter_bzip2(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_zstd(archive);
	if (archive_read_open_fd(archive, fd, READ_BYTES) != ARCHIVE_OK)
		return archive_failed(archive, err);
	/* The warning to expect is that a name was not converted to the locale. */
	while ((status = archive_read_next_header(archive, &header)) == ARCHIVE_OK ||
	       (status == ARCHIVE_WARN && archive_errno(archive) == EILSEQ)) {
		const char *path = archive_entry_pathname(header);
		if (!path)
			return archive_failed(archive, err);
		if (import_entry(archive, header, path, draft, err) < 0)
			return error_wrap(err, "%.200s", path);
	}
	if (status != ARCHIVE_EOF)
		return archive_failed(archive, err);
	/* libarchive takes a cut between two files for the end. */
	if (archive_filter_bytes(archive, 0) == archive_read_header_position(archive))
		return error_set(err, ERROR_INVALID,
		                 "not a whole tar archive: its end mark is missing");
	return 0;
}
