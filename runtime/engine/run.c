/* run.c - one request from start to end. */
#include "engine/run.h"

#include <stdio.h>

#include "base/file.h"
#include "engine/packages.h"
#include "engine/route.h"
#include "engine/runlog.h"
#include "engine/session.h"
#include "engine/workspace.h"
#include "sandbox/code.h"
#include "sandbox/network.h"

/* One command's way through a sandbox. */
struct visit {
	struct arena *arena;
	const struct run *run;
	const struct plan *plan;
	const struct sandbox *sandbox;
	struct command command;
	int out_fd; /* of --out, or -1 */
};

static int call_hook(const struct visit *visit, int (*hook)(void *, int, struct error *),
                     struct error *err)
{
	if (!hook)
		return 0;
	AUTO_CLOSE int fd =
		file_open_in_root(visit->sandbox->root_fd, SPEC_WORKSPACE, O_PATH | O_DIRECTORY, 0);
	if (fd < 0)
		return error_errno(err, "open " SPEC_WORKSPACE);
	return hook(visit->run->hooks.context, fd, err);
}

static int put_files_in(struct visit *visit, struct error *err)
{
	const struct request *request = visit->run->request;

	if (workspace_fill(request, visit->plan, visit->sandbox, err) < 0 ||
	    call_hook(visit, visit->run->hooks.before, err) < 0)
		return -1;
	if (!request->code)
		return 0;
	return code_place(visit->arena, request, visit->plan, visit->sandbox, &visit->command, err);
}

static int take_files_out(struct visit *visit, struct error *err)
{
	if (visit->out_fd >= 0 &&
	    workspace_copy_out(visit->plan, visit->sandbox, visit->out_fd, err) < 0)
		return -1;
	return call_hook(visit, visit->run->hooks.after, err);
}

/* Processes that were left running must not change a tree while it is copied. */
static int move_files(struct visit *visit, int (*move)(struct visit *, struct error *), bool copies,
                      struct error *err)
{
	struct error unthawed;

	if (!copies || !visit->command.leave_running)
		return move(visit, err);
	if (sandbox_freeze(visit->sandbox, true, err) < 0)
		return -1;
	int status = move(visit, err);
	return sandbox_freeze(visit->sandbox, false, status < 0 ? &unthawed : err) < 0 ? -1
	                                                                               : status;
}

int run_in_sandbox(const struct run *run, const struct plan *plan, const struct sandbox *sandbox,
                   struct process *process, struct result *out, struct error *err)
{
	const struct request *request = run->request;
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSE int out_fd = request->out_dir ? workspace_open_out(request->out_dir, err) : -1;
	struct visit visit = { &arena, run, plan, sandbox, plan->command, out_fd };

	if ((request->out_dir && out_fd < 0) ||
	    move_files(&visit, put_files_in, request->copies.count || run->hooks.before, err) < 0 ||
	    (run->starting && run->starting(run->starting_context, err) < 0) ||
	    sandbox_start(sandbox, &visit.command, process, err) < 0 ||
	    pump_run(sandbox, process, &run->streams, out, err) < 0)
		return -1;
	return move_files(&visit, take_files_out, request->out_dir || run->hooks.after, err);
}

static int run_once(const struct run *run, const struct plan *plan, struct result *out,
                    struct error *err)
{
	AUTO_SANDBOX struct sandbox sandbox = SANDBOX_NONE;
	AUTO_NETWORK struct network network = NETWORK_NONE;
	AUTO_PROCESS struct process process = PROCESS_NONE;

	if (sandbox_open(run->settings, &plan->spec, "run", plan->image.name, &sandbox, err) < 0 ||
	    network_start(run->settings, plan->net, &sandbox, &network, err) < 0 ||
	    run_in_sandbox(run, plan, &sandbox, &process, out, err) < 0)
		return -1;
	network_report(&network, out);
	return 0;
}

static int run_here(const struct run *run, struct result *out, struct error *err)
{
	const struct request *request = run->request;
	AUTO_ARENA struct arena arena = { 0 };
	struct plan plan;

	if (plan_make(&arena, run->settings, request, &plan, err) < 0 ||
	    workspace_check(request, err) < 0 || packages_add(&arena, run, &plan, err) < 0 ||
	    network_plan(&arena, run->settings, &plan, err) < 0)
		return -1;
	if (request->session)
		return session_run(run, &plan, out, err);
	plan_prestart(&plan);
	return run_once(run, &plan, out, err);
}

int run_request(const struct run *run, struct result *out, struct error *err)
{
	struct route_choice choice;
	/* Before planning, since the image may exist only at another provider. */
	int status = route_choose(run->settings, run->request, &choice, err);

	if (status == 0)
		status = choice.remote ? route_run(run, choice.remote, out, err)
		                       : run_here(run, out, err);
	if (status == 0)
		snprintf(out->provider, sizeof(out->provider), "%s", choice.name);
	runlog_add(run->settings, &(struct runlog_entry){ run->front, choice.name, run->request,
	                                                  status == 0 ? out : NULL, err });
	return status;
}
