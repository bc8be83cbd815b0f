/* run.c - one request from start to end. */
#include "engine/run.h"

#include <stdio.h>
#include <string.h>

#include "engine/packages.h"
#include "engine/route.h"
#include "engine/runlog.h"
#include "engine/session.h"
#include "engine/workspace.h"

/* A first plan finds the image that packages go on, and any mistake before they are installed. */
int run_plan(struct arena *arena, const struct run *run, struct request *request, struct plan *out,
             struct error *err)
{
	if (plan_make(arena, run->settings, request, out, err) < 0 ||
	    workspace_check(request, err) < 0)
		return -1;
	if (request->packages.count && (packages_add(arena, run, out, request, err) < 0 ||
	                                plan_make(arena, run->settings, request, out, err) < 0))
		return -1;
	return compile_plan(arena, run->settings, request, out, err);
}

static int run_here(const struct run *run, struct result *out, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_INSTANCE struct instance instance = INSTANCE_NONE;
	struct request request = *run->request;
	struct plan plan;

	if (run_plan(&arena, run, &request, &plan, err) < 0)
		return -1;
	if (run->request->session)
		return session_run(run, &plan, out, err);
	if (instance_open(run->settings, &plan, SANDBOX_RUN, &instance, err) < 0)
		return -1;
	return run_in_instance(run, &plan, &instance, NULL, out, err);
}

static int check_executor(const struct run *run, struct error *err)
{
	const struct request *request = run->request;

	if (!run->executor)
		return 0;
	if (!request->session)
		return error_set(
			err, ERROR_INVALID,
			"only a session keeps an interpreter or a process; add --session NAME");
	if (request->discard_changes ||
	    (request->lifecycle &&
	     strcasecmp(request->lifecycle, lifecycle_names[LIFECYCLE_IDLE]) != 0))
		return error_set(err, ERROR_INVALID,
		                 "this call needs a sandbox that stays live; leave out %s",
		                 request->discard_changes ? "discardChanges" : "the lifecycle");
	return 0;
}

/* Before planning, since the image may exist only at another provider. */
static int choose_provider(const struct run *run, struct route_choice *out, struct error *err)
{
	if (route_choose(run->settings, run->request, out, err) < 0)
		return -1;
	if (!out->remote || !run->executor)
		return 0;
	return error_set(err, ERROR_UNSUPPORTED,
	                 "a route sends this call to %s, but a live session is not passed on; call "
	                 "that provider directly",
	                 out->name);
}

int run_request(const struct run *given, struct result *out, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer changed_options = { 0 };
	struct request request = *given->request;
	struct run whole = *given;
	const struct run *run = &whole;
	struct route_choice choice = { 0 };

	whole.request = &request;
	whole.changed_options = &changed_options;

	int status = check_executor(run, err);
	if (status == 0)
		status = session_options_apply(&arena, run->settings, run->opening, &request,
		                               &changed_options, err);
	whole.is_private = status == 0 && request.session &&
	                   session_options_are_private(run->settings, given->request, &request);
	if (status == 0)
		status = choose_provider(run, &choice, err);
	if (status == 0)
		status = choice.remote ? route_run(run, choice.remote, out, err)
		                       : run_here(run, out, err);
	if (status == 0)
		snprintf(out->provider, sizeof(out->provider), "%s", choice.name);
	if (status == 0 && run->opening >= OPEN_AMEND)
		return 0; /* nothing ran */
	runlog_add(run->settings, &(struct runlog_entry){ run->front, choice.name, run->request,
	                                                  status == 0 ? out : NULL, err });
	return status;
}
