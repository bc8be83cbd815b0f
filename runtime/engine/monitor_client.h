/* monitor_client.h - a session's name, and talking to its monitor.
 *
 * A session monitor is a daemon, named by the session's id. Only the process that has its lock
 * works on the session on this host: the monitor, or a `session` command. The monitor also has the
 * session's lease in the store and one sandbox, and leaves when that is no longer wanted. Callers
 * are served in order:
 *
 *     MONITOR_CALL   ->
 *                   <-  MONITOR_LOADING only if there is no sandbox yet
 *                   <-  MONITOR_GRANT   with a channel to the sandbox
 *     MONITOR_DONE   ->                 or end of file: the workspace is saved either way
 *                   <-  MONITOR_OK      saved
 *
 * End of file in place of the grant means that the monitor has left: find or start the next. */
#pragma once

#include "base/sha256.h"
#include "contract/notice.h"
#include "sandbox/daemon.h"
#include "settings/settings.h"

#define SESSION_MONITOR_PROGRAM "tuckbox-session-monitor"

/* Under paths.state: for each session whose store could not take its files, a store that has. */
#define UNSAVED_DIR "unsaved"

enum { SESSION_NAME_MAX_BYTES = 512 };

/* Where a job has its sandbox's channel; a monitor has its lock there. */
enum { MONITOR_SANDBOX_FD = DAEMON_LOCK_FD };

/* These numbers hold across builds, so that any tuckbox can make any monitor save and leave. */
enum monitor_message {
	MONITOR_OK = 1,
	MONITOR_CLOSE,   /* in turn: save and leave */
	MONITOR_STOP,    /* the same, but ahead of all, and a running command is cancelled */
	MONITOR_EVICT,   /* the same, but only if idle */
	MONITOR_DISCARD, /* in turn: leave even if the files cannot be saved */
	MONITOR_CALL,    /* struct monitor_call */
	MONITOR_LOADING, /* the turn has come, and the sandbox is being filled */
	MONITOR_GRANT,   /* struct monitor_grant; the sandbox's channel, and the network's if any */
	MONITOR_DONE,    /* the command's output pipes, which its background processes still have */
	MONITOR_PORTS,   /* at once; see engine/session_ports.h */
	MONITOR_ADOPT,   /* process_protocol.h has these four */
	MONITOR_BORROW,
	MONITOR_RETURN,
	MONITOR_PROCESS,
};

/* Any process of a sandbox can read the variables of any other, so the last two never share one. */
enum company {
	COMPANY_ANY,
	COMPANY_PRIVATE, /* the owner's, with variables that a remote caller does not get */
	COMPANY_REMOTE,
};

struct monitor_call {
	const char *store; /* as the caller's settings name it */
	const char *image, *net;
	struct spec spec;
	uint32_t company; /* enum company */
	bool idle;        /* the lifecycle of a sandbox that is made for this call */
	bool join;        /* a live sandbox of the same kind will do */
	bool join_any;    /* so will one of any kind */
	bool no_notices;  /* its caller cannot pass them on, so they wait for the next call */
	bool only_opens;  /* it runs nothing */
	bool must_exist;  /* a session that was never saved is ERROR_NOT_FOUND */
};

struct monitor_grant {
	bool live;              /* the sandbox stays after the call */
	bool fresh;             /* it was opened for this call */
	struct notices notices; /* about what has happened since the last result */
};

/* A name is UTF-8 without control characters. Only its id ever names a file or a key. */
int session_check_name(const char *name, struct error *err);
struct sha256_hex session_id(const char *name);

/* Prepends "session NAME". */
int session_blame(const char *name, struct error *err);

struct daemon monitor_daemon(struct arena *arena, const struct paths *paths, const char *id);

/* Adds the records of all monitors. Without `ask` it waits for none, cannot fail, and misses those
 * that had no disk space to post theirs. */
int monitor_list(struct arena *arena, const struct paths *paths, bool ask, struct records *out,
                 struct error *err);

void monitor_wire_call(struct wire *wire, struct monitor_call *call);

/* Sends one of the four requests to leave. No monitor is ERROR_NOT_FOUND. */
int monitor_ask(const struct daemon *monitor, enum monitor_message request, struct daemon_link *out,
                struct error *err);

/* Waits, for at most wait_timeout, until the monitor has refused or left. */
int monitor_await(const struct settings *settings, struct daemon_link *link, struct error *err);

/* Both of those, until the session has no monitor. */
int monitor_dismiss(const struct settings *settings, const char *id, enum monitor_message request,
                    struct error *err);

/* Runs one of the other jobs of session/monitor_main.c, and sends it `call` unless that is NULL.
 * A job that is stuck, in the sense of sandbox/daemon.h, is killed. */
int monitor_run_job(const char *verb, const char *name, int sandbox_fd, const struct buffer *call,
                    struct error *err);
