/* main.c - tuckbox mcp. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

#include "api/sibling.h"
#include "contract/report.h"
#include "engine/packages.h"
#include "engine/workspace.h"
#include "mcp/loop.h"
#include "settings/profile.h"

#define FIELD(member) offsetof(struct request, member)

static const struct option_row options[] = {
	{ "session", "NAME", "work in this session, and keep it afterwards", OPTION_TEXT,
	  FIELD(session), 0 },
	{ "net", "MODE", "none (the default), allow:HOST,... or outbound", OPTION_TEXT, FIELD(net),
	  0 },
	{ "copy", "HOST[:PATH]", "copy a file or directory in first", OPTION_LIST, FIELD(copies),
	  0 },
	{ "pkg", "SPEC", "install a package first", OPTION_LIST, FIELD(packages), 0 },
	{ "image", "NAME", "run every call in this image", OPTION_TEXT, FIELD(image), 0 },
	{ "profile", "NAME|FILE", "default, strict, build or one of your own", OPTION_TEXT,
	  FIELD(profile), 0 },
	{ 0 },
};

static int print_help(void)
{
	puts("Usage: tuckbox mcp [OPTION...]\n\n"
	     "Serves the Model Context Protocol on stdin and stdout, with tools that run code,\n"
	     "commands and background processes, and that read and write files.\n\nOptions:");
	options_print(options);
	puts("\nThe limits of `tuckbox run`, such as --memory and --timeout, are options too.\n"
	     "The model cannot raise one that is given.");
	puts("\nExample, for the configuration of a client:\n"
	     "  {\"mcpServers\": {\"tuckbox\": {\"command\": \"tuckbox\", \"args\": [\"mcp\"]}}}");
	return 0;
}

static void release_session(const char *name, bool keep)
{
	const char *argv[] = {
		"tuckbox-session", "session", keep ? "close" : "rm", "--json", "--", name, NULL
	};
	struct error err;
	json_auto_t *answer = sibling_ask(argv, &err);

	if (!answer && err.kind != ERROR_NOT_FOUND)
		report_line("%s", err.text);
}

/* A limit of the owner's is both the default and the ceiling. */
static int take_options(struct arena *arena, const struct request *chosen,
                        struct settings *settings, struct error *err)
{
	struct limits limits;
	struct profile profile;
	struct image image;

	settings->profile = chosen->profile ?: settings->profile;
	if (profile_load(arena, &settings->paths, settings->profile, &profile, err) < 0 ||
	    plan_limits(settings, &profile.limits, &chosen->limits, &limits, err) < 0 ||
	    workspace_check(chosen, err) < 0 ||
	    (chosen->image &&
	     catalog_describe(arena, &settings->paths, chosen->image, &image, err) < 0))
		return -1;
	if (chosen->profile && profile_names_file(chosen->profile)) {
		AUTO_FREE char *path = realpath(chosen->profile, NULL);
		settings->profile = path ? arena_text(arena, path) : chosen->profile;
	}
	limits_override(&settings->defaults, &chosen->limits);
	limits_override(&settings->ceilings, &chosen->limits);
	return 0;
}

static int serve(struct arena *arena, const struct request *choices, struct error *err)
{
	struct settings settings;
	uint64_t random = 0;

	if (settings_load(arena, &settings, err) < 0 ||
	    take_options(arena, choices, &settings, err) < 0)
		return -1;
	if (getrandom(&random, sizeof(random), 0) < 0)
		return error_errno(err, "choose a session's name");

	struct mcp_server server = {
		.arena = arena,
		.settings = &settings,
		.grant = { "mcp", choices->net ?: settings.serve.mcp_net,
		           .packages = settings.serve.mcp_packages || choices->packages.count,
		           .any_profile = true /* no tool takes one */ },
		.session = choices->session ?: arena_format(arena, "mcp-%016" PRIx64, random),
		.options = choices,
	};
	if (admit_check_grant(&server.grant, err) < 0 || mcp_loop_run(&server, err) < 0)
		return -1;
	if (server.used)
		release_session(server.session, choices->session);
	return 0;
}

int main(int argc, char **argv)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct arguments arguments = { 0 };
	struct request choices = { 0 };
	struct error err;
	int status = request_scan_rows(&arena, argv + (argc > 1 ? 2 : 1), options, NULL, &choices,
	                               &arguments, &err);

	if (arguments.help)
		return print_help();
	if (status < 0 ||
	    options_expect(&arena, &arguments, 0, 0, "tuckbox mcp [OPTION...]", &err) < 0 ||
	    packages_read_files(&arena, &choices.packages, &err) < 0 ||
	    serve(&arena, &choices, &err) < 0)
		return report_failure(&err, false);
	return 0;
}
