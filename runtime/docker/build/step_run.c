/* step_run.c - RUN: one command in a sandbox on the stage's files. */
#include <string.h>

#include "docker/build/steps.h"
#include "docker/container/fields.h"
#include "docker/container/owner.h"
#include "docker/container/program.h"
#include "sandbox/install_policy.h"

#define SCRIPT_PATH "/.here-document"

/* These reach RUN without an ARG, and are no part of its key. */
#define PROXY_ARGUMENTS                                                                            \
	"HTTP_PROXY HTTPS_PROXY FTP_PROXY NO_PROXY ALL_PROXY "                                     \
	"http_proxy https_proxy ftp_proxy no_proxy all_proxy"

struct run {
	struct strings argv, env;
	const char *script; /* the content of SCRIPT_PATH, or NULL */
};

/* As the kernel reads it: an interpreter, and at most one argument. */
static void take_script(struct arena *arena, const char *script, struct run *run)
{
	const char *start = script + 2 + strspn(script + 2, " \t");
	char *argument = arena_copy(arena, start, strcspn(start, "\n"));

	strings_add(arena, &run->argv, strsep(&argument, " \t"));
	if (argument && *(argument += strspn(argument, " \t")))
		strings_add(arena, &run->argv, argument);
	strings_add(arena, &run->argv, SCRIPT_PATH);
	run->script = script;
}

/* A here-document that stands alone is the script. Any other is left to the shell. */
static void choose_command(const struct instruction_target *config, const struct step *step,
                           struct run *run)
{
	const struct heredoc *heredocs = step->heredocs.items;
	AUTO_BUFFER struct buffer text = { 0 };

	if (!step->heredocs.count) {
		run->argv = instruction_command(config, step->arguments);
	} else if (strcmp(step->arguments, heredocs->marker) != 0) {
		buffer_add_text(&text, step->arguments);
		for (size_t i = 0; i < step->heredocs.count; i++)
			buffer_format(&text, "\n%s%s", heredocs[i].body, heredocs[i].name);
		run->argv = instruction_shell_command(config, arena_text(config->arena, text.data));
	} else if (strncmp(heredocs->body, "#!", 2) == 0) {
		take_script(config->arena, heredocs->body, run);
	} else {
		run->argv = instruction_shell_command(config, heredocs->body);
	}
}

static int plan_run(struct builder *builder, struct stage *stage, const struct run *run,
                    struct plan *plan, struct error *err)
{
	const struct strings *given = &builder->request->arguments;
	struct arena *arena = builder->arena;
	struct request request;

	if (stage_request(builder, stage, &request, err) < 0)
		return -1;
	request.args = run->argv;
	request.net = builder->net;
	request.workdir = stage->image.workdir ?: "/";
	for (size_t i = 0; i < given->count; i++)
		if (words_have(PROXY_ARGUMENTS,
		               arena_copy(arena, given->items[i], strcspn(given->items[i], "="))))
			strings_add(arena, &request.env, given->items[i]);
	strings_extend(arena, &request.env, &run->env);
	*LIST_ADD(arena, &request.mounts) =
		(struct mount_point){ .kind = MOUNT_DISK, .target = "/dev/shm", .mode = 01777 };
	if (run->script)
		*LIST_ADD(arena, &request.files) =
			(struct inner_file){ .path = SCRIPT_PATH, .text = run->script };
	return plan_make(arena, &builder->store->settings, &request, plan, err);
}

static int judge(const struct builder *builder, const struct plan *plan,
                 const struct result *result, struct error *err)
{
	const struct strings *argv = &plan->command.argv;
	AUTO_BUFFER struct buffer text = { 0 };
	int limit = result_limit(result);

	for (size_t i = 0; i < result->notices.count; i++) {
		const struct notice *notice = &result->notices.items[i];
		if (builder_say(builder, err, "tuckbox: %s", notice->text) < 0)
			return -1;
		if (limit < 0)
			limit = notice->limit;
	}
	if (result->status == STATUS_OK)
		return 0;
	if (limit >= 0)
		return install_policy_explain(&builder->store->settings, &plan->limits, limit,
		                              "RUN", err);
	if (builder->request->on_failed_run)
		builder->request->on_failed_run(builder->request->streams.context,
		                                result->exit_code);
	for (size_t i = 0; i < argv->count; i++)
		buffer_format(&text, "%s%s", i ? " " : "", argv->items[i]);
	return error_set(err, ERROR_INVALID, "The command '%.700s' returned a non-zero code: %d",
	                 text.data, result->exit_code);
}

int step_run(struct builder *builder, struct stage *stage, const struct step *step,
             struct error *err)
{
	AUTO_INSTANCE struct instance instance = INSTANCE_NONE;
	const struct sandbox *sandbox = &instance.sandbox;
	const char *user = stage->image.user ?: "";
	struct run run = { .env = instruction_variables(&stage->config) };
	struct sha256 hash = stage_key(stage, "RUN");
	struct result result;
	struct plan plan;

	choose_command(&stage->config, step, &run);
	if (!run.argv.count)
		return error_set(err, ERROR_INVALID, "RUN has no command");
	stage_key_add_list(&hash, &run.argv);
	stage_key_add_list(&hash, &run.env);
	stage_key_add(&hash, run.script ?: "");
	stage_key_add(&hash, stage->image.workdir ?: "/");
	stage_key_add(&hash, user);
	stage_key_add(&hash, builder->net);

	const struct sha256_hex key = sha256_finish(&hash);
	int reused = stage_reuse(builder, stage, &key, err);
	if (reused)
		return reused;
	if (plan_run(builder, stage, &run, &plan, err) < 0 ||
	    instance_open(&builder->store->settings, &plan, SANDBOX_RUN, &instance, err) < 0 ||
	    owner_make_workdir(sandbox, plan.command.workdir, err) < 0 ||
	    program_set_user(builder->arena, sandbox, user, &plan.command, err) < 0 ||
	    program_check(sandbox, &plan.command, err) < 0 ||
	    instance_run(&instance, &plan.command, &builder->request->streams, NULL, &result, err) <
	            0 ||
	    judge(builder, &plan, &result, err) < 0)
		return -1;
	return stage_commit(builder, stage, &key, &plan, sandbox, err);
}
