/* run_instance.c - a run's command in an open instance, with the files that go in and come out. */
#include "base/file.h"
#include "engine/learn.h"
#include "engine/run.h"
#include "engine/workspace.h"
#include "sandbox/code.h"
#include "sandbox/prestart/template.h"

struct execution {
	struct arena *arena;
	const struct run *run;
	const struct plan *plan;
	const struct instance *instance;
	struct command command;
	int out_fd; /* of --out, or -1 */
	struct merge *merge;
	struct code *code;
};

static int call_hook(const struct execution *execution, int (*hook)(void *, int, struct error *),
                     struct error *err)
{
	if (!hook)
		return 0;
	AUTO_CLOSE int fd = file_open_in_root(execution->instance->sandbox.root_fd, SPEC_WORKSPACE,
	                                      O_PATH | O_DIRECTORY, 0);
	if (fd < 0)
		return error_errno(err, "open " SPEC_WORKSPACE);
	return hook(execution->run->hooks.context, fd, err);
}

static int put_files_in(void *context, struct error *err)
{
	struct execution *execution = context;
	const struct request *request = execution->run->request;

	if (workspace_fill(request, execution->plan, &execution->instance->sandbox,
	                   execution->merge, err) < 0 ||
	    call_hook(execution, execution->run->hooks.before, err) < 0)
		return -1;
	if (!request->code || (execution->run->executor && execution->run->executor->places_code))
		return 0;

	const struct sandbox *sandbox = &execution->instance->sandbox;
	const struct strings places =
		workspace_find_code(execution->arena, request, execution->plan, sandbox);
	if (code_place(execution->arena, request, execution->plan, &places, sandbox,
	               execution->code, err) < 0)
		return -1;
	code_adjust_command(execution->arena, execution->code, execution->plan,
	                    &execution->command);
	return 0;
}

static int take_files_out(void *context, struct error *err)
{
	const struct execution *execution = context;

	if (execution->out_fd >= 0 &&
	    workspace_copy_out(execution->plan, &execution->instance->sandbox, execution->out_fd,
	                       execution->merge, err) < 0)
		return -1;
	return call_hook(execution, execution->run->hooks.after, err);
}

/* Processes that were left running must not change a tree while it is copied. */
static int move_files(struct execution *execution, int (*move)(void *, struct error *), bool copies,
                      struct error *err)
{
	if (copies && execution->command.leave_running)
		return instance_while_frozen(execution->instance, move, execution, err);
	return move(execution, err);
}

static int run_command(const struct execution *execution, struct process *process,
                       struct result *out, struct error *err)
{
	const struct run *run = execution->run;
	const struct plan *plan = execution->plan;
	struct command command = execution->command;
	AUTO_CLOSE int template_fd = -1;

	if (!execution->code->path ||
	    !code_suits_early_start(execution->arena, execution->code, plan))
		command.prestart = (struct prestart){ 0 };
	else if (plan->template.family)
		template_fd = template_open(run->settings, plan, &execution->instance->sandbox,
		                            &run->streams);
	command.template_fd = template_fd >= 0 ? &template_fd : NULL;
	return instance_run(execution->instance, &command, &run->streams, process, out, err);
}

static int execute(const struct execution *execution, struct process *process, struct result *out,
                   struct error *err)
{
	const struct run *run = execution->run;
	const struct execution_site site = { run, execution->plan, execution->instance,
		                             execution->command, execution->code->path };

	if (!run->executor)
		return run_command(execution, process, out, err);
	if (run->executor->execute(&site, out, err) < 0)
		return -1;
	code_leave(execution->code);
	return 0;
}

static int run_program(const struct execution *execution, struct process *process,
                       struct result *out, struct error *err)
{
	const struct run *run = execution->run;
	const struct compilation *compilation = run->compilation;

	if (compilation && compilation->result.status != STATUS_OK) {
		compilation_fail_run(compilation, execution->plan, &run->streams, out);
		/* Its caller expects a process, not a verdict. */
		if (run->executor)
			return error_set(
				err, ERROR_INVALID,
				"the code does not compile, so nothing was started: %.400s",
				compilation->output[0].data ?: "");
		return 0;
	}
	if ((compilation &&
	     compilation_install(compilation, execution->plan, execution->instance, err) < 0) ||
	    (run->starting && run->starting(run->starting_context, err) < 0))
		return -1;
	return execute(execution, process, out, err);
}

static int run_with_files(const struct run *run, const struct plan *plan,
                          const struct instance *instance, struct process *process,
                          struct result *out, struct error *err)
{
	const struct request *request = run->request;
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSE int out_fd = request->out_dir ? workspace_open_out(request->out_dir, err) : -1;
	AUTO_MERGE struct merge merge = merge_start(&out->notices);
	AUTO_CODE struct code code = CODE_NONE;
	struct execution execution = { &arena,        run,    plan,   instance,
		                       plan->command, out_fd, &merge, &code };

	for (size_t i = 0; run->published && i < plan->ports.count; i++)
		run->published(&plan->ports.items[i]);
	/* A process that stays must show its own command line to ps and pkill. */
	if (run->executor)
		execution.command.prestart = (struct prestart){ 0 };
	code.stays = run->executor;
	if ((request->out_dir && out_fd < 0) ||
	    (request->learn_file && learn_check_file(request->learn_file, err) < 0) ||
	    move_files(&execution, put_files_in, request->copies.count || run->hooks.before, err) <
	            0 ||
	    run_program(&execution, process, out, err) < 0)
		return -1;
	if (run->compilation)
		compilation_report(run->compilation, plan, out);
	code_remove(&code);
	if (move_files(&execution, take_files_out, request->out_dir || run->hooks.after, err) < 0)
		return -1;
	return request->learn_file ? learn_write(run->settings, request, plan, instance, out, err)
	                           : 0;
}

int run_compile(const struct run *run, const struct plan *plan, const struct instance *session,
                struct compilation *out, struct error *err)
{
	struct request request = *run->request;
	struct run step = { run->settings, &request, run->front, .streams = STREAMS_NONE,
		            .hooks = { .before = run->hooks.before,
		                       .context = run->hooks.context } };

	request.args = (struct strings){ 0 };
	request.out_dir = NULL;
	step.streams.sink = pump_collect;
	step.streams.context = out->output;
	step.streams.cancel_fd = run->streams.cancel_fd;
	step.streams.cancel_events = run->streams.cancel_events;
	if (compilation_open(run->settings, plan, session, out, err) < 0 ||
	    run_with_files(&step, plan->compile, &out->instance, NULL, &out->result, err) < 0)
		return error_wrap(err, "compile");
	compilation_finish(out);
	return 0;
}

int run_in_instance(const struct run *run, const struct plan *plan, const struct instance *instance,
                    struct process *process, struct result *out, struct error *err)
{
	if (!plan->compile || run->compilation)
		return run_with_files(run, plan, instance, process, out, err);

	AUTO_COMPILATION struct compilation compilation = COMPILATION_NONE;
	struct run compiled = *run;

	if (run_compile(run, plan, run->request->session ? instance : NULL, &compilation, err) < 0)
		return -1;
	compiled.compilation = &compilation;
	return run_with_files(&compiled, plan, instance, process, out, err);
}
