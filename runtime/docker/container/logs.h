/* logs.h - the stored output of a container's main command.
 *
 * It lies in two files of bounded size, so the oldest half is dropped at a time. Each holds
 * records of a time, a stream and a length, and then that many bytes just as they were written. */
#pragma once

#include "docker/container/store.h"
#include "sandbox/pump.h"

struct log_writer {
	int dir_fd;
	int fd; /* -1 until there is something to write */
	uint64_t size_bytes, max_bytes;
	uint64_t lost_bytes; /* that could not be written */
	int lost_errno;
	bool torn; /* the file may go on past size_bytes */
};

/* A log that cannot be written loses output and does not stop the container. log_read then ends
 * with a line on stderr that says so. */
void log_write(struct log_writer *log, int stream, const char *data, size_t size);

enum { LOG_LINE_BYTES = 16384 };

struct log_query {
	bool wanted[2]; /* stdout, stderr */
	bool follow, timestamps;
	bool by_line; /* each write is one line, or a piece of one that is over LOG_LINE_BYTES */
	int64_t tail; /* negative: all */
	int64_t since_ns, until_ns;
};

/* Each text may be "". */
int log_query_set(struct log_query *query, const char *tail, const char *since, const char *until,
                  struct error *err);

/* Writes to the outputs of `streams`, and stops early when its cancel_fd hangs up. */
int log_read(const struct container *container, const struct log_query *query,
             const struct streams *streams, struct error *err);
