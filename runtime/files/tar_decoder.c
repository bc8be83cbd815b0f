/* tar_decoder.c - turning an archive into records, with libarchive, in a confined process. */
#include "files/tar_decoder.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"

enum { CHUNK_BYTES = 128 << 10 };

struct decoding {
	const struct tar_decoder *job;
	struct archive *archive;
	struct buffer input, output;
	int read_errno;
};

/* archive_read_open_fd would call fstat, which the filter refuses. */
static la_ssize_t read_input(struct archive *archive, void *context, const void **data)
{
	struct decoding *decoding = context;
	char *chunk = buffer_reserve(&decoding->input, CHUNK_BYTES);
	ssize_t got = TEMP_FAILURE_RETRY(read(decoding->job->in_fd, chunk, CHUNK_BYTES));

	(void)archive;
	decoding->read_errno = got < 0 ? errno : 0;
	*data = chunk;
	return got;
}

static int fail_decoding(const struct decoding *decoding, struct error *err)
{
	if ((errno = decoding->read_errno))
		return error_errno(err, "read the archive");
	return error_set(
		err, ERROR_INVALID,
		"not a whole tar archive: it is cut short or damaged (%s); make or copy it "
		"again",
		archive_error_string(decoding->archive) ?: "unreadable");
}

static void flush(struct decoding *decoding)
{
	if (file_write_fd(decoding->job->out_fd, decoding->output.data, decoding->output.size) < 0)
		_exit(1); /* the reader has gone */
	decoding->output.size = 0;
}

static void emit(struct decoding *decoding, struct tar_record record, const void *body, size_t size)
{
	record.body_size = (uint32_t)size;
	buffer_add(&decoding->output, &record, sizeof(record));
	buffer_add(&decoding->output, body, size);
	if (decoding->output.size >= CHUNK_BYTES)
		flush(decoding);
}

static int emit_entry(struct decoding *decoding, struct archive_entry *entry, struct error *err)
{
	AUTO_BUFFER struct buffer names = { 0 };
	const char *path = archive_entry_pathname(entry),
		   *hard_link = archive_entry_hardlink(entry);
	const void *data;
	size_t size;
	la_int64_t offset;
	int status;

	if (!path)
		return fail_decoding(decoding, err);
	buffer_add(&names, path, strlen(path) + 1);
	buffer_add_text(&names, hard_link ?: archive_entry_symlink(entry) ?: "");
	emit(decoding,
	     (struct tar_record){ .type = hard_link ? TAR_HARD_LINK : TAR_ENTRY,
	                          .number = (uint64_t)archive_entry_size(entry),
	                          .mtime_s = archive_entry_mtime(entry),
	                          .mtime_ns = (uint32_t)archive_entry_mtime_nsec(entry),
	                          .mode = archive_entry_mode(entry) },
	     names.data, names.size);
	while ((status = archive_read_data_block(decoding->archive, &data, &size, &offset)) ==
	       ARCHIVE_OK)
		for (size_t done = 0; done < size; done += CHUNK_BYTES)
			emit(decoding,
			     (struct tar_record){ TAR_DATA, .number = (uint64_t)offset + done },
			     (const char *)data + done, MIN(size - done, CHUNK_BYTES));
	if (status != ARCHIVE_EOF)
		return fail_decoding(decoding, err);
	emit(decoding, (struct tar_record){ .type = TAR_ENTRY_END }, "", 0);
	return 0;
}

static int emit_all(struct decoding *decoding, struct error *err)
{
	struct archive *archive = decoding->archive;
	struct archive_entry *entry;
	int status;

	if (archive_read_open(archive, decoding, NULL, read_input, NULL) != ARCHIVE_OK) {
		fail_decoding(decoding, err);
		err->errnum = archive_errno(archive) == EILSEQ ? EILSEQ : err->errnum;
		return -1;
	}
	/* Other warnings are about an ACL, or a name that is not ASCII, whose bytes are kept. */
	while ((status = archive_read_next_header(archive, &entry)) == ARCHIVE_OK ||
	       (status == ARCHIVE_WARN &&
	        !strstr(archive_error_string(archive) ?: "", "malformed")))
		if (emit_entry(decoding, entry, err) < 0)
			return -1;
	if (status != ARCHIVE_EOF)
		return fail_decoding(decoding, err);

	bool has_mark = archive_filter_bytes(archive, 0) != archive_read_header_position(archive);
	emit(decoding, (struct tar_record){ .type = has_mark ? TAR_END_MARK : TAR_END }, "", 0);
	return 0;
}

int tar_decode(void *context, int channel, struct error *err)
{
	struct decoding decoding = { .job = context, .archive = archive_read_new() };

	(void)channel;
	if (!decoding.archive)
		abort();
	/* Each filter is named, since libarchive would start other programs for the rest. */
	archive_read_support_filter_gzip(decoding.archive);
	archive_read_support_filter_bzip2(decoding.archive);
	archive_read_support_filter_xz(decoding.archive);
	archive_read_support_filter_zstd(decoding.archive);
	archive_read_support_filter_lz4(decoding.archive);
	archive_read_support_format_empty(decoding.archive);
	(decoding.job->raw ? archive_read_support_format_raw
	                   : archive_read_support_format_tar)(decoding.archive);

	int status = emit_all(&decoding, err);
	flush(&decoding);
	archive_read_free(decoding.archive);
	buffer_free(&decoding.input);
	buffer_free(&decoding.output);
	return status;
}
