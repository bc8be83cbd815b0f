/* process_log.c - a ring of output that remembers the stream of each byte. */
#include "session/process_log.h"

#include <sys/param.h>

void process_log_add(struct process_log *log, int stream, const char *data, size_t size)
{
	if (!log->bytes && (!(log->bytes = malloc(PROCESS_LOG_BYTES)) ||
	                    !(log->on_stderr = calloc(PROCESS_LOG_BYTES / 8, 1))))
		abort();
	for (size_t i = 0; i < size; i++) {
		size_t at = log->end++ % PROCESS_LOG_BYTES;
		log->bytes[at] = data[i];
		if (stream)
			setbit(log->on_stderr, at);
		else
			clrbit(log->on_stderr, at);
	}
}

uint64_t process_log_start(const struct process_log *log)
{
	return log->end - MIN(log->end, PROCESS_LOG_BYTES);
}

static uint32_t stream_at(const struct process_log *log, size_t at)
{
	return isset(log->on_stderr, at) != 0;
}

void process_log_read(const struct process_log *log, uint64_t offset, struct buffer *out)
{
	for (offset = MAX(offset, process_log_start(log)); offset < log->end;) {
		size_t at = offset % PROCESS_LOG_BYTES;
		uint64_t max_size = MIN(log->end - offset, PROCESS_LOG_BYTES - at);
		struct log_chunk chunk = { stream_at(log, at), 1 };

		while (chunk.size < max_size && stream_at(log, at + chunk.size) == chunk.stream)
			chunk.size++;
		buffer_add(out, &chunk, sizeof(chunk));
		buffer_add(out, log->bytes + at, chunk.size);
		offset += chunk.size;
	}
}

void process_log_free(struct process_log *log)
{
	free(log->bytes);
	free(log->on_stderr);
}
