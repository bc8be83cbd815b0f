/* compile.c - the sandbox in which a run's code is compiled. */
#include "engine/compile.h"

#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/file.h"
#include "files/copy.h"

/* A compiler gets these, or the run's limits where those are higher, but never more than the
 * ceilings. */
static const struct limits compiler_limits = { {
	[LIMIT_CPU_TIME] = LIMIT_NONE,
	[LIMIT_OUTPUT] = 16 << 20,
	[LIMIT_MEMORY] = 1 << 30,
	[LIMIT_DISK] = 1 << 30,
	[LIMIT_CPUS] = 1000,
	[LIMIT_PIDS] = 512,
	[LIMIT_OPEN_FILES] = 1024,
} };

int compile_plan(struct arena *arena, const struct settings *settings,
                 const struct request *request, struct plan *plan, struct error *err)
{
	if (plan->compile_argv.count == 0)
		return 0;

	struct plan *compile = arena_alloc(arena, sizeof(*compile));
	struct request step = *request;

	for (int i = 0; i < LIMIT_COUNT; i++)
		step.limits.value[i] = MAX(plan->limits.value[i], MIN(compiler_limits.value[i],
		                                                      settings->ceilings.value[i]));
	step.limits.value[LIMIT_TIMEOUT] = plan->limits.value[LIMIT_COMPILE_TIMEOUT];
	step.ignore_ceilings = step.merge_output = true;
	step.tty = false;
	step.args = step.publish = (struct strings){ 0 };
	if (plan_make(arena, settings, &step, compile, err) < 0)
		return -1;
	compile->command.argv = compile->compile_argv;
	plan->compile = compile;
	return 0;
}

struct directory_copy {
	const struct instance *from, *to;
	const char *parent, *name;
	uint64_t max_bytes;
};

static int copy_directory(void *context, struct error *err)
{
	const struct directory_copy *copy = context;
	const int flags = O_PATH | O_DIRECTORY;
	AUTO_CLOSE int from_fd =
		file_open_in_root(copy->from->sandbox.root_fd, copy->parent, flags, 0);
	AUTO_CLOSE int parent_fd =
		file_open_in_root(copy->to->sandbox.root_fd, copy->parent, flags, 0);
	AUTO_CLOSE int to_fd = openat(parent_fd, copy->name, flags | O_NOFOLLOW | O_CLOEXEC);
	struct stat owner;

	if (from_fd < 0 || to_fd < 0 || fstat(to_fd, &owner) < 0)
		return error_errno(err, "open %s in %s", copy->name, copy->parent);

	const struct copy_rules rules = { &owner, copy->max_bytes, .untrusted = true };
	return copy_tree(from_fd, copy->name, to_fd, ".", &rules, err);
}

int compilation_open(const struct settings *settings, const struct plan *plan,
                     const struct instance *session, struct compilation *out, struct error *err)
{
	struct directory_copy copy = { session, &out->instance, "/", &SPEC_WORKSPACE[1],
		                       plan->compile->limits.value[LIMIT_DISK] };

	out->max_program_bytes = plan->limits.value[LIMIT_DISK];
	if (instance_open(settings, plan->compile, SANDBOX_RUN, &out->instance, err) < 0)
		return -1;
	if (session && instance_while_frozen(session, copy_directory, &copy, err) < 0)
		return error_wrap(err, "show the session's files to the compiler");
	return 0;
}

static int add_size(void *bytes, const struct tree_entry *entry, struct error *err)
{
	(void)err;
	*(uint64_t *)bytes += (uint64_t)entry->stat.st_blocks * 512;
	return 0;
}

static uint64_t program_bytes(const struct compilation *compilation)
{
	AUTO_CLOSE int parent_fd = file_open_in_root(compilation->instance.sandbox.root_fd,
	                                             PLAN_PROGRAM_PARENT, O_PATH | O_DIRECTORY, 0);
	uint64_t bytes = 0;
	struct error ignored; /* the copy will report it */

	tree_walk(parent_fd, PLAN_PROGRAM_NAME,
	          &(struct tree_visitor){ .enter = add_size, .context = &bytes }, &ignored);
	return bytes;
}

void compilation_finish(struct compilation *compilation)
{
	struct result *result = &compilation->result;
	struct buffer *text = &compilation->output[0];
	const char *new_line = text->size && text->data[text->size - 1] != '\n' ? "\n" : "";
	int limit = result_limit(result);

	network_close(&compilation->instance.network);
	if (limit >= 0)
		buffer_format(
			text, "%stuckbox: the compiler was ended at its %s limit of %s\n", new_line,
			limit_rows[limit == LIMIT_TIMEOUT ? LIMIT_COMPILE_TIMEOUT : limit].option,
			limit_format(limit, result->limits.value[limit]).text);
	/* The code's doing, so a grader needs a verdict and not a failure of tuckbox. */
	if (result->status == STATUS_OK &&
	    program_bytes(compilation) > compilation->max_program_bytes) {
		result_end_by(result, STATUS_DISK);
		buffer_format(
			text,
			"%stuckbox: the compiled program is larger than the disk limit of %s\n",
			new_line, limit_format(LIMIT_DISK, compilation->max_program_bytes).text);
	}
}

int compilation_install(const struct compilation *compilation, const struct plan *plan,
                        const struct instance *instance, struct error *err)
{
	uint64_t disk_bytes = plan->limits.value[LIMIT_DISK];
	struct directory_copy copy = { &compilation->instance, instance, PLAN_PROGRAM_PARENT,
		                       PLAN_PROGRAM_NAME, disk_bytes };

	if (copy_directory(&copy, err) == 0)
		return 0;
	if (err->errnum != ENOSPC && err->errnum != EDQUOT)
		return error_wrap(err, "copy the compiled program");
	return error_set(err, ERROR_INVALID,
	                 "the compiled program does not fit; raise the disk limit above %s",
	                 limit_format(LIMIT_DISK, disk_bytes).text);
}

void compilation_fail_run(const struct compilation *compilation, const struct plan *plan,
                          const struct streams *streams, struct result *out)
{
	const struct result *compiler = &compilation->result;
	const struct buffer *text = &compilation->output[0];
	size_t size = (size_t)MIN(text->size, plan->limits.value[LIMIT_OUTPUT]);

	*out = (struct result){ .truncated = size < text->size, .limits = plan->limits };
	result_end_by(out, compiler->status == STATUS_CANCELLED ? STATUS_CANCELLED
	                                                        : STATUS_COMPILE_ERROR);
	for (uint32_t i = 0; i < compiler->denial_count; i++)
		result_deny(out, &compiler->denials[i]);
	notices_merge(&out->notices, &compiler->notices);
	if (size)
		streams_write(streams, plan->command.terminal == TERMINAL_NONE, text->data, size);
}

void compilation_report(const struct compilation *compilation, const struct plan *plan,
                        struct result *out)
{
	const struct result *compiler = &compilation->result;
	uint64_t timeout_ms = plan->limits.value[LIMIT_COMPILE_TIMEOUT];

	out->compile = (struct compile_result){ .ran = true,
		                                .status = compiler->status,
		                                .exit_code = compiler->exit_code,
		                                .duration_us = compiler->duration_us,
		                                .cpu_us = compiler->cpu_us };
	result_set_compiler_output(out, compilation->output[0].data, compilation->output[0].size);
	out->limits.value[LIMIT_COMPILE_TIMEOUT] = timeout_ms;
	if (limit_in_force(timeout_ms))
		out->by[LIMIT_COMPILE_TIMEOUT] = BY_SUPERVISOR;
}

void compilation_close(struct compilation *compilation)
{
	instance_close(&compilation->instance);
	buffer_free(&compilation->output[0]);
	buffer_free(&compilation->output[1]);
}
