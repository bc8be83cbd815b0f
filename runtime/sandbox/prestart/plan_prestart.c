/* plan_prestart.c - what of a command an interpreter must know when it starts ahead of time. */
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "files/inner_path.h"
#include "sandbox/planner.h"
#include "sandbox/prestart/leading_imports.h"

/* What the loader and libc read while any program starts. */
static const char *const cold_variables[] = {
	"PATH",  "HOME", "LANG",     "LANGUAGE", "LC_*",       "LOCPATH",         "TZ",
	"TZDIR", "LD_*", "MALLOC_*", "GLIBC_*",  "GCONV_PATH", "TUCKBOX_START_*",
};

/* A waiting interpreter cannot change what /proc shows of its arguments and variables. */
static const char *const cold_words[] = { "cmdline", "/environ", "psutil" };

static const char *name_of(struct arena *arena, const char *assignment)
{
	return arena_copy(arena, assignment, strcspn(assignment, "="));
}

static struct strings asked_names(const struct planner *planner)
{
	struct strings names = { 0 };

	strings_extend(planner->arena, &names, &planner->profile.env);
	strings_extend(planner->arena, &names, &planner->request->env);
	for (size_t i = 0; i < names.count; i++)
		names.items[i] = name_of(planner->arena, names.items[i]);
	return names;
}

static bool any_matches(const struct strings *names, const char *const *patterns, size_t count)
{
	for (size_t i = 0; i < names->count; i++)
		for (size_t j = 0; j < count; j++)
			if (fnmatch(patterns[j], names->items[i], 0) == 0)
				return true;
	return false;
}

static bool code_has_any(const struct request *request, const char *const *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (memmem(request->code, request->code_size, words[i], strlen(words[i])))
			return true;
	return false;
}

/* Such a copy may change what the interpreter has read already, as in its home. */
static bool copies_outside_workspace(const struct planner *planner)
{
	const struct strings *copies = &planner->request->copies;

	for (size_t i = 0; i < copies->count; i++) {
		const char *colon = strrchr(copies->items[i], ':');
		if (colon && !inner_path_within(inner_path_resolve(planner->arena, colon + 1),
		                                SPEC_WORKSPACE))
			return true;
	}
	return copies->count && (planner->request->writable || planner->request->workdir);
}

/* Only in the image of its own recipe is a language's hook known to lie where it is found. */
static bool can_start_early(const struct planner *planner)
{
	const struct request *request = planner->request;
	const struct language *language = &planner->plan->language;

	if (!request->code || !language->start_barrier || !planner->own_image ||
	    strcmp(language->command.items[language->command.count - 1], "{file}") != 0)
		return false;
	return !spec_has_binds(&planner->plan->spec) && !request->mounts.count &&
	       !request->hostname && !request->upper_dir && !request->learn_file && !request->tty;
}

static bool can_wait(const struct planner *planner)
{
	const struct request *request = planner->request;
	const struct pool *pool = &planner->settings->pool;

	if (planner->plan->language.opens_script && (request->session || request->workdir))
		return false;
	/* A session's interpreter is outside the keeper's budget for spares. */
	return !request->session || (pool->spare_count && !pool->memory_bytes);
}

/* Names the runs that this one may share a template with; NULL if there are none. A template has
 * read the root and the working directory, so those must be the same for them all. */
static const char *find_family(const struct planner *planner)
{
	const struct request *request = planner->request;
	const struct plan *plan = planner->plan;
	enum forking forking = planner->settings->forking;
	const char *tenant = request->tenant ?: "";

	if (!plan->language.template || forking == FORK_NO || plan->spec.writable ||
	    spec_has_mount(&plan->spec, MOUNT_OVERLAY) ||
	    strcmp(plan->command.workdir, SPEC_WORKSPACE) != 0)
		return NULL;
	if (forking == FORK_RELATED && !request->batch && !request->session)
		return NULL;
	/* The owner's own runs are no tenant's. */
	const char *family =
		arena_format(planner->arena, "%d %zu %s", request->foreign, strlen(tenant), tenant);
	if (forking == FORK_TENANT)
		return family;
	return arena_format(planner->arena, "%s %s %s", family,
	                    request->batch ? "batch" : "session",
	                    request->batch ?: request->session);
}

static bool changes_start_up(const struct planner *planner, const struct strings *asked)
{
	const struct language *language = &planner->plan->language;

	return any_matches(asked, cold_variables, ARRAY_SIZE(cold_variables)) ||
	       any_matches(asked, language->cold_variables.items, language->cold_variables.count) ||
	       code_has_any(planner->request, cold_words, ARRAY_SIZE(cold_words)) ||
	       code_has_any(planner->request, language->cold_if.items, language->cold_if.count) ||
	       copies_outside_workspace(planner);
}

/* A session's scripts differ from call to call, so only the slow imports choose its template. */
static const char *modules_to_preload(const struct planner *planner)
{
	const struct language *language = &planner->plan->language;
	const struct request *request = planner->request;
	struct arena *arena = planner->arena;
	const struct strings modules =
		leading_imports(arena, language->import_syntax, request->code, request->code_size);
	const char *text = "";

	for (size_t i = 0; i < modules.count; i++) {
		const char *module = modules.items[i];
		const char *package = arena_copy(arena, module, strcspn(module, "./"));
		bool is_slow = strings_has(&language->preload_slow, package);
		if (!is_slow && !strings_has(&language->preload, package))
			break;
		if (is_slow || !request->session)
			text = arena_format(arena, "%s %s", text, module);
	}
	return text;
}

/* The spec gets the usual limit, and the command brings its own. Under a user-wide cap the keeper
 * must know each sandbox's real one. */
static void defer_memory_limit(const struct planner *planner)
{
	const struct settings *settings = planner->settings;
	struct plan *plan = planner->plan;
	struct spec *spec = &plan->spec;
	uint64_t usual =
		MIN(settings->defaults.value[LIMIT_MEMORY], settings->ceilings.value[LIMIT_MEMORY]);

	if (plan->language.reads_memory_limit || settings->pool.memory_bytes ||
	    !limit_in_force(usual) || !limit_in_force(spec->limits.value[LIMIT_MEMORY]))
		return;
	plan->command.memory_bytes = spec->limits.value[LIMIT_MEMORY];
	spec->limits.value[LIMIT_MEMORY] = spec->memory_bytes = usual;
	for (size_t i = 0; i < spec->files.count; i++)
		if (strcmp(spec->files.items[i].path, SPEC_MEMORY_FILE) == 0)
			spec->files.items[i].text =
				arena_format(planner->arena, "%" PRIu64 "\n", usual);
}

/* Its variables are the command's, less those named in `later`. */
static struct prestart make_prestart(const struct planner *planner, const struct strings *later)
{
	struct arena *arena = planner->arena;
	const struct plan *plan = planner->plan;
	const struct language *language = &plan->language;
	const struct command *command = &plan->command;
	const char *usual_name = arena_format(arena, "main%s", language->suffixes.items[0]);
	struct prestart prestart = { .merged = command->terminal == TERMINAL_MERGED,
		                     .blank_file =
		                             language->opens_script ? plan->code_name : NULL };

	for (size_t i = 0; i + 1 < language->command.count; i++)
		strings_add(arena, &prestart.argv, command->argv.items[i]);
	strings_add(arena, &prestart.argv,
	            inner_path_join(arena, SPEC_WORKSPACE, prestart.blank_file ?: usual_name));
	for (size_t i = 0; i < command->env.count; i++)
		if (!strings_has(later, name_of(arena, command->env.items[i])))
			strings_add(arena, &prestart.env, command->env.items[i]);
	return prestart;
}

void planner_prestart(const struct planner *planner)
{
	struct plan *plan = planner->plan;
	const struct strings asked = asked_names(planner), none = { 0 };
	bool in_session = planner->request->session;

	if (!can_start_early(planner) || changes_start_up(planner, &asked))
		return;
	const char *family = find_family(planner);
	const char *modules = family ? modules_to_preload(planner) : "";

	/* A module may read any variable as it is imported. */
	const struct prestart start = make_prestart(planner, *modules ? &none : &asked);
	/* A session has time between its calls, so its interpreter waits even if it is forked. It
	 * needs a template only for imports. */
	bool waits = can_wait(planner) && (in_session || !family);
	bool forks = family && (*modules || !waits);

	if (forks)
		plan->template = (struct template_plan){ family, start, modules };
	if (waits)
		plan->command.prestart = start;
	/* The calls of a session must agree on its spec. */
	if (in_session || !(forks || waits))
		return;
	plan->spec.prestart = plan->command.prestart;
	defer_memory_limit(planner);
}
