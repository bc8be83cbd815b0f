/* tar_writer.h - writing a tar archive to a descriptor, which may be a pipe.
 *
 * Callers link libarchive; the minimal build has no tar writer. */
#pragma once

#include "files/tar_reader.h"

#define AUTO_TAR_WRITER __attribute__((cleanup(tar_writer_close)))

enum tar_format {
	TAR_FORMAT_GNU, /* names are bytes, in whatever encoding; times are whole seconds */
	TAR_FORMAT_PAX, /* keeps holes and nanoseconds */
};

/* Starts zeroed, and stays in place while it is open. */
struct tar_writer {
	int fd;
	enum tar_format format;
	struct archive *archive;
	struct archive_entry *header;
	struct archive_entry_linkresolver *links;
	char *zeros;
	uint64_t position; /* in the file that is being written */
};

struct tar_member {
	const char *path;
	/* The mode, owner, size and mtime. Where st_nlink is above 1, a member with the st_dev and
	 * st_ino of an earlier one becomes a hard link to it. */
	struct stat stat;
	const char *symlink, *hard_link; /* the target, or NULL */

	/* Gives `sink` a regular file's data. TAR_FORMAT_PAX calls it twice. NULL: there is none.
	 */
	int (*content)(void *context, tar_sink *sink, void *sink_context, struct error *err);
	void *context;
};

int tar_writer_open(int fd, enum tar_format format, struct tar_writer *out, struct error *err);
int tar_writer_add(struct tar_writer *writer, const struct tar_member *member, struct error *err);

/* Adds the empty file by which a layer of a container image says that `path` is gone. */
int tar_writer_add_whiteout(struct tar_writer *writer, const char *path, struct error *err);

/* Writes the end mark. An archive that is closed without this does not look whole. */
int tar_writer_finish(struct tar_writer *writer, struct error *err);
void tar_writer_close(struct tar_writer *writer);

/* A `content` function whose context points to a descriptor. It reads from where that stands. */
int tar_content_of_fd(void *fd, tar_sink *sink, void *sink_context, struct error *err);
