/* command_here.c - tuckbox here: a command in the project's sandbox, and a summary after it. */
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "cli/foreground.h"
#include "contract/report.h"
#include "engine/runlog.h"
#include "files/inner_path.h"
#include "here/commands.h"
#include "here/listing.h"
#include "here/monitor.h"
#include "here/review.h"
#include "here/selection.h"
#include "here/view.h"

/* The options of run that need an image, a /workspace or another server. */
#define FOREIGN_OPTIONS                                                                            \
	"file", "image", "copy", "out", "writable", "pkg", "session", "lifecycle", "tenant",       \
		"needs-gpu"

struct here {
	struct arena arena;
	struct settings settings;
	struct project project;
	struct request request;
	struct changes changes; /* after the command */
	bool read_changes;      /* or else `failure` says why they could not be read */
	struct error failure;
};

static int print_help(void)
{
	static const char *const omitted[] = { FOREIGN_OPTIONS, "workdir", NULL };
	static const struct option_row workdir[] = {
		{ "workdir", "PATH", "the working directory (this one)", .letter = 'w' },
		{ 0 },
	};

	puts("Usage: tuckbox here [OPTION...] [-- COMMAND [ARG...]]\n\n"
	     "Runs a command, or your shell, in this project with the host's own tools. Nothing\n"
	     "that it writes reaches the host until `tuckbox changes apply`.\n");
	foreground_print_options(omitted, workdir, false);
	puts("\nExamples:\n"
	     "  tuckbox here -- make test\n"
	     "  tuckbox here --net outbound -- npm install\n"
	     "  tuckbox here --publish 3000\n\n"
	     "See tuckbox-here(1).");
	return 0;
}

static bool is_set(const struct option_row *row, const struct request *request)
{
	const void *field = (const char *)request + row->offset;

	if (row->kind == OPTION_SWITCH)
		return *(const bool *)field;
	return row->kind == OPTION_LIST ? ((const struct strings *)field)->count > 0
	                                : *(const char *const *)field != NULL;
}

static int check_words(const struct arguments *arguments, const struct request *request,
                       struct error *err)
{
	static const char *const foreign_options[] = { FOREIGN_OPTIONS, NULL };

	for (const struct option_row *row = request_options; row->name; row++)
		for (const char *const *name = foreign_options; *name; name++)
			if (strcmp(row->name, *name) == 0 && is_set(row, request))
				return error_set(err, ERROR_INVALID,
				                 "--%s is an option of run and exec; `tuckbox here "
				                 "--help` lists its own",
				                 *name);
	if (arguments->words.count)
		return error_set(err, ERROR_INVALID,
		                 "put -- before the command: tuckbox here -- %.64s ...",
		                 arguments->words.items[0]);
	return 0;
}

/* The disk that holds the pending changes. Its size, unlike its free space, is the same for every
 * shell of a project. */
static uint64_t disk_size_bytes(const struct paths *paths, struct error *err)
{
	struct statvfs disk = { 0 };

	if (statvfs(paths->state, &disk) < 0 && paths_make(paths->state, err) == 0)
		statvfs(paths->state, &disk);
	return (uint64_t)disk.f_blocks * disk.f_frsize ?: LIMIT_NONE;
}

/* In place of the defaults and ceilings of run, which are fit for a remote caller's snippet. */
static void size_to_machine(struct here *here)
{
	enum { PIDS = 4096, MAX_PIDS = 32768, OPEN_FILES = 65536, HOST_SHARES = 1024 };
	struct settings *settings = &here->settings;
	uint64_t *defaults = settings->defaults.value, *ceilings = settings->ceilings.value;
	struct rlimit files = { 0 };
	struct error ignored;

	for (int i = 0; i < LIMIT_COUNT; i++) {
		defaults[i] = ceilings[i] = LIMIT_NONE;
		settings->ceiling_keys[i] =
			arena_format(&here->arena, "[here-ceilings] %s", limit_rows[i].key);
	}
	ceilings[LIMIT_MEMORY] = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
	ceilings[LIMIT_DISK] = disk_size_bytes(&settings->paths, &ignored);
	ceilings[LIMIT_PIDS] = MAX_PIDS;
	defaults[LIMIT_MEMORY] = MIN(ceilings[LIMIT_MEMORY] / 2 >> 20 << 20,
	                             settings->pool.memory_bytes ?: LIMIT_NONE);
	defaults[LIMIT_DISK] = ceilings[LIMIT_DISK] / 4 >> 20 << 20;
	defaults[LIMIT_PIDS] = PIDS;
	defaults[LIMIT_CPU_SHARES] = HOST_SHARES;
	getrlimit(RLIMIT_NOFILE, &files);
	defaults[LIMIT_OPEN_FILES] = files.rlim_max > OPEN_FILES ? OPEN_FILES : LIMIT_NONE;
	limits_override(&settings->defaults, &here->project.settings.limits);
	limits_override(&settings->ceilings, &settings->here.ceilings);
}

static void put_first(struct arena *arena, struct strings *list, const struct strings *first)
{
	const struct strings rest = *list;

	*list = (struct strings){ 0 };
	strings_extend(arena, list, first);
	strings_extend(arena, list, &rest);
}

/* Helpers such as pasta are looked up on PATH, and run outside the sandbox. */
static void drop_project_from_path(struct arena *arena, const struct project *project)
{
	struct strings dirs = { 0 };
	const char *kept = "";

	strings_split(arena, &dirs, getenv("PATH") ?: "", ":");
	for (size_t i = 0; i < dirs.count; i++)
		if (!inner_path_within(selection_resolve(arena, project, dirs.items[i]),
		                       project->root))
			kept = arena_format(arena, "%s:%s", kept, dirs.items[i]);
	if (*kept)
		setenv("PATH", kept + 1, 1);
	else
		unsetenv("PATH");
}

/* "HOST" and "HOST:rw" show it at its own path, where the host's tools look for it. */
static const char *complete_bind(struct arena *arena, const struct project *project,
                                 const char *text)
{
	const char *colon = strchrnul(text, ':');
	const char *source = arena_copy(arena, text, (size_t)(colon - text));

	if (!*source || (*colon && strcmp(colon, ":rw") != 0 && strcmp(colon, ":ro") != 0))
		return text;
	return arena_format(arena, "%s:%s%s", source, selection_resolve(arena, project, source),
	                    colon);
}

static int complete_request(struct here *here, bool json, struct error *err)
{
	struct arena *arena = &here->arena;
	const struct project *project = &here->project;
	struct request *request = &here->request;

	size_to_machine(here);
	request->net = request->net ?: project->settings.net;
	request->profile = request->profile ?: project->settings.profile;
	for (size_t i = 0; i < request->binds.count; i++)
		request->binds.items[i] = complete_bind(arena, project, request->binds.items[i]);
	put_first(arena, &request->binds, &project->settings.binds);
	put_first(arena, &request->env, &project->settings.env);
	request->workdir = selection_resolve(arena, project, request->workdir ?: ".");
	request->tty |=
		!json && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && isatty(STDERR_FILENO);
	request->image_label = project->root;
	request->memory_ends_process = true;

	uint64_t memory_bytes =
		request->limits.value[LIMIT_MEMORY] ?: here->settings.defaults.value[LIMIT_MEMORY];
	if (view_add(arena, project, memory_bytes / 2, request, err) < 0)
		return -1;
	drop_project_from_path(arena, project);
	return 0;
}

static bool is_part_of_view(const struct request *request, const struct mount_point *mount)
{
	for (size_t i = 0; i < request->mounts.count; i++)
		if (strcmp(request->mounts.items[i].target, mount->target) == 0)
			return true;
	return false;
}

/* What two shells must agree on. The view is left out, since it follows each one's PATH. */
static void describe_shape(struct here *here, const struct plan *plan, struct buffer *out)
{
	struct wire wire = wire_writer(out);
	struct spec spec = plan->spec;

	spec.files.count = 0;
	spec.mounts = (struct mount_points){ 0 };
	for (size_t i = 0; i < plan->spec.mounts.count; i++)
		if (!is_part_of_view(&here->request, &plan->spec.mounts.items[i]))
			*LIST_ADD(&here->arena, &spec.mounts) = plan->spec.mounts.items[i];
	daemon_wire_version(&wire);
	wire_spec(&wire, &spec);
	buffer_format(out, "%s %d", plan->net, spec.records_calls ? getpid() : 0);
}

static int run_in_project(struct here *here, const struct run *run, struct result *out,
                          struct error *err)
{
	AUTO_LINK struct daemon_link link = LINK_NONE;
	AUTO_INSTANCE struct instance instance = INSTANCE_NONE;
	AUTO_BUFFER struct buffer shape = { 0 };
	struct plan plan;

	if (plan_make(&here->arena, run->settings, run->request, &plan, err) < 0)
		return -1;
	describe_shape(here, &plan, &shape);
	plan.spec.has_umask = true;
	umask(plan.spec.umask = umask(0));
	if (project_monitor_enter(run->settings, &here->project, &plan, &shape, &link, &instance,
	                          err) < 0 ||
	    run_in_instance(run, &plan, &instance, NULL, out, err) < 0)
		return -1;
	/* Before the link closes, since the monitor then begins to tidy the upper layers. */
	here->read_changes =
		project_gain_access(&here->failure) == 0 &&
		changes_find(&here->arena, &here->project, &here->changes, &here->failure) == 0;
	if (here->read_changes)
		review_changes(&here->arena, &here->project, &here->changes);
	return 0;
}

static int execute(void *context, const struct run *run, struct result *out, struct error *err)
{
	int status = run_in_project(context, run, out, err);

	if (status < 0 && err->kind == ERROR_NO_COMMAND)
		error_set(err, ERROR_NO_COMMAND,
		          "%.200s: command not found; if the host has it, show its directory with "
		          "--bind",
		          run->request->args.items[0]);
	runlog_add(run->settings, &(struct runlog_entry){ "here", "local", run->request,
	                                                  status == 0 ? out : NULL, err });
	return status;
}

int command_here(char *const *argv)
{
	static struct here here;
	struct arguments arguments = { 0 };
	struct result result;
	struct error err;
	int status = request_scan(&here.arena, argv, NULL, &here.request, &arguments, &err);

	if (arguments.help)
		return print_help();
	here.request.args = arguments.rest;
	if (check_words(&arguments, &here.request, &err) < 0 || status < 0 ||
	    settings_load(&here.arena, &here.settings, &err) < 0 ||
	    project_find(&here.arena, &here.settings, &here.project, &err) < 0 ||
	    complete_request(&here, arguments.json, &err) < 0 ||
	    foreground_run(&(struct foreground){ &here.settings, &here.request, arguments.json,
	                                         execute, &here, NULL },
	                   &result, &err) < 0)
		return report_failure(&err, arguments.json);
	if (!here.read_changes)
		report_line("%s", here.failure.text);
	else if (!arguments.json)
		listing_print_summary(&here.project, &here.changes);
	return result.exit_code;
}
