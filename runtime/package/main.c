/* main.c - tuckbox-package: `tuckbox pkg`, and the installer that a run starts. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/channel.h"
#include "contract/report.h"
#include "contract/subcommand.h"
#include "package/display.h"
#include "package/install.h"

#define DEFAULT_AGE "30d"

struct call {
	struct arena arena;
	struct arguments arguments;
	const char *older_than;
	struct settings settings;
	struct stored_layers all, chosen;
};

static const struct option_row prune_options[] = {
	{ "older-than", "AGE", "prune what no run has used for this long (" DEFAULT_AGE ")",
	  OPTION_TEXT, offsetof(struct call, older_than), 0 },
	{ 0 },
};

static int choose_all(struct call *call, struct error *err)
{
	(void)err;
	call->chosen = call->all;
	return 0;
}

static int choose_one(struct call *call, const char *id, struct error *err)
{
	size_t before = call->chosen.count;

	for (size_t i = 0; i < call->all.count && id[0]; i++)
		if (strncmp(call->all.items[i].key, id, strlen(id)) == 0)
			*LIST_ADD(&call->arena, &call->chosen) = call->all.items[i];
	if (call->chosen.count == before)
		return error_set(err, ERROR_NOT_FOUND,
		                 "no layer has the id '%.80s'; see `tuckbox pkg ls`", id);
	if (call->chosen.count > before + 1)
		return error_set(err, ERROR_INVALID, "several ids start with '%s'; give more of it",
		                 id);
	return 0;
}

static int choose_named(struct call *call, struct error *err)
{
	for (size_t i = 0; i < call->arguments.words.count; i++)
		if (choose_one(call, call->arguments.words.items[i], err) < 0)
			return -1;
	return 0;
}

static int choose_unused(struct call *call, struct error *err)
{
	uint64_t age_ms;

	if (units_parse(UNIT_MS, call->older_than ? call->older_than : DEFAULT_AGE, &age_ms, err) <
	    0)
		return error_wrap(err, "--older-than");
	for (size_t i = 0; i < call->all.count; i++) {
		const struct stored_layer *layer = &call->all.items[i];
		if (age_ms == 0 || time(NULL) - layer->used_s >= (int64_t)(age_ms / 1000))
			*LIST_ADD(&call->arena, &call->chosen) = *layer;
	}
	return layer_store_sweep(&call->settings.paths, err);
}

static const struct command_row {
	struct subcommand subcommand;
	int (*choose)(struct call *call, struct error *err);
	enum { LIST, LIST_VERSIONS, REMOVE } action;
} rows[] = {
	{ { "ls", .help = "list the layers" }, choose_all, LIST },
	{ { "show", "ID", "list the versions in a layer", 1, .max_operands = 1 },
	  choose_named,
	  LIST_VERSIONS },
	{ { "rm", "ID...", "remove layers", 1, .max_operands = ANY_OPERANDS },
	  choose_named,
	  REMOVE },
	{ { "prune", .help = "remove the layers that are no longer used",
	    .example = "--older-than 7d", .options = prune_options },
	  choose_unused,
	  REMOVE },
};

static const struct subcommands commands = {
	.parent = "tuckbox pkg",
	.about = "Manages the layers in which `--pkg` caches packages.\n"
		 "A layer that was removed is installed afresh by the next run that needs it.",
	.examples = "  tuckbox run bash 'jq -n 1+1' --pkg jq\n"
		    "  tuckbox pkg ls\n"
		    "  tuckbox pkg prune --older-than 0\n",
	.manual = "tuckbox-packages(7)",
	SUBCOMMAND_ROWS(rows),
};

static int act(struct call *call, const struct command_row *row, struct error *err)
{
	struct images images = { 0 };

	if (catalog_list(&call->arena, &call->settings.paths, &images, err) < 0)
		return -1;
	for (size_t i = 0; row->action == REMOVE && i < call->chosen.count; i++) {
		if (layer_store_remove(&call->chosen.items[i], err) < 0)
			return -1;
		if (!call->arguments.json)
			printf("removed %.*s\n", SHORT_KEY_SIZE, call->chosen.items[i].key);
	}
	if (call->arguments.json)
		return display_json(&call->chosen, &images, err);
	if (row->action == LIST)
		display_table(&call->chosen, &images);
	else if (row->action == LIST_VERSIONS)
		display_versions(&call->chosen);
	return fflush(stdout) == 0 ? 0 : error_errno(err, "write to stdout");
}

static int manage(struct call *call, const struct command_row *row, struct error *err)
{
	if (settings_load(&call->arena, &call->settings, err) < 0)
		return -1;
	call->all = layer_store_list(&call->arena, &call->settings.paths);
	return row->choose(call, err) < 0 ? -1 : act(call, row, err);
}

static _Noreturn void install(struct call *call)
{
	struct error err;

	signal(SIGPIPE, SIG_IGN);
	bool failed = settings_load(&call->arena, &call->settings, &err) < 0 ||
	              install_serve(&call->arena, &call->settings, &err) < 0;
	if (failed)
		channel_send_error(PACKAGE_CHANNEL_FD, &err);
	_exit(failed);
}

int main(int argc, char **argv)
{
	static struct call call;
	struct error err;
	int exit_code;

	if (argc == 2 && strcmp(argv[1], "install") == 0)
		install(&call);

	const struct command_row *row =
		subcommand_parse(&call.arena, &commands, argv + (argc > 1 ? 2 : 1), &call,
	                         &call.arguments, &exit_code);
	if (row && manage(&call, row, &err) < 0)
		return report_failure(&err, call.arguments.json);
	return exit_code;
}
