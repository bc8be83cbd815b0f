/* monitor_protocol.h - the messages between a container's holder and those who call on it.
 *
 * The holder, tuckbox-docker-hold, keeps the container's sandbox, runs its main command and is the
 * only writer of its record and logs. Whoever needs one starts it, and it leaves when the container
 * is not running and nobody is connected. */
#pragma once

#include <stdint.h>

#include "docker/container/store.h"

#define HOLD_PROGRAM "tuckbox-docker-hold"
#define HOLD_SOCKET "holder.sock"

/* What it is started with: the locked directory, the listening socket and its first caller. */
enum { HOLD_DIR_FD = 3, HOLD_LISTEN_FD, HOLD_CALLER_FD };

enum { HOLD_CHUNK_BYTES = 32768 };

enum hold_message {
	/* Each of these carries a struct hold_order, and gets HOLD_DONE or an error. */
	HOLD_START = 1,
	HOLD_STOP,     /* signal, grace_ms; answered when it has exited */
	HOLD_RESTART,  /* the same; answered when it runs again */
	HOLD_KILL,     /* signal; SIGKILL is answered when it has exited */
	HOLD_REMOVE,   /* force */
	HOLD_WAIT,     /* until; HOLD_EXITED follows */
	HOLD_ATTACH,   /* streams; answered with the time. Output and HOLD_EXITED follow */
	HOLD_RESIZE,   /* rows, columns, and exec_id unless it is the main command's terminal */
	HOLD_TERMINAL, /* exec_id and a pty's master, to resize while the caller stays */
	HOLD_OUT_OF_MEMORY,
	/* The answer has a channel to the sandbox, and the wire form of the main command. With
	 * `force` a stopped container's sandbox is opened, for as long as the caller stays. */
	HOLD_BORROW,

	/* From one who is attached; they get no answer. */
	HOLD_INPUT,
	HOLD_INPUT_END,
	HOLD_DETACH,

	HOLD_DONE, /* an int32_t: whether anything was to do */
	HOLD_STDOUT,
	HOLD_STDERR,
	HOLD_EXITED, /* an int32_t: the exit code */
};

enum wait_until { UNTIL_NOT_RUNNING, UNTIL_NEXT_EXIT, UNTIL_REMOVED };
enum { STREAM_IN = 1 << 0, STREAM_OUT = 1 << 1, STREAM_ERR = 1 << 2 };

struct hold_order {
	int64_t grace_ms; /* negative: for ever */
	int32_t signal;
	uint32_t force, until, streams, rows, columns;
	char exec_id[ID_SIZE + 1];
};
