/* main.c - tuckbox mcp. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

#include "api/sibling.h"
#include "contract/report.h"
#include "mcp/loop.h"

struct choices {
	const char *session, *net;
};

static const struct option_row options[] = {
	{ "session", "NAME", "work in this session, and keep it afterwards", OPTION_TEXT,
	  offsetof(struct choices, session), 0 },
	{ "net", "MODE", "none (the default), allow:HOST,... or outbound", OPTION_TEXT,
	  offsetof(struct choices, net), 0 },
	{ 0 },
};

static int print_help(void)
{
	puts("Usage: tuckbox mcp [--session NAME] [--net MODE]\n\n"
	     "Serves the Model Context Protocol on stdin and stdout, with the tools run_code,\n"
	     "run_command, read_file, write_file and list_files.\n\nOptions:");
	options_print(options);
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

static int serve(struct arena *arena, const struct choices *choices, struct error *err)
{
	struct settings settings;
	uint64_t random = 0;

	if (settings_load(arena, &settings, err) < 0)
		return -1;
	if (getrandom(&random, sizeof(random), 0) < 0)
		return error_errno(err, "choose a session's name");

	struct mcp_server server = {
		.settings = &settings,
		.grant = { "mcp", choices->net ?: settings.serve.mcp_net,
		           .packages = settings.serve.mcp_packages },
		.session = choices->session ?: arena_format(arena, "mcp-%016" PRIx64, random),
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
	struct choices choices = { 0 };
	struct error err;
	int status = options_scan(&arena, argv + (argc > 1 ? 2 : 1),
	                          &(struct option_group){ options, &choices }, 1, &arguments, &err);

	if (arguments.help)
		return print_help();
	if (status < 0 ||
	    options_expect(&arena, &arguments, 0, 0, "tuckbox mcp [OPTION...]", &err) < 0 ||
	    serve(&arena, &choices, &err) < 0)
		return report_failure(&err, false);
	return 0;
}
