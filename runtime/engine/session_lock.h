/* session_lock.h - which process of this host has a session.
 *
 * A seat is a locked file in the runtime directory, named by the session's id. Whoever sits in it
 * is the only one here to work on the session: its holder, or a `session` command. A holder also
 * listens on a socket beside the file, and writes into the file what others may know of it. */
#pragma once

#include "base/sha256.h"
#include "settings/paths.h"

enum { SESSION_NAME_MAX_BYTES = 512 };

struct session_lock_note {
	char name[SESSION_NAME_MAX_BYTES + 1];
	bool idle;        /* no call is running or waiting */
	bool live;        /* its sandbox stays between calls */
	bool stranded;    /* it has files that it could store nowhere */
	uint64_t used_us; /* when the last call began or ended, by clock_now_us */
};

struct session_lock_notes {
	struct session_lock_note *items;
	size_t count;
};

/* A name is UTF-8 without control characters. Only its id ever names a file or a key. */
int session_check_name(const char *name, struct error *err);
struct sha256_hex session_id(const char *name);

/* Prepends "session NAME". */
int session_blame(const char *name, struct error *err);

/* Returns the descriptor that holds the seat. A seat that is taken is ERROR_BUSY. */
int session_lock_take(const struct paths *paths, const char *name, struct error *err);
void session_lock_leave(const struct paths *paths, const char *name, int seat_fd);
void session_lock_post(int seat_fd, const struct session_lock_note *note);

/* The notes of all holders. */
void session_lock_list(struct arena *arena, const struct paths *paths,
                       struct session_lock_notes *out);

/* Only for one who has the seat. */
int session_lock_listen(const struct paths *paths, const char *name, struct error *err);

/* No holder is ERROR_NOT_FOUND. */
int session_lock_connect(const struct paths *paths, const char *name, struct error *err);
