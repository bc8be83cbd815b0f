/* main.c - tuckbox-package: `tuckbox pkg`, and the installer that a run starts. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/channel.h"
#include "base/options.h"
#include "contract/report.h"
#include "package/display.h"
#include "package/install.h"

#define DEFAULT_AGE "30d"

static const char help[] =
	"Usage: tuckbox pkg ls\n"
	"       tuckbox pkg show ID\n"
	"       tuckbox pkg rm ID...\n"
	"       tuckbox pkg prune [--older-than AGE]\n\n"
	"Manages the layers in which `--pkg` caches packages. `show` lists the versions in one.\n"
	"A layer that was removed is installed afresh by the next run that needs it.\n\n"
	"Options:\n";
static const char examples[] = "\nExamples:\n"
			       "  tuckbox run bash 'jq -n 1+1' --pkg jq\n"
			       "  tuckbox pkg ls\n"
			       "  tuckbox pkg prune --older-than 0\n";

struct call {
	struct arena arena;
	struct arguments arguments; /* its words start with "pkg" and the subcommand */
	const char *older_than;
	struct settings settings;
	struct stored_layers all, chosen;
};

static const struct option_row options[] = {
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
	for (size_t i = 2; i < call->arguments.words.count; i++)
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

static const struct subcommand {
	const char *name, *usage;
	size_t least, most; /* ids */
	int (*choose)(struct call *call, struct error *err);
	enum { LIST, LIST_VERSIONS, REMOVE } action;
} subcommands[] = {
	{ "ls", "tuckbox pkg ls", 0, 0, choose_all, LIST },
	{ "show", "tuckbox pkg show ID", 1, 1, choose_named, LIST_VERSIONS },
	{ "rm", "tuckbox pkg rm ID...", 1, SIZE_MAX - 2, choose_named, REMOVE },
	{ "prune", "tuckbox pkg prune [--older-than AGE]", 0, 0, choose_unused, REMOVE },
};

static int act(struct call *call, const struct subcommand *subcommand, struct error *err)
{
	struct images images = { 0 };

	if (catalog_list(&call->arena, &call->settings.paths, &images, err) < 0)
		return -1;
	for (size_t i = 0; subcommand->action == REMOVE && i < call->chosen.count; i++) {
		if (layer_store_remove(&call->chosen.items[i], err) < 0)
			return -1;
		if (!call->arguments.json)
			printf("removed %.*s\n", SHORT_KEY_SIZE, call->chosen.items[i].key);
	}
	if (call->arguments.json)
		return display_json(&call->chosen, &images, err);
	if (subcommand->action == LIST)
		display_table(&call->chosen, &images);
	else if (subcommand->action == LIST_VERSIONS)
		display_versions(&call->chosen);
	return fflush(stdout) == 0 ? 0 : error_errno(err, "write to stdout");
}

static int manage(struct call *call, const struct subcommand *subcommand, struct error *err)
{
	if (options_expect(&call->arena, &call->arguments, 2 + subcommand->least,
	                   2 + subcommand->most, subcommand->usage, err) < 0)
		return -1;
	if (call->older_than && subcommand->choose != choose_unused)
		return error_set(err, ERROR_INVALID, "--older-than is for `tuckbox pkg prune`");
	if (settings_load(&call->arena, &call->settings, err) < 0)
		return -1;
	call->all = layer_store_list(&call->arena, &call->settings.paths);
	return subcommand->choose(call, err) < 0 ? -1 : act(call, subcommand, err);
}

static int dispatch(struct call *call, struct error *err)
{
	const struct strings *words = &call->arguments.words;

	if (words->count < 2)
		return error_set(err, ERROR_INVALID, "usage: tuckbox pkg ls|show|rm|prune");

	struct suggestion nearest = { .typed = words->items[1] };
	for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++) {
		if (strcmp(subcommands[i].name, nearest.typed) == 0)
			return manage(call, &subcommands[i], err);
		suggest_offer(&nearest, subcommands[i].name);
	}
	return options_unknown("pkg command", &nearest, err);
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

	if (argc == 2 && strcmp(argv[1], "install") == 0)
		install(&call);

	int status = options_scan(&call.arena, argv + 1, &(struct option_group){ options, &call },
	                          1, &call.arguments, &err);
	if (call.arguments.help) {
		fputs(help, stdout);
		options_print(options);
		options_print((struct option_row[]){
			{ .name = "json", .help = "print the layers as one array" }, { 0 } });
		fputs(examples, stdout);
		return 0;
	}
	if (status < 0 || dispatch(&call, &err) < 0)
		return report_failure(&err, call.arguments.json);
	return 0;
}
