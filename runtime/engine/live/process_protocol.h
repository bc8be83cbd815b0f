/* process_protocol.h - what callers and a session's monitor say about its processes.
 *
 * A caller starts a process in its turn, on a channel of its own, and hands the channel and the
 * streams to the monitor. An interpreter is such a process, which later callers borrow.
 *
 *     in a turn:  MONITOR_ADOPT    struct handover, the command's wire form, enum process_fd
 *                                  answered with the id
 *                 MONITOR_BORROW   struct loan_request
 *                                  answered with struct loan, the wire form and the descriptors
 *                 MONITOR_RETURN   nothing, or the struct result of an interpreter that has ended
 *     at once:    MONITOR_PROCESS  struct process_request and the input
 *                                  answered with struct process_info and the log's chunks
 *
 * An interpreter that is not returned by the end of the turn is killed. */
#pragma once

#include <limits.h>

#include "contract/result.h"

enum { PROCESS_MAX_COUNT = 64, PROCESS_LOG_BYTES = 1 << 20, PROCESS_COMMAND_BYTES = 256 };

/* FD_REPLIES is an interpreter's alone. FD_STDERR is absent if stdout carries both. */
enum process_fd { FD_CHANNEL, FD_STDIN, FD_STDOUT, FD_STDERR, FD_REPLIES, PROCESS_FD_COUNT };

struct process_info {
	uint32_t id;
	bool running, interpreter, terminal;
	char command[PROCESS_COMMAND_BYTES]; /* its start; an interpreter's language and context */
	uint64_t started_us;                 /* since 1970 */
	uint64_t log_start, log_end; /* the log holds these bytes of all that it has written */
	struct result result;        /* unless it is running */
};

struct handover {
	struct process_info info;
	uint64_t output_bytes;    /* it is ended when it has written more; or LIMIT_NONE */
	bool foreign;             /* a remote caller started it */
	bool owner_only;          /* it may have more than a remote caller could ask for */
	char code_path[PATH_MAX]; /* its script, which goes when it ends; or "" */
};

struct loan_request {
	char command[PROCESS_COMMAND_BYTES];
	bool reset; /* kill it instead */
};

struct loan {
	bool found;
	struct notices notices; /* why it is gone, if its user has not been told */
};

enum process_action {
	PROCESS_LIST, /* answered with one struct process_info for each */
	PROCESS_STATUS,
	PROCESS_WAIT, /* answered once it has ended and the workspace is saved */
	PROCESS_READ,
	PROCESS_FOLLOW, /* the same, once there is something to read, or as PROCESS_WAIT */
	PROCESS_SIGNAL,
	PROCESS_INPUT, /* answered once it is all in the pipe */
};

struct process_request {
	uint64_t version;
	enum process_action action;
	uint32_t id;
	uint64_t offset;
	int signal;
	uint32_t rows, columns;
	bool end_input, foreign;
};

/* Followed by `size` bytes, with no alignment. */
struct log_chunk {
	uint32_t stream, size;
};
