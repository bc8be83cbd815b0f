/* main.c - tuckbox-docker-build FLAGS: `docker build`, whose command line comes as JSON. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "docker/build/build.h"
#include "docker/container/fields.h"
#include "docker/files/transfer.h"
#include "image/scratch.h"
#include "image/transfer.h"

enum { QUIET_MAX_BYTES = 1 << 20 };

struct build_command {
	struct store store;
	const json_t *flags;
	struct build_request request;
	struct buffer held; /* the latest output of a quiet build, which a failure shows */
};

static int hold_output(void *context, int stream, const char *data, size_t size)
{
	struct buffer *held = context;

	(void)stream;
	if (held->size > 2 * QUIET_MAX_BYTES) {
		memmove(held->data, held->data + held->size - QUIET_MAX_BYTES, QUIET_MAX_BYTES);
		held->size = QUIET_MAX_BYTES;
	}
	buffer_add(held, data, size);
	return 0;
}

static int complain(const struct build_command *command, const struct error *err)
{
	const struct streams terminal = { .output_fds = { -1, STDERR_FILENO } };
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_format(&text, "%s\n", err->text);
	if (command->held.size)
		streams_write(&terminal, 1, command->held.data, command->held.size);
	streams_write(&terminal, 1, text.data, text.size);
	return 1;
}

static int write_id(const char *path, const char *digest, struct error *err)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY | O_CLOEXEC, 0666);

	return fd < 0 || dprintf(fd, "sha256:%s", digest) < 0 ? error_errno(err, "write %s", path)
	                                                      : 0;
}

static int work(void *context, const char *dir)
{
	struct build_command *command = context;
	const char *id_file = document_text(command->flags, "IdFile");
	struct error err;
	const char *digest = build_dockerfile(&command->store, &command->request, dir, &err);

	if (!digest || (*id_file && write_id(id_file, digest, &err) < 0))
		return complain(command, &err);
	if (document_true(command->flags, "Quiet"))
		printf("sha256:%s\n", digest);
	return 0;
}

/* The worker is in a process group of its own, where it could not read a terminal. */
static int spool_stdin(const struct store *store, struct error *err)
{
	AUTO_CLOSE int fd = transfer_spool(store, err);

	if (fd < 0 || transfer(STDIN_FILENO, fd, TRANSFER_ALL, NULL, err) < 0)
		return -1;
	lseek(fd, 0, SEEK_SET);
	return take_fd(&fd);
}

/* With a directory as the context, --file is a path of the host. With an archive it lies in that.
 */
static int open_inputs(struct build_command *command, struct error *err)
{
	struct build_request *request = &command->request;
	const char *context = document_text(command->flags, "Context"), *file = request->dockerfile;
	bool file_is_stdin = strcmp(file, "-") == 0;

	if (strstr(context, "://") || strncmp(context, "git@", 4) == 0)
		return fields_refuse(err, "a URL as the context");
	if (strcmp(context, "-") == 0 && file_is_stdin)
		return error_set(err, ERROR_INVALID,
		                 "stdin cannot be both the context and the Dockerfile");
	if (strcmp(context, "-") == 0)
		return request->context_fd = spool_stdin(&command->store, err);
	request->context_dir = context;
	if (file_is_stdin)
		return request->dockerfile_fd = spool_stdin(&command->store, err);
	if (!*file)
		return 0;
	request->ignore_file = arena_format(&command->store.arena, "%s.dockerignore", file);
	request->dockerfile_fd = open(file, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	return request->dockerfile_fd < 0 ? error_errno(err, "open %s", file) : 0;
}

/* A bare name takes this process's value, if it has one. */
static struct strings read_arguments(struct arena *arena, const json_t *flags)
{
	struct strings given = document_strings(arena, flags, "Arguments"), list = { 0 };

	for (size_t i = 0; i < given.count; i++) {
		const char *text = given.items[i], *value = getenv(text);

		if (strchr(text, '='))
			strings_add(arena, &list, text);
		else if (value)
			strings_add(arena, &list, arena_format(arena, "%s=%s", text, value));
	}
	return list;
}

static void read_flags(struct build_command *command)
{
	struct arena *arena = &command->store.arena;
	const json_t *flags = command->flags;
	struct streams *streams = &command->request.streams;

	command->request = (struct build_request){
		.context_fd = -1,
		.dockerfile = document_text(flags, "File"),
		.dockerfile_fd = -1,
		.tags = document_strings(arena, flags, "Tags"),
		.arguments = read_arguments(arena, flags),
		.labels = document_pairs(arena, json_object_get(flags, "Labels")),
		.target = document_text(flags, "Target"),
		.network = document_text(flags, "Network"),
		.platform = document_text(flags, "Platform"),
		.pull = document_true(flags, "Pull"),
		.no_cache = document_true(flags, "NoCache"),
		.streams = STREAMS_NONE,
	};
	if (document_true(flags, "Quiet")) {
		streams->sink = hold_output;
		streams->context = &command->held;
	} else {
		streams->output_fds[0] = STDOUT_FILENO;
		streams->output_fds[1] = STDERR_FILENO;
	}
}

int main(int argc, char **argv)
{
	static struct build_command command;
	struct error err;
	int exit_code = -1;

	signal(SIGPIPE, SIG_IGN);
	command.flags = argc == 2 ? json_loads(argv[1], 0, NULL) : NULL;
	read_flags(&command);
	if (!command.flags)
		error_set(&err, ERROR_INVALID, "this program is started by `tuckbox docker build`");
	else if (container_store_open(&command.store, &err) == 0 &&
	         open_inputs(&command, &err) >= 0)
		exit_code = scratch_run(&command.store.settings.paths, work, &command, &err);
	return exit_code < 0 ? complain(&command, &err) : exit_code;
}
