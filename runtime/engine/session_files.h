/* session_files.h - reading, writing, listing and deleting the files of a session's workspace.
 *
 * No command runs, and a live sandbox's processes go on. A path is relative to /workspace, or
 * absolute and below it. No symbolic link is followed and no bind is entered. Safe in threads. */
#pragma once

#include "engine/session.h"
#include "engine/transfer.h"

#define AUTO_UPLOAD __attribute__((cleanup(session_upload_abandon)))
#define UPLOAD_NONE ((struct session_upload){ .fd = -1 })

enum session_absence {
	/* To read, list and delete, which works also in a session that is beyond its disk limit. */
	SESSION_MUST_EXIST,
	SESSION_CREATE, /* to write */
};

/* Holds the session's turn, so close it soon. */
struct session_files {
	struct arena *arena;
	struct session_visit *visit;
	int workspace_fd;
	bool changes; /* it was opened to write, or has deleted */
};

/* Reads the run's settings, its means of cancelling, and of its request the session and whatever
 * describes a sandbox, in case none is live. The image may be NULL. A session that is routed to
 * another provider is ERROR_UNSUPPORTED. */
int session_files_open(struct arena *arena, const struct run *run, enum session_absence absence,
                       struct session_files *out, struct error *err);

/* Returns `status` once the changes are saved, or fails if they could not be. Reading works also
 * while the store is full, so that files which are only in memory can be rescued. */
int session_files_close(struct session_files *files, int status, struct error *err);

/* Returns a descriptor of a regular file, which stays good after session_files_close: pread gives
 * any range of it. A directory fails with errnum EISDIR. */
int session_files_read(const struct session_files *files, const char *path, struct stat *stat,
                       struct error *err);

struct session_listing {
	struct file_entries entries; /* in byte order, without content */
	bool truncated;              /* at TRANSFER_MAX_FILES */
};

/* What lies up to `depth` levels below a directory, or the one entry of anything else. */
int session_files_list(const struct session_files *files, const char *path, uint32_t depth,
                       struct session_listing *out, struct error *err);

/* {"entries": [{"path", "type", "size"}], "truncated"} */
void session_listing_emit(struct buffer *out, const struct session_listing *listing);

/* A directory that is not empty needs `recursive`. */
int session_files_remove(struct session_files *files, const char *path, bool recursive,
                         struct error *err);

/* A file that has no name until it is whole, so nothing is left of one that is cut short. */
struct session_upload {
	const struct session_files *files;
	const char *path;
	int fd;
	uint64_t size;
};

/* `expected_bytes` lets a file that cannot fit fail at once; 0 if unknown. A full disk has errnum
 * ENOSPC, here and in session_upload_write. */
int session_upload_begin(const struct session_files *files, const char *path,
                         uint64_t expected_bytes, struct session_upload *out, struct error *err);
int session_upload_write(struct session_upload *upload, const void *data, size_t size,
                         struct error *err);

/* Makes missing directories, and takes the place of a file or link of that name in one step. A
 * file that is replaced passes on its permissions. */
int session_upload_commit(struct session_upload *upload, bool executable, struct error *err);

/* Does nothing after a commit. */
void session_upload_abandon(struct session_upload *upload);
