/* logs.c - writing, reading and following the stored output of a container. */
#include "docker/container/logs.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "docker/container/control.h"
#include "docker/notation.h"

#define NEWER_FILE "log"
#define OLDER_FILE "log.1"
#define LOST_FILE "log.lost" /* empty, so that it fits on a full disk */
#define LOST_LINE "tuckbox: this log is incomplete: some output could not be written to disk\n"

enum { FOLLOW_PAUSE_US = 20000, BLOCK_BYTES = 4 * CONTAINER_CHUNK_BYTES };

struct log_record {
	int64_t time_ns;
	uint32_t stream, size;
};

struct reader {
	const struct log_query *query;
	const struct streams *streams; /* NULL while lines are only counted */
	int dir_fd;
	int fds[2]; /* the older and the newer file; either may be -1 */
	off_t offsets[2];
	int64_t lines, lines_to_skip;
	bool mid_line[2], shown[2];
	struct buffer unwritten[2];
	bool done;
};

static void rotate(struct log_writer *log)
{
	close_slot(&log->fd);
	renameat(log->dir_fd, NEWER_FILE, log->dir_fd, OLDER_FILE);
	log->size_bytes = 0;
}

static uint64_t whole_records_size(int fd)
{
	off_t size = lseek(fd, 0, SEEK_END), at = 0;

	for (struct log_record record; pread(fd, &record, sizeof(record), at) == sizeof(record);) {
		off_t end = at + (off_t)sizeof(record) + record.size;
		if (end > size || !record.size)
			break;
		at = end;
	}
	return (uint64_t)at;
}

static void note_loss(struct log_writer *log, size_t size)
{
	log->lost_errno = errno;
	if (!log->lost_bytes)
		mknodat(log->dir_fd, LOST_FILE, S_IFREG | 0600, 0);
	log->lost_bytes += size;
}

void log_write(struct log_writer *log, int stream, const char *data, size_t size)
{
	struct log_record record = { time_now_ns(), (uint32_t)stream, (uint32_t)size };
	struct iovec parts[] = { { &record, sizeof(record) }, { (void *)data, size } };

	if (!log->max_bytes)
		return;
	if (log->size_bytes && log->size_bytes + sizeof(record) + size > log->max_bytes / 2)
		rotate(log);
	if (log->fd < 0) {
		log->fd = openat(log->dir_fd, NEWER_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
		log->size_bytes = whole_records_size(log->fd);
		log->torn = true;
	}
	/* What follows the last whole record was torn by a failed write, or by a killed monitor. */
	if (log->fd < 0 || (log->torn && ftruncate(log->fd, (off_t)log->size_bytes) < 0)) {
		note_loss(log, size);
		return;
	}
	errno = ENOSPC; /* for a short write */
	log->torn = pwritev(log->fd, parts, 2, (off_t)log->size_bytes) !=
	            (ssize_t)(sizeof(record) + size);
	if (log->torn)
		note_loss(log, size);
	else
		log->size_bytes += sizeof(record) + size;
}

int log_query_set(struct log_query *query, const char *tail, const char *since, const char *until,
                  struct error *err)
{
	if (!integer_parse(tail, &query->tail))
		query->tail = -1;
	if ((*since && time_parse(since, &query->since_ns, err) < 0) ||
	    (*until && time_parse(until, &query->until_ns, err) < 0))
		return -1;
	return 0;
}

static void flush(struct reader *reader, uint32_t stream)
{
	struct buffer *out = &reader->unwritten[stream];

	if (out->size && !reader->done &&
	    streams_write(reader->streams, (int)stream, out->data, out->size) < 0)
		reader->done = true;
	out->size = 0;
}

static void take_record(struct reader *reader, const struct log_record *record, const char *data)
{
	const struct log_query *query = reader->query;
	uint32_t stream = record->stream;
	struct buffer *out = &reader->unwritten[stream];

	if (!query->wanted[stream] || record->time_ns < query->since_ns ||
	    (query->until_ns && record->time_ns > query->until_ns))
		return;
	for (const char *end = data + record->size, *next; data < end; data = next) {
		const char *newline = memchr(data, '\n', (size_t)(end - data));
		next = newline ? newline + 1 : end;
		if (!reader->mid_line[stream]) {
			reader->shown[stream] = reader->lines++ >= reader->lines_to_skip;
			if (reader->shown[stream] && query->timestamps)
				buffer_format(out, "%s ", time_format(record->time_ns).text);
		}
		reader->mid_line[stream] = !newline;
		if (reader->shown[stream])
			buffer_add(out, data, (size_t)(next - data));
		if (query->by_line && (newline || out->size >= LOG_LINE_BYTES))
			flush(reader, stream);
	}
	if (!query->by_line)
		flush(reader, stream);
}

/* Takes the whole records that lie past the file's offset. */
static void read_file(struct reader *reader, int which)
{
	static char block[BLOCK_BYTES];

	for (size_t used = 1; used && !reader->done; reader->offsets[which] += (off_t)used) {
		ssize_t got =
			pread(reader->fds[which], block, sizeof(block), reader->offsets[which]);
		struct log_record record;

		for (used = 0; got >= (ssize_t)(used + sizeof(record)) && !reader->done;
		     used += sizeof(record) + record.size) {
			memcpy(&record, block + used, sizeof(record));
			if (record.stream > 1 || record.size > (size_t)got - used - sizeof(record))
				break;
			take_record(reader, &record, block + used + sizeof(record));
		}
	}
}

static ino_t inode_of(int fd)
{
	struct stat info;

	return fstat(fd, &info) == 0 ? info.st_ino : 0;
}

/* The newer is opened first, so that a rotation in between shows as the same file twice. */
static void open_files(struct reader *reader)
{
	reader->fds[1] = openat(reader->dir_fd, NEWER_FILE, O_RDONLY | O_CLOEXEC);
	reader->fds[0] = openat(reader->dir_fd, OLDER_FILE, O_RDONLY | O_CLOEXEC);
	if (inode_of(reader->fds[0]) == inode_of(reader->fds[1]))
		close_slot(&reader->fds[0]);
	reader->offsets[0] = reader->offsets[1] = 0;
}

static void read_on(struct reader *reader)
{
	for (struct stat newest; !reader->done;) {
		bool rotated = fstatat(reader->dir_fd, NEWER_FILE, &newest, 0) == 0 &&
		               newest.st_ino != inode_of(reader->fds[1]);

		read_file(reader, 0);
		read_file(reader, 1);
		if (!rotated)
			return;

		AUTO_CLOSE int finished_fd = reader->fds[1];
		close_slot(&reader->fds[0]);
		open_files(reader);
		if (inode_of(reader->fds[0]) == inode_of(finished_fd))
			close_slot(&reader->fds[0]);
	}
}

static int64_t count_lines(struct reader counter)
{
	counter.lines_to_skip = INT64_MAX;
	read_file(&counter, 0);
	read_file(&counter, 1);
	return counter.lines;
}

/* A follower reads the files and not the live stream, so that it never slows the container. */
static int follow(struct reader *reader, struct daemon_link *link, struct error *err)
{
	struct pollfd ends[] = { { 0 }, { .fd = reader->streams->cancel_fd } };
	int64_t until_ns = reader->query->until_ns;
	int ended = 0;

	for (; !ended && !reader->done; read_on(reader))
		ended = daemon_poll(link, ends, ARRAY_SIZE(ends), clock_now_us() + FOLLOW_PAUSE_US,
		                    err)
		                ?: until_ns && time_now_ns() > until_ns;
	return ended < 0 ? -1 : 0;
}

int log_read(const struct container *container, const struct log_query *query,
             const struct streams *streams, struct error *err)
{
	struct reader reader = { .query = query, .streams = streams, .dir_fd = container->dir_fd };
	AUTO_LINK struct daemon_link link = LINK_NONE;
	int status = 0;

	open_files(&reader);
	if (query->tail >= 0)
		reader.lines_to_skip = count_lines(reader) - query->tail;
	if (query->follow && container_is_running(container) &&
	    control_open(container, CONTAINER_WAIT, &(struct container_request){ 0 }, -1, &link,
	                 err) < 0 &&
	    err->kind != ERROR_NOT_FOUND)
		status = -1;
	read_on(&reader);
	if (link.fd >= 0)
		status = follow(&reader, &link, err);
	for (uint32_t stream = 0; stream < 2; stream++) {
		flush(&reader, stream);
		buffer_free(&reader.unwritten[stream]);
	}
	if (!reader.done && faccessat(container->dir_fd, LOST_FILE, F_OK, 0) == 0)
		streams_write(streams, 1, LOST_LINE, strlen(LOST_LINE));
	close_slot(&reader.fds[0]);
	close_slot(&reader.fds[1]);
	return status;
}
