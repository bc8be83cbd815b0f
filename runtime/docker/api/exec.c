/* exec.c - the exec routes. An exec is made, started and asked about by separate calls, so it
 * has a record: execs/ID in its container's directory. Its id begins as the container's does. */
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "docker/api/api.h"
#include "docker/container/exec.h"
#include "docker/notation.h"

enum { SHARED_DIGITS = 24, KEPT_SECONDS = 300 };

static const char *file_of(const struct api_call *call, const char *id)
{
	return arena_format(&call->store->arena, "execs/%s", id);
}

static json_t *read_record(const struct api_call *call, const char *id)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (file_read(call->container.dir_fd, file_of(call, id), (size_t)8 * HTTP_MAX_JSON_BYTES,
	              &text, &(struct error){ 0 }) < 0)
		return NULL;

	json_t *record = json_loadb(text.data, text.size, 0, NULL);
	/* Pid is the process that carried its streams, and the command ended with that. */
	if (document_true(record, "Running") && kill((pid_t)document_integer(record, "Pid"), 0) < 0)
		json_object_update_new(
			record, json_pack("{sb si}", "Running", false, "ExitCode", 128 + SIGKILL));
	return record;
}

static json_t *find(struct api_call *call, struct error *err)
{
	const char *id = call->subject;
	json_t *record = NULL;

	if (id_is_whole(id) &&
	    container_find(call->store, arena_copy(&call->store->arena, id, SHARED_DIGITS),
	                   &call->container, err) == 0)
		record = read_record(call, id);
	if (!record)
		error_set(err, ERROR_NOT_FOUND, "No such exec instance: %.100s", id);
	return record;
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

		json_auto_t *record = read_record(call, entry->d_name);
		if (!document_true(record, "Running"))
			unlinkat(dirfd(dir), entry->d_name, 0);
	}
}

static json_t *new_record(const struct api_call *call, const char *id, json_t *config)
{
	json_t *arguments = json_copy(json_object_get(config, "Cmd"));
	json_t *program = json_incref(json_array_get(arguments, 0));

	json_array_remove(arguments, 0);
	return json_pack("{ss sb sn s{sb so so sb ss} sb sb sb sb ss ss si sO}", "ID", id,
	                 "Running", false, "ExitCode", "ProcessConfig", "tty",
	                 document_true(config, "Tty"), "entrypoint", program, "arguments",
	                 arguments, "privileged", false, "user", document_text(config, "User"),
	                 "OpenStdin", document_true(config, "AttachStdin"), "OpenStderr",
	                 document_true(config, "AttachStderr"), "OpenStdout",
	                 document_true(config, "AttachStdout"), "CanRemove", false, "ContainerID",
	                 call->container.id, "DetachKeys", "", "Pid", 0, "Config", config);
}

int api_exec_create(struct api_call *call, struct error *err)
{
	json_auto_t *config = exec_check(&call->container, call->body, err);
	char *id = memcpy(id_new(&call->store->arena), call->container.id, SHARED_DIGITS);
	json_auto_t *record = config ? new_record(call, id, config) : NULL;

	if (!record || file_make_dirs(call->container.dir_fd, "execs", 0700, err) < 0 ||
	    container_write(&call->container, file_of(call, id), record, err) < 0)
		return -1;
	/* One time in 256. */
	if (strcmp(id + ID_SIZE - 2, "00") == 0)
		forget_old(call);
	return api_send_json(call, 201, json_pack("{ss}", "Id", id));
}

/* `exit_code` is -1 while it runs. If the container has gone, so has whoever could ask. */
static void note(const struct api_call *call, json_t *record, int exit_code, pid_t carrier)
{
	json_object_update_new(record,
	                       json_pack("{sb so si}", "Running", exit_code < 0, "ExitCode",
	                                 exit_code < 0 ? json_null() : json_integer(exit_code),
	                                 "Pid", carrier));
	container_write(&call->container, file_of(call, call->subject), record,
	                &(struct error){ 0 });
}

static int run_detached(struct api_call *call, json_t *record, struct exec *exec, struct error *err)
{
	int side = exec_detach(exec, err);

	if (side != 0)
		return api_send_empty(call, side, 200);
	note(call, record, -1, getpid());
	note(call, record, exec_finish(exec, &STREAMS_NONE), 0);
	_exit(0);
}

/* The exit code is on record before the stream ends, since clients ask for it right then. */
static int run_attached(struct api_call *call, json_t *record, struct exec *exec)
{
	struct api_stream stream = { .request = &call->request,
		                     .is_framed = !document_true(call->body, "Tty"),
		                     .wanted = { document_true(record, "OpenStdout"),
		                                 document_true(record, "OpenStderr") } };
	struct streams streams = api_hijack(call, &stream, document_true(record, "OpenStdin"));

	note(call, record, exec_finish(exec, &streams), 0);
	return 0;
}

int api_exec_start(struct api_call *call, struct error *err)
{
	AUTO_EXEC struct exec exec = EXEC_NONE;
	json_auto_t *record = find(call, err);
	json_t *config = json_object_get(record, "Config"),
	       *console = json_object_get(call->body, "ConsoleSize");

	if (!record)
		return -1;
	if (document_true(record, "Running") || json_object_get(record, "ExitCode") != json_null())
		return error_set(err, ERROR_BUSY, "exec command %s has already run", call->subject);
	if (json_is_array(console))
		json_object_set(config, "ConsoleSize", console);
	if (exec_start(&call->container, config, call->subject, &exec, err) < 0)
		return -1;
	note(call, record, exec.unstarted ? 126 : -1, getpid());
	return document_true(call->body, "Detach") ? run_detached(call, record, &exec, err)
	                                           : run_attached(call, record, &exec);
}

int api_exec_resize(struct api_call *call, struct error *err)
{
	json_auto_t *record = find(call, err);

	return record ? api_resize_order(call, call->subject, err) : -1;
}

int api_exec_inspect(struct api_call *call, struct error *err)
{
	json_t *record = find(call, err);

	json_object_del(record, "Config");
	return api_send_json(call, 200, record);
}
