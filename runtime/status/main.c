/* main.c - tuckbox status, cleanup and stop. */
#include <stdio.h>
#include <string.h>

#include "base/channel.h"
#include "base/file.h"
#include "base/json.h"
#include "base/spawn.h"
#include "contract/report.h"
#include "contract/subcommand.h"
#include "engine/monitor_client.h"
#include "sandbox/keeper.h"
#include "status/sandbox_list.h"

struct context {
	struct arena arena;
	struct settings settings;
	bool json;
	const char *older_than, *status;
	bool named, keep_written;
};

static int show_status(struct context *context, struct error *err)
{
	AUTO_BUFFER struct buffer json = { 0 };
	struct records list = { 0 };
	size_t running = 0, spares;

	if (sandbox_list_load(&context->arena, &context->settings, &list, &spares, err) < 0)
		return -1;
	for (size_t i = 0; i < list.count; i++)
		running += record_is_up(&list.items[i]);
	if (!context->json) {
		printf("%zu running, %zu total\n", running, list.count);
		sandbox_list_print(&list);
		return 0;
	}
	emit_open(&json, NULL, '{');
	emit_integer(&json, "running", (int64_t)running);
	emit_integer(&json, "total", (int64_t)list.count);
	emit_integer(&json, "spares", (int64_t)spares);
	sandbox_list_emit(&json, "sandboxes", &list);
	emit_close(&json, '}');
	return report_json(&json, err);
}

/* The work that needs a store is left to the program that links them, if this build has it. */
static int run_upkeep(const char *verb, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };

	if (access(spawn_sibling(&arena, SESSION_MONITOR_PROGRAM), F_OK) < 0)
		return 0;
	return monitor_run_job(verb, NULL, -1, NULL, err);
}

static bool has_status(const struct record *record, const char *wanted)
{
	if (inifile_same_name(wanted, "exited"))
		return !record_is_up(record);
	return inifile_same_name(wanted, "all") ||
	       inifile_same_name(wanted, sandbox_state_names[record->state]);
}

static int run_docker(const struct paths *paths, const char *verb, const char *id,
                      struct error *err)
{
	return sandbox_list_await_docker(sandbox_list_start_docker(paths, verb, id, -1, err), err);
}

static int remove_one(const struct settings *settings, const struct record *record,
                      struct error *err)
{
	if (record->kind == SANDBOX_SESSION)
		return monitor_dismiss(settings, record->id, MONITOR_STOP, err) < 0
		               ? session_blame(record->name, err)
		               : 0;
	return run_docker(&settings->paths, "remove", record->id, err);
}

static int report_removed(const struct context *context, const struct records *removed,
                          struct error *err)
{
	AUTO_BUFFER struct buffer json = { 0 };

	if (!context->json) {
		printf("%zu removed\n", removed->count);
		sandbox_list_print(removed);
		return 0;
	}
	emit_open(&json, NULL, '{');
	sandbox_list_emit(&json, "removed", removed);
	emit_close(&json, '}');
	return report_json(&json, err);
}

static int clean_up(struct context *context, struct error *err)
{
	static const char *const statuses[] = {
		"exited", "created", "idle", "running", "all", NULL
	};
	struct records list = { 0 }, removed = { 0 };
	uint64_t older_than_ms;
	size_t spares;

	if (units_parse(UNIT_MS, context->older_than, &older_than_ms, err) < 0)
		return error_wrap(err, "--older-than");
	if (inifile_choice(&(struct inifile_entry){ .value = context->status }, statuses, err) < 0)
		return error_wrap(err, "--status");
	if (sandbox_list_load(&context->arena, &context->settings, &list, &spares, err) < 0)
		return -1;
	for (size_t i = 0; i < list.count; i++) {
		const struct record *record = &list.items[i];
		/* A plain run belongs to its caller, and its timeout ends it. */
		if (record->kind == SANDBOX_RUN ||
		    record_ms_since(record->changed_us) < older_than_ms ||
		    !has_status(record, context->status) || (record->named && !context->named) ||
		    (record->written && context->keep_written))
			continue;
		if (remove_one(&context->settings, record, err) < 0)
			return -1;
		*LIST_ADD(&context->arena, &removed) = *record;
	}
	if (run_docker(&context->settings.paths, "sweep", NULL, err) < 0)
		return -1;
	if (run_upkeep("collect", err) < 0)
		report_line("unused snapshot data was not collected: %s", err->text);
	return report_removed(context, &removed, err);
}

/* A monitor that could not post its record is asked, unless `failure` says that it is stuck. */
static const char *name_of(struct arena *arena, const struct daemon *monitor, struct error *failure)
{
	struct records answer = { 0 };
	struct record posted;
	enum posted found = daemon_read_record(monitor, &posted);

	if (found == POSTED_RECORD)
		return arena_text(arena, posted.name);
	if (found == POSTED_NOTHING && failure->errnum != ETIME)
		daemon_ask_records(arena, monitor, &answer, failure);
	return answer.count ? answer.items[0].name
	                    : arena_format(arena, "with the id %.12s", monitor->name);
}

/* All are asked before any is waited for, so that they save side by side. */
static int stop_monitors(struct arena *arena, const struct settings *settings, struct error *err)
{
	struct strings ids = { 0 };
	struct error failure;
	int status = 0;

	daemon_list(arena, monitor_daemon(arena, &settings->paths, "").dir, &ids);
	struct daemon_link *links = arena_alloc(arena, ids.count * sizeof(*links));
	for (size_t i = 0; i < ids.count; i++) {
		const struct daemon monitor = monitor_daemon(arena, &settings->paths, ids.items[i]);
		monitor_ask(&monitor, MONITOR_STOP, &links[i], &failure);
	}
	for (size_t i = 0; i < ids.count; i++) {
		if ((links[i].fd >= 0 && monitor_await(settings, &links[i], &failure) < 0) ||
		    monitor_dismiss(settings, ids.items[i], MONITOR_STOP, &failure) < 0) {
			if (status < 0)
				report_line("%s", err->text);
			*err = failure;
			status = session_blame(name_of(arena, &links[i].daemon, &failure), err);
		}
		daemon_disconnect(&links[i]);
	}
	return status;
}

static int save_leftovers(struct arena *arena, const struct paths *paths, struct error *err)
{
	AUTO_CLOSEDIR DIR *dir = opendir(arena_format(arena, "%s/" UNSAVED_DIR, paths->state));

	return dir && file_next_entry(dir) ? run_upkeep("retry", err) : 0;
}

/* A step that fails does not hold up the rest; the first failure is reported. */
static int stop_all(struct context *context, struct error *err)
{
	const struct paths *paths = &context->settings.paths;
	struct error later;
	pid_t docker = sandbox_list_start_docker(paths, "stop", NULL, -1, &later);
	int status = stop_monitors(&context->arena, &context->settings, err);

	if (docker < 0 && status == 0)
		*err = later;
	else if (status == 0)
		status = save_leftovers(&context->arena, paths, err);
	status |= sandbox_list_await_docker(docker, status ? &later : err);
	status |= keeper_stop(&context->settings, status ? &later : err);
	if (status == 0 && context->json)
		puts("{\"stopped\": true}");
	return status;
}

static const struct option_row cleanup_options[] = {
	{ "older-than", "AGE", "only those that have had their status this long (1h)", OPTION_TEXT,
	  offsetof(struct context, older_than), 0 },
	{ "status", "STATUS", "exited (the default), created, idle, running or all", OPTION_TEXT,
	  offsetof(struct context, status), 0 },
	{ "named", NULL, "also containers that were given a name", OPTION_SWITCH,
	  offsetof(struct context, named), 0 },
	{ "keep-written", NULL, "no container that has written files", OPTION_SWITCH,
	  offsetof(struct context, keep_written), 0 },
	{ 0 },
};

static const struct command_row {
	struct subcommand subcommand;
	int (*run)(struct context *context, struct error *err);
} rows[] = {
	{ { "status", .help = "list your sandboxes: runs, sessions and containers",
	    .example = "--json" },
	  show_status },
	{ { "cleanup",
	    .help = "remove containers, close sessions, and collect snapshot data that nothing "
	            "refers to.\n"
	            "A saved workspace is never deleted",
	    .example = "--status idle --older-than 5m", .options = cleanup_options },
	  clean_up },
	{ { "stop",
	    .help = "save every session, then end all of your sandboxes and background processes" },
	  stop_all },
};

static const struct subcommands commands = {
	.parent = "tuckbox",
	.about = "Shows and ends your sandboxes.",
	.examples = "  tuckbox status\n",
	.manual = "tuckbox-session(1)",
	SUBCOMMAND_ROWS(rows),
};

static int load_settings(const struct command_row *row, struct context *context, struct error *err)
{
	if (settings_load(&context->arena, &context->settings, err) == 0)
		return 0;
	/* A mistake in the settings must not keep anyone from stopping what runs. */
	return row->run == stop_all ? paths_find(&context->arena, &context->settings.paths, err)
	                            : -1;
}

int main(int argc, char **argv)
{
	static struct context context = { .older_than = "1h", .status = "exited" };
	struct arguments arguments;
	struct error err;
	int exit_code;
	const struct command_row *row = subcommand_parse(
		&context.arena, &commands, argv + (argc > 0), &context, &arguments, &exit_code);

	context.json = arguments.json;
	if (row && (load_settings(row, &context, &err) < 0 || row->run(&context, &err) < 0))
		return report_failure(&err, arguments.json);
	return exit_code;
}
