/* plan_command.c - the arguments, environment and working directory of a run's command. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "files/inner_path.h"
#include "sandbox/planner.h"

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

static const char *const account_variables[] = {
	"HOME=" PLAN_HOME,
	"USER=" PLAN_USER,
	"LOGNAME=" PLAN_USER,
};

/* A file keeps its name, which shows in tracebacks, unless the runtime might not take it. */
static const char *name_code(const struct planner *planner)
{
	const struct strings *suffixes = &planner->plan->language.suffixes;
	const char *name = planner->request->file_name ? basename(planner->request->file_name) : "";
	const char *dot = strrchr(name, '.');

	if (dot && !strchr("._-", name[0]) && strlen(name) <= NAME_MAX)
		for (size_t i = 0; i < suffixes->count; i++)
			if (strcmp(dot, suffixes->items[i]) == 0)
				return name;
	return arena_format(planner->arena, "main%s", suffixes->count ? suffixes->items[0] : "");
}

/* Adds the value of the placeholder that `text` begins with, and returns its length, or 0. */
static size_t expand_one(const struct planner *planner, const char *text, struct buffer *out)
{
	const struct {
		const char *name;
		uint64_t value;
	} numbers[] = { { "{memory_mb", planner->memory_bytes >> 20 },
		        { "{threads", planner->threads } };

	if (planner->plan->code_name && strncmp(text, "{file}", strlen("{file}")) == 0) {
		buffer_add_text(out, inner_path_join(planner->arena, planner->plan->command.workdir,
		                                     planner->plan->code_name));
		return strlen("{file}");
	}
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		size_t size = strlen(numbers[i].name);
		if (strncmp(text, numbers[i].name, size) != 0)
			continue;
		char *end = (char *)text + size;
		uint64_t factor = *end == '*' ? strtoull(end + 1, &end, 10) : 1;
		uint64_t divisor = *end == '/' ? strtoull(end + 1, &end, 10) : 1;
		if (*end != '}' || divisor == 0)
			return 0;
		buffer_format(out, "%" PRIu64, MAX(numbers[i].value * factor / divisor, 1));
		return (size_t)(end + 1 - text);
	}
	return 0;
}

static const char *expand(const struct planner *planner, const char *text)
{
	AUTO_BUFFER struct buffer out = { 0 };

	if (!strchr(text, '{'))
		return text;
	while (*text) {
		size_t size = expand_one(planner, text, &out);
		if (size == 0)
			buffer_add(&out, text, size = 1);
		text += size;
	}
	return arena_text(planner->arena, out.data);
}

/* `name` may be followed by =VALUE. */
static const char **find_variable(const struct strings *env, const char *name)
{
	size_t size = strcspn(name, "=");

	for (size_t i = 0; i < env->count; i++)
		if (strncmp(env->items[i], name, size) == 0 && env->items[i][size] == '=')
			return &env->items[i];
	return NULL;
}

void plan_set_variable(struct arena *arena, struct strings *env, const char *assignment)
{
	const char **entry = find_variable(env, assignment);

	if (entry)
		*entry = assignment;
	else
		strings_add(arena, env, assignment);
}

static void unset_variable(struct strings *env, const char *name)
{
	const char **entry = find_variable(env, name);

	if (!entry)
		return;
	*entry = env->items[--env->count];
	env->items[env->count] = NULL;
}

static void set(const struct planner *planner, const char *assignment)
{
	plan_set_variable(planner->arena, &planner->plan->command.env, assignment);
}

static int set_asked(const struct planner *planner, const struct strings *asked, bool may_pass_on,
                     struct error *err)
{
	for (size_t i = 0; i < asked->count; i++) {
		const char *text = asked->items[i];
		if (text[0] == '\0' || text[0] == '=')
			return error_set(err, ERROR_INVALID,
			                 "--env needs a name: --env NAME=VALUE");
		if (!strchr(text, '=')) {
			if (!may_pass_on)
				return error_set(err, ERROR_REFUSED,
				                 "the variable %.64s needs a value", text);
			const char *value = getenv(text);
			if (!value)
				continue;
			text = arena_format(planner->arena, "%s=%s", text, value);
		}
		set(planner, text);
	}
	return 0;
}

/* What the command has unless the profile or the request says otherwise. The later one wins. */
static void set_defaults(const struct planner *planner)
{
	const struct plan *plan = planner->plan;
	bool bare = planner->request->layout == LAYOUT_BARE;

	set(planner, "PATH=" DEFAULT_PATH);
	if (!bare || plan->image.recipe)
		set(planner, "LANG=C.UTF-8");
	if (planner->request->tty)
		set(planner, "TERM=xterm");
	for (size_t i = 0; i < plan->image.env.count; i++)
		set(planner, plan->image.env.items[i]);
	for (size_t i = 0; i < ARRAY_SIZE(account_variables) && !bare; i++)
		set(planner, account_variables[i]);
	for (size_t i = 0; i < plan->language.env.count; i++)
		set(planner, expand(planner, plan->language.env.items[i]));
}

static int plan_environment(const struct planner *planner, struct error *err)
{
	const struct request *request = planner->request;
	struct strings *env = &planner->plan->command.env;

	if (request->layout != LAYOUT_HOST)
		set_defaults(planner);
	if (set_asked(planner, &planner->profile.env, true, err) < 0 ||
	    set_asked(planner, &request->env, !request->foreign, err) < 0)
		return -1;
	for (size_t i = 0; i < request->layer_env.count; i++)
		if (!find_variable(env, request->layer_env.items[i]))
			set(planner, request->layer_env.items[i]);
	for (size_t i = 0; i < request->unset_env.count; i++)
		unset_variable(env, request->unset_env.items[i]);
	return 0;
}

static void plan_language_command(const struct planner *planner)
{
	struct plan *plan = planner->plan;
	const struct strings *words = &plan->language.command;

	if (!planner->own_image && plan->language.command_elsewhere.count)
		words = &plan->language.command_elsewhere;
	plan->code_name = name_code(planner);
	for (size_t i = 0; i < words->count; i++)
		strings_add(planner->arena, &plan->command.argv, expand(planner, words->items[i]));
	for (size_t i = 0; i < plan->language.compile.count; i++)
		strings_add(planner->arena, &plan->compile_argv,
		            expand(planner, plan->language.compile.items[i]));
}

/* With no command of its own, exec runs what a container of the image would. */
static int plan_image_command(const struct planner *planner, struct error *err)
{
	const struct image *image = &planner->plan->image;
	struct command *command = &planner->plan->command;

	strings_extend(planner->arena, &command->argv, &image->entrypoint);
	strings_extend(planner->arena, &command->argv, &image->cmd);
	if (command->argv.count == 0)
		return error_set(err, ERROR_INVALID,
		                 "the image %s has no command of its own; give one after --",
		                 image->name);
	if (!planner->request->workdir && image->workdir && image->workdir[0] == '/')
		command->workdir = image->workdir;
	return 0;
}

int planner_command(const struct planner *planner, struct error *err)
{
	const struct request *request = planner->request;
	struct plan *plan = planner->plan;
	struct command *command = &plan->command;

	*command =
		(struct command){ .workdir = request->layout == LAYOUT_BARE ? "/" : SPEC_WORKSPACE,
		                  .uid = plan->spec.uid,
		                  .gid = plan->spec.gid,
		                  .terminal =
		                          request->merge_output ? TERMINAL_MERGED : TERMINAL_NONE,
		                  .timeout_ms = plan->limits.value[LIMIT_TIMEOUT],
		                  .cpu_time_ms = plan->limits.value[LIMIT_CPU_TIME],
		                  .output_bytes = plan->limits.value[LIMIT_OUTPUT] };
	if (request->tty) {
		command->terminal = TERMINAL_PTY;
		command->rows = request->rows ? request->rows : 24;
		command->columns = request->columns ? request->columns : 80;
	}
	if (request->workdir)
		command->workdir = inner_path_resolve(planner->arena, request->workdir);
	if (request->code)
		plan_language_command(planner);
	strings_extend(planner->arena, &command->argv, &request->args);
	if (command->argv.count == 0 && plan_image_command(planner, err) < 0)
		return -1;
	return plan_environment(planner, err);
}
