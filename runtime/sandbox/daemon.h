/* daemon.h - named background processes: the keeper, session monitors and container monitors.
 *
 * A daemon has two files. DIR/NAME is locked for as long as it lives, and holds its record.
 * DIR/NAME.sock is its socket. A caller who finds no socket and gets the lock starts the daemon,
 * and hands the lock on.
 *
 * No wait for a daemon is without end. A daemon wakes at least every DAEMON_TICK_MS, so one that is
 * idle, busy or waiting for another keeps using CPU time. One that has used none for `silence_ms`
 * is stuck: stopped, frozen, or blocked in the kernel. The wait then fails with errnum ETIME. */
#pragma once

#include <poll.h>

#include "base/channel.h"
#include "base/spawn.h"
#include "contract/record.h"
#include "contract/wire.h"

#define AUTO_LINK __attribute__((cleanup(daemon_disconnect)))
#define LINK_NONE ((struct daemon_link){ .fd = -1 })

/* What a daemon is started with: its lock, and a channel to the caller who started it. */
enum { DAEMON_LOCK_FD = 3, DAEMON_CALLER_FD };

enum { DAEMON_TICK_MS = 1000, DAEMON_RETRY_MS = 2, MONITOR_SILENCE_MS = 10000 };

/* The request that every daemon answers, with a message of the same type that holds records. */
enum { DAEMON_STATUS = 0x100 };

struct daemon {
	const char *title; /* for messages, such as "the keeper" */
	const char *dir;
	char name[80];
	unsigned silence_ms;
};

/* The longest that a daemon's program may take to put itself in the background. */
enum { DAEMON_START_MS = 13000 };

/* A caller's connection. The daemon's title and directory must last as long as it does. */
struct daemon_link {
	struct daemon daemon;
	int fd;
	bool started;     /* this caller started the daemon */
	pid_t pid;        /* 0 until a wait has lasted a tick */
	uint64_t cpu_us;  /* the daemon's CPU time when it was last looked at */
	uint64_t seen_us; /* when it was last known to run */
};

/* For callers */

/* No daemon is ERROR_NOT_FOUND. */
int daemon_connect(const struct daemon *daemon, struct daemon_link *out, struct error *err);

/* Connects, or else runs `program`, whose descriptors and session are set here. Fails with
 * ERROR_BUSY while the lock is held and nobody listens; try again after DAEMON_RETRY_MS. */
int daemon_reach(const struct daemon *daemon, struct spawn program, struct daemon_link *out,
                 struct error *err);
void daemon_disconnect(struct daemon_link *link);

/* A daemon that has hung up is no failure here: the next receive gives its reason, or EPIPE. */
int daemon_send(struct daemon_link *link, uint32_t type, const void *body, size_t size,
                struct error *err);

/* Returns 1 when one of `fds` is ready and 0 at `deadline_us`. fds[0] is set here, to the link. */
int daemon_poll(struct daemon_link *link, struct pollfd *fds, size_t count, uint64_t deadline_us,
                struct error *err);
int daemon_receive(struct daemon_link *link, struct message *out, struct error *err);

/* Reaches the daemon, sends a request and receives the answer. A daemon that leaves without an
 * answer has done nothing, and the next one is asked. */
int daemon_call(const struct daemon *daemon, struct spawn program, const struct message *request,
                struct daemon_link *link, struct message *answer, struct error *err);

/* Kills a daemon that a wait has found stuck, and returns when it is gone. If that cannot be
 * done, it fails and leaves `err` as the wait set it. */
int daemon_kill(struct daemon_link *link, struct error *err);

/* The version handshake, first in any request whose form may differ between versions. The result
 * tells the reader whether the writer has the same protocol_version(). */
bool daemon_wire_version(struct wire *wire);

/* The names of the daemons that have a socket in the directory `path`. */
void daemon_list(struct arena *arena, const char *path, struct strings *names);

/* Reads the record that a daemon has posted. `out` is changed only with POSTED_RECORD. */
enum posted { POSTED_NO_DAEMON, POSTED_NOTHING, POSTED_OTHER_VERSION, POSTED_RECORD };
enum posted daemon_read_record(const struct daemon *daemon, struct record *out);

/* Adds the daemon's answer to DAEMON_STATUS to `out`. A daemon that has gone adds nothing. */
int daemon_ask_records(struct arena *arena, const struct daemon *daemon, struct records *out,
                       struct error *err);

/* Adds the records in `bytes` to `out`. Those of another version are ERROR_UNSUPPORTED. */
int daemon_parse_records(struct arena *arena, const struct buffer *bytes, struct records *out,
                         struct error *err);

/* For daemons, and for commands that need the lock */

/* Returns the descriptor that holds the lock. A lock that is held is ERROR_BUSY. */
int daemon_lock(const struct daemon *daemon, struct error *err);

/* Opens the lock file if the lock is held, and else returns -1. */
int daemon_open_locked(const struct daemon *daemon);

/* Removes both files, if they are still those of `lock_fd`. The lock ends when that is closed. */
void daemon_remove(const struct daemon *daemon, int lock_fd);
bool daemon_has_name(const struct daemon *daemon, int lock_fd);

/* Forks, so that the starter is left with no child. Returns the socket, which does not block. */
int daemon_begin(const struct daemon *daemon, struct error *err);

/* On a full disk this leaves no record, and readers have to ask with DAEMON_STATUS. */
void daemon_post_record(const struct record *record);

/* Draining: gives the files the name NAME.`pid`, so that the next caller starts a new daemon while
 * this one finishes its work. Does nothing if that was done already. */
void daemon_set_aside(const struct daemon *daemon, pid_t pid);
struct daemon daemon_aside(const struct daemon *daemon, pid_t pid);
