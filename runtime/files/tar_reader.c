/* tar_reader.c - starting the confined decoder, and checking the records that it sends. */
#include "files/tar_reader.h"

#include <string.h>

#include "base/file.h"
#include "base/spawn.h"
#include "files/tar_decoder.h"

enum { NOBODY = 65534, PIPE_BYTES = 1 << 20 };

/* There is no deadline, since the decoder waits for whoever writes the archive. */
static ssize_t read_pipe(void *context, char *out, size_t size)
{
	const struct tar_reader *reader = context;

	if (reader->child.pid)
		spawn_await_answer(reader->child.pid, reader->pipe_fd, -1);
	return TEMP_FAILURE_RETRY(read(reader->pipe_fd, out, size));
}

static int start_decoder(int fd, bool raw, struct tar_reader *out, struct error *err)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(err, "create a pipe");
	out->pipe_fd = ends[0];
	if (!(out->records = fopencookie(out, "r", (cookie_io_functions_t){ .read = read_pipe })))
		abort();
	fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);

	AUTO_CLOSE int write_end = ends[1];
	struct tar_decoder decoder = { fd, write_end, raw };
	const struct confined_task task = { .run = tar_decode,
		                            .context = &decoder,
		                            .fds = (int[]){ fd, write_end },
		                            .fd_count = 2 };
	return confine_start(&(struct confinement){ .uid = NOBODY, .gid = NOBODY }, &task,
	                     &out->child, err);
}

int tar_reader_open(int fd, struct tar_reader *out, struct error *err)
{
	return start_decoder(fd, false, out, err);
}

void tar_reader_close(struct tar_reader *reader)
{
	confine_kill(&reader->child);
	if (reader->records) {
		fclose(reader->records);
		close(reader->pipe_fd);
	}
	buffer_free(&reader->names);
	buffer_free(&reader->block);
}

static int fail_record(struct error *err)
{
	return error_set(err, ERROR_INVALID,
	                 "the archive has an impossible name, size or time; make it again");
}

static int read_record(struct tar_reader *reader, struct tar_record *out, struct buffer *body,
                       struct error *err)
{
	body->size = 0;
	if (fread(out, sizeof(*out), 1, reader->records) == 1) {
		size_t size = out->body_size;

		if (size > TAR_RECORD_MAX_BYTES)
			return fail_record(err);
		if (fread(buffer_reserve(body, size), 1, size, reader->records) == size) {
			buffer_commit(body, size);
			return 0;
		}
	}
	return reader->child.pid && confine_wait(&reader->child, err) < 0 ? -1 : fail_record(err);
}

int tar_reader_content(struct tar_reader *reader, tar_sink *sink, void *context, struct error *err)
{
	const struct buffer *block = &reader->block;
	struct tar_record record;

	while (reader->in_content) {
		if (read_record(reader, &record, &reader->block, err) < 0)
			return -1;
		reader->in_content = record.type != TAR_ENTRY_END;
		if (!reader->in_content || !sink)
			continue;
		if (record.type != TAR_DATA || record.number < reader->data_end ||
		    record.number > reader->node.size ||
		    block->size > reader->node.size - record.number)
			return error_set(err, ERROR_INVALID,
			                 "its data lies outside the file, or out of order");
		reader->data_end = record.number + block->size;
		if (sink(context, record.number, block->data, block->size, err) < 0)
			return -1;
	}
	return 0;
}

static int fill_file(void *context, int fd, struct error *err)
{
	return tar_reader_content(context, tree_write_at, &fd, err);
}

int tar_reader_next(struct tar_reader *reader, struct error *err)
{
	struct tar_record record;

	if (tar_reader_content(reader, NULL, NULL, err) < 0 ||
	    read_record(reader, &record, &reader->names, err) < 0)
		return -1;
	reader->has_end_mark = record.type == TAR_END_MARK;
	if (record.type == TAR_END || record.type == TAR_END_MARK)
		return 0;

	const char *path = reader->names.data, *target = path + strlen(path) + 1;
	if (record.type > TAR_HARD_LINK || strlen(path) == reader->names.size ||
	    record.number > INT64_MAX || record.mtime_ns >= 1000000000)
		return fail_record(err);
	reader->path = path;
	reader->mtime = (struct timespec){ (time_t)record.mtime_s, (long)record.mtime_ns };
	reader->node =
		(struct tree_node){ .mode = record.mode,
		                    .mtime = &reader->mtime,
		                    .size = S_ISREG(record.mode) ? record.number : 0,
		                    .data = target,
		                    .fill = fill_file,
		                    .context = reader,
		                    .hard_link = record.type == TAR_HARD_LINK ? target : NULL };
	reader->data_end = 0;
	reader->in_content = true;
	return 1;
}

int tar_decompress(int fd, tar_sink *sink, void *context, struct error *err)
{
	AUTO_TAR_READER struct tar_reader reader = { 0 };

	if (start_decoder(fd, true, &reader, err) < 0 || tar_reader_next(&reader, err) < 0)
		return -1;
	reader.node.size = INT64_MAX;
	return tar_reader_content(&reader, sink, context, err);
}
