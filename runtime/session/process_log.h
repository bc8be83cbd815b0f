/* process_log.h - the newest PROCESS_LOG_BYTES of a process's stdout and stderr, in order. */
#pragma once

#include "engine/live/process_protocol.h"

/* Starts zeroed, and takes memory as it fills. */
struct process_log {
	char *bytes;        /* a ring */
	uint8_t *on_stderr; /* a bit for each */
	uint64_t end;       /* how many bytes were ever added */
};

void process_log_add(struct process_log *log, int stream, const char *data, size_t size);

/* The offset of the oldest byte that it still has. */
uint64_t process_log_start(const struct process_log *log);

/* Appends what it has from `offset` on, as chunks. */
void process_log_read(const struct process_log *log, uint64_t offset, struct buffer *out);
void process_log_free(struct process_log *log);
