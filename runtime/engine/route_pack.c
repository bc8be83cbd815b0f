/* route_pack.c - turning what a run takes from this host into a call that can leave it. */
#include "engine/route_pack.h"

#include <poll.h>
#include <string.h>

#include "base/file.h"
#include "engine/route.h"
#include "engine/workspace.h"
#include "settings/profile.h"

enum { INPUT_PATIENCE_MS = 10000, INPUT_STEP = 64 << 10 };

static int check_portable(const struct run *run, struct error *err)
{
	const struct request *request = run->request;
	const char *option = NULL;

	if (request->binds.count)
		option = "--bind; use --copy and --out";
	else if (request->devices.count)
		option = "--device";
	else if (request->publish.count)
		option = "--publish";
	else if (request->learn_file)
		option = "--learn";
	else if (request->tty)
		option = "--tty";
	else if (request->profile && profile_names_file(request->profile))
		option = "a profile's file; name one that the provider has";
	else if ((run->hooks.before || run->hooks.after) && !run->transfer)
		option = "this access to the workspace";
	return option ? error_set(err, ERROR_UNSUPPORTED, "a remote run cannot have %s", option)
	              : 0;
}

/* A request is sent whole, so a pipe that is held open in silence would hold it up for ever. */
static int read_input(int fd, struct buffer *input, struct error *err)
{
	while (input->size <= TRANSFER_MAX_BYTES) {
		if (poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, INPUT_PATIENCE_MS) == 0)
			return error_set(err, ERROR_INVALID,
			                 "stdin is sent whole, but it has been open and silent for "
			                 "%d s; close it, or add </dev/null",
			                 INPUT_PATIENCE_MS / 1000);
		ssize_t got = read(fd, buffer_reserve(input, INPUT_STEP), INPUT_STEP);
		if (got == 0)
			return 0;
		if (got > 0)
			buffer_commit(input, (size_t)got);
		else if (errno != EINTR && errno != EAGAIN)
			return error_errno(err, "read stdin");
	}
	return error_set(err, ERROR_INVALID, "the stdin of a remote run may be at most %dM",
	                 TRANSFER_MAX_BYTES >> 20);
}

static int pack_input(struct arena *arena, const struct streams *streams, struct call *call,
                      struct error *err)
{
	AUTO_BUFFER struct buffer input = { 0 };

	buffer_add(&input, streams->input, streams->input_size);
	if (streams->input_fd >= 0 && !isatty(streams->input_fd) &&
	    read_input(streams->input_fd, &input, err) < 0)
		return -1;
	call->input = arena_copy(arena, input.data, input.size);
	call->input_size = input.size;
	return 0;
}

static void pack_variables(struct arena *arena, const struct request *request, struct strings *out)
{
	*out = (struct strings){ 0 };
	for (size_t i = 0; i < request->env.count; i++) {
		const char *item = request->env.items[i];
		if (strchr(item, '='))
			plan_set_variable(arena, out, item);
		else if (!request->foreign && getenv(item))
			plan_set_variable(arena, out,
			                  arena_format(arena, "%s=%s", item, getenv(item)));
	}
}

int route_check_whole(const struct transfer *transfer, struct error *err)
{
	if (transfer->truncated)
		return error_set(err, ERROR_INVALID,
		                 "at most %d files travel, and only those with names in UTF-8",
		                 TRANSFER_MAX_FILES);
	for (size_t i = 0; i < transfer->out.count; i++) {
		const struct file_entry *file = &transfer->out.items[i];
		if (file->omitted)
			return error_set(err, ERROR_INVALID, "%.200s: %s", file->path,
			                 file->omitted);
	}
	return 0;
}

/* The name of code that lies in the copy becomes its path in the workspace. */
static int pack_copy(const char *text, const struct request *request, struct merge *merge,
                     struct transfer *files, const char **code_name, struct error *err)
{
	const size_t first = files->out.count;
	struct copy_job job;
	const char *path;

	if (workspace_parse_copy(files->arena, text, &job, err) < 0)
		return -1;
	path = job.target ?: job.name;
	if (job.target && !job.is_directory &&
	    (job.into_directory || strcmp(job.target, SPEC_WORKSPACE) == 0))
		path = arena_format(files->arena, "%s/%s", job.target, job.name);
	if (transfer_path(files->arena, path, &path, err) < 0 ||
	    transfer_collect(AT_FDCWD, job.source, path, files, err) < 0 ||
	    route_check_whole(files, err) < 0)
		return error_wrap(err, "--copy %s", text);
	if (request->file_name)
		*code_name = workspace_map_file(files->arena, request->file_name, job.source, path)
		                     ?: *code_name;
	if (workspace_is_round_trip(&job, request->out_dir, path))
		for (size_t i = first; i < files->out.count; i++)
			transfer_add_original(merge, &files->out.items[i]);
	return 0;
}

static int pack_files(struct arena *arena, const struct request *request, struct merge *merge,
                      struct call *call, struct error *err)
{
	struct transfer copies = { .arena = arena }, *out = &call->transfer;

	*out = copies;
	strings_add(arena, &copies.wanted, ".");
	for (size_t i = 0; i < request->copies.count; i++)
		if (pack_copy(request->copies.items[i], request, merge, &copies,
		              &call->request.file_name, err) < 0)
			return -1;
	out->in = copies.out;
	if (request->out_dir)
		out->wanted = copies.wanted;
	return 0;
}

int route_pack(struct arena *arena, const struct run *run, struct merge *merge, struct call *out,
               struct error *err)
{
	const struct request *request = run->request;
	struct route_defaults defaults;

	if (check_portable(run, err) < 0 ||
	    route_defaults(arena, run->settings, request, &defaults, err) < 0)
		return -1;
	*out = (struct call){ .request = *request, .defaults = defaults.limits };
	out->request.net = defaults.net;
	out->request.hops++;
	if (request->file_name && !request->foreign)
		out->request.file_name = basename(request->file_name);
	pack_variables(arena, request, &out->request.env);
	if (run->transfer)
		out->transfer = *run->transfer;
	else if (pack_files(arena, request, merge, out, err) < 0)
		return -1;
	return pack_input(arena, &run->streams, out, err);
}
