/* monitor_protocol.h - the messages between a container's monitor and its callers.
 *
 * The monitor, tuckbox-docker-monitor, is a daemon (sandbox/daemon.h) that keeps the container's
 * sandbox, runs its main command and is the only writer of its record and logs. Whoever needs one
 * starts it, and it leaves when the container is not running and nobody is connected.
 *
 * A monitor outlives upgrades, so the numbers of these messages and struct container_request never
 * change: any version can stop, remove, attach to and wait for the container. A request starts with
 * the caller's version, and those that involve a sandbox fail unless it is the monitor's own. */
#pragma once

#include "docker/container/store.h"
#include "sandbox/daemon.h"

#define CONTAINER_MONITOR_PROGRAM "tuckbox-docker-monitor"

enum { CONTAINER_CHUNK_BYTES = 32768 };

enum container_message {
	/* Each of these carries a struct container_request, and gets CONTAINER_DONE or an error. */
	CONTAINER_START = 1,
	CONTAINER_STOP,    /* signal, grace_ms; answered when it has exited */
	CONTAINER_RESTART, /* the same; answered when it runs again */
	CONTAINER_KILL,    /* signal; SIGKILL is answered when it has exited */
	CONTAINER_REMOVE,  /* force */
	CONTAINER_WAIT,    /* until; CONTAINER_EXITED follows */
	CONTAINER_ATTACH,  /* streams; answered with the time. Output and CONTAINER_EXITED follow */
	CONTAINER_RESIZE,  /* rows, columns, and exec_id unless it is the main command's terminal */
	CONTAINER_TERMINAL, /* exec_id and a pty's master, to resize while the caller stays */
	CONTAINER_OUT_OF_MEMORY,
	/* The answer has a channel to the sandbox, and the wire form of the main command. With
	 * `force` a stopped container's sandbox is opened, for as long as the caller stays. */
	CONTAINER_BORROW,

	/* From an attached caller. These get no answer. */
	CONTAINER_INPUT,
	CONTAINER_INPUT_END,
	CONTAINER_DETACH,

	CONTAINER_DONE, /* an int32_t: whether anything was to do */
	CONTAINER_STDOUT,
	CONTAINER_STDERR,
	CONTAINER_EXITED, /* an int32_t: the exit code */

	/* More requests. */
	CONTAINER_PAUSE,
	CONTAINER_UNPAUSE,
	CONTAINER_RENAME, /* with a file that holds the name */
};

enum wait_until { UNTIL_NOT_RUNNING, UNTIL_NEXT_EXIT, UNTIL_REMOVED };

struct container_request {
	int64_t grace_ms; /* negative: for ever */
	int32_t signal;
	uint32_t force, until, streams, rows, columns;
	char exec_id[ID_SIZE + 1];
};

struct daemon container_daemon(struct store *store, const char *id);

/* Fails, with errnum EPROTO, if a request of this type cannot pass between versions. */
int container_refuse_across_versions(const struct container *container, uint32_t type,
                                     struct error *err);
