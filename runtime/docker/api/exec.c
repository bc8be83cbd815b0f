/* exec.c - the exec routes. An exec is made, started and asked about by separate calls, so it
 * has a record: execs/ID in its container's directory. Its id begins as the container's does. */
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/detach_keys.h"
#include "base/file.h"
#include "docker/api/api.h"
#include "docker/container/exec.h"
#include "docker/notation.h"

enum { SHARED_DIGITS = 24, LOCK_DIGITS = 15, KEPT_SECONDS = 300 };

static const char *file_of(const struct api_call *call, const char *id)
{
	return arena_format(&call->store->arena, "execs/%s", id);
}

/* Whoever carries an exec's streams has a lock on one byte of this file, at a place that the id
 * gives. The command ends with that process, and so does the lock. */
static int open_locks(const struct api_call *call, const char *id, struct flock *lock)
{
	*lock = (struct flock){ .l_type = F_WRLCK,
		                .l_start = strtoll(id + strlen(id) - LOCK_DIGITS, NULL, 16),
		                .l_len = 1 };
	return openat(call->container.dir_fd, "execs.lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}

static bool is_carried(const struct api_call *call, const char *id)
{
	struct flock lock;
	AUTO_CLOSE int fd = open_locks(call, id, &lock);

	return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static bool read_file(const struct api_call *call, const char *id, struct exec_record *out)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (!id_is_whole(id) ||
	    file_read(call->container.dir_fd, file_of(call, id), (size_t)8 * HTTP_MAX_JSON_BYTES,
	              &text, &(struct error){ 0 }) < 0)
		return false;

	json_auto_t *record = json_loadb(text.data, text.size, 0, NULL);
	*out = exec_from_record(&call->store->arena, record);
	return record;
}

static bool read_record(const struct api_call *call, const char *id, struct exec_record *out)
{
	if (!read_file(call, id, out))
		return false;
	if (!out->running || is_carried(call, id))
		return true;
	/* It may have recorded its exit since the first reading. */
	if (read_file(call, id, out) && out->running) {
		out->running = false;
		out->finished = true;
		out->exit_code = 128 + SIGKILL;
	}
	return true;
}

static int write_record(const struct api_call *call, const struct exec_record *record,
                        struct error *err)
{
	return container_write(&call->container, file_of(call, record->id),
	                       exec_to_record(record, call->container.id), err);
}

static int find(struct api_call *call, struct exec_record *out, struct error *err)
{
	const char *id = call->subject;

	if (id_is_whole(id) &&
	    container_find(call->store, arena_copy(&call->store->arena, id, SHARED_DIGITS),
	                   &call->container, err) == 0 &&
	    read_record(call, id, out))
		return 0;
	return error_set(err, ERROR_NOT_FOUND, "No such exec instance: %.100s", id);
}

static void forget_old(const struct api_call *call)
{
	AUTO_CLOSEDIR DIR *dir = file_open_dir(call->container.dir_fd, "execs");
	int64_t now_s = time_now_ns() / NS_PER_SECOND;
	struct stat info;

	for (struct dirent *entry; dir && (entry = file_next_entry(dir));) {
		if (fstatat(dirfd(dir), entry->d_name, &info, 0) < 0 ||
		    now_s - info.st_mtime < KEPT_SECONDS)
			continue;

		struct exec_record record;
		if (!read_record(call, entry->d_name, &record) || !record.running)
			unlinkat(dirfd(dir), entry->d_name, 0);
	}
}

int api_exec_create(struct api_call *call, struct error *err)
{
	char *id = memcpy(id_new(&call->store->arena), call->container.id, SHARED_DIGITS);
	struct exec_record record = { .id = id };

	if (exec_configure(&call->container, call->body, &record.config, err) < 0 ||
	    file_make_dirs(call->container.dir_fd, "execs", 0700, err) < 0 ||
	    write_record(call, &record, err) < 0)
		return -1;
	/* Old records are deleted on one call in 256. */
	if (strcmp(id + ID_SIZE - 2, "00") == 0)
		forget_old(call);
	return api_send_json(call, 201, json_pack("{ss}", "Id", id));
}

/* `exit_code` is -1 while it runs. A failed write is ignored: the container may be gone. */
static void save_state(const struct api_call *call, struct exec_record *record, int exit_code)
{
	record->running = exit_code < 0;
	record->finished = !record->running;
	record->exit_code = exit_code;
	record->pid = record->running ? getpid() : 0;
	write_record(call, record, &(struct error){ 0 });
}

/* Returns in this process only, while a background one sees the command to its end. */
static int go_on_detached(const struct api_call *call, struct exec_record *record,
                          struct exec *exec, struct error *err)
{
	int side = exec_detach(exec, err);

	if (side != 0)
		return side;
	save_state(call, record, -1);
	save_state(call, record, exec_finish(exec, &STREAMS_NONE));
	_exit(0);
}

/* The exit code is on record before the stream ends, since clients ask for it right then. */
static int run_attached(struct api_call *call, struct exec_record *record, struct exec *exec,
                        struct error *err)
{
	const struct process_config *config = &record->config;
	struct api_stream stream = { .request = &call->request,
		                     .is_framed = !document_true(call->body, "Tty"),
		                     .wanted = { config->attach[1], config->attach[2] } };
	struct streams streams = api_hijack(call, &stream, config->attach[0]);
	struct detach_keys keys;

	if (config->tty && config->attach[0] &&
	    detach_keys_parse(config->detach_keys, &keys, err) == 0)
		streams.detach_keys = &keys;

	int exit_code = exec_finish(exec, &streams);
	if (exit_code == EXEC_DETACHED)
		return go_on_detached(call, record, exec, err);
	save_state(call, record, exit_code);
	return 0;
}

/* Of two calls that start the same exec, one gets the lock. */
static int take_turn(const struct api_call *call, struct exec_record *record, struct error *err)
{
	struct flock lock;
	AUTO_CLOSE int fd = open_locks(call, call->subject, &lock);

	if (fd < 0)
		return error_errno(err, "open %s/execs.lock", call->container.path);
	if (fcntl(fd, F_OFD_SETLK, &lock) < 0 || !read_file(call, call->subject, record) ||
	    record->running || record->finished)
		return error_set(err, ERROR_BUSY, "exec command %s has already run", call->subject);
	return take_fd(&fd);
}

int api_exec_start(struct api_call *call, struct error *err)
{
	AUTO_EXEC struct exec exec = EXEC_NONE;
	struct exec_record record;

	if (find(call, &record, err) < 0 || (exec.lock_fd = take_turn(call, &record, err)) < 0)
		return -1;
	process_set_console(&record.config, json_object_get(call->body, "ConsoleSize"));
	if (exec_start(&call->container, &record.config, call->subject, &exec, err) < 0)
		return -1;
	save_state(call, &record, exec.unstarted ? 126 : -1);
	if (document_true(call->body, "Detach"))
		return api_send_empty(call, go_on_detached(call, &record, &exec, err), 200);
	return run_attached(call, &record, &exec, err);
}

int api_exec_resize(struct api_call *call, struct error *err)
{
	struct exec_record record;

	return find(call, &record, err) < 0 ? -1 : api_resize_terminal(call, call->subject, err);
}

int api_exec_inspect(struct api_call *call, struct error *err)
{
	struct exec_record record;

	if (find(call, &record, err) < 0)
		return -1;
	return api_send_json(call, 200, exec_to_inspect(&record, call->container.id));
}
