/* monitor_client.h - talking to the holder of a session.
 *
 * A holder is a tuckbox-holder process. It has the session's seat, its claim in the store and one
 * sandbox, and it leaves when that sandbox is no longer wanted. Callers are served in order:
 *
 *     HOLDER_CALL   ->
 *                   <-  HOLDER_LOADING only if there is no sandbox yet
 *                   <-  HOLDER_GRANT   with a channel to the sandbox
 *     HOLDER_DONE   ->                 or end of file: the workspace is saved either way
 *                   <-  HOLDER_OK      saved
 *
 * End of file in place of the grant means that the holder has left: find or start the next. */
#pragma once

#include "contract/wire.h"
#include "engine/session_lock.h"
#include "settings/settings.h"

#define HOLDER_PROGRAM "tuckbox-holder"

/* Under paths.state: for each session whose store could not take its files, a store that has. */
#define UNSAVED_DIR "unsaved"

/* `tuckbox-holder hold NAME` starts with a first caller and the seat. `tuckbox-holder fill NAME`
 * starts with a caller and a channel to the caller's sandbox, and puts the saved files there. */
enum { HOLDER_CALLER_FD = 3, HOLDER_GIVEN_FD };

/* These numbers hold across builds, so that any tuckbox can make any holder save and leave. */
enum holder_message {
	HOLDER_OK = 1,
	HOLDER_CLOSE,   /* in turn: save and leave */
	HOLDER_STOP,    /* the same, but ahead of all, and a running command is cancelled */
	HOLDER_EVICT,   /* the same, but only if idle */
	HOLDER_DISCARD, /* in turn: leave even if the files cannot be saved */
	HOLDER_CALL,    /* struct holder_call */
	HOLDER_LOADING, /* the turn has come, and the sandbox is being filled */
	HOLDER_GRANT,   /* struct holder_grant; the sandbox's channel, and the network's if any */
	HOLDER_DONE,    /* the command's output pipes, which its background processes still have */
};

struct holder_call {
	const char *store; /* as the caller's settings name it */
	const char *image, *net;
	struct spec spec;
	bool idle;     /* the lifecycle of a sandbox that is made for this call */
	bool join;     /* a live sandbox of the same kind will do */
	bool join_any; /* so will one of any kind */
};

struct holder_grant {
	bool live;  /* the sandbox stays after the call */
	bool fresh; /* it was opened for this call */
};

void holder_wire_call(struct wire *wire, struct holder_call *call);

/* Sends one of the four requests to leave. Returns the connection; no holder is ERROR_NOT_FOUND. */
int holder_ask(const struct settings *settings, const char *name, enum holder_message request,
               struct error *err);

/* Waits, for at most wait_timeout, until the holder has refused or left. Closes `fd`. */
int holder_await(int fd, struct error *err);

/* Both of those, until the session has no holder. */
int holder_dismiss(const struct settings *settings, const char *name, enum holder_message request,
                   struct error *err);
