/* main.c - tuckbox serve. */
#include <stdio.h>

#include "base/json.h"
#include "contract/report.h"
#include "http/private.h"
#include "http/server.h"

struct choices {
	const char *address;
	bool is_private;
};

static const struct option_row options[] = {
	{ "listen", "ADDRESS", "HOST:PORT or unix:PATH (127.0.0.1:8020)", OPTION_TEXT,
	  offsetof(struct choices, address), 0 },
	{ "private", NULL, "serve only the program that starts it, until the end of stdin",
	  OPTION_SWITCH, offsetof(struct choices, is_private), 0 },
	{ 0 },
};

static int print_help(void)
{
	puts("Usage: tuckbox serve [--listen ADDRESS | --private]\n\n"
	     "Serves the HTTP API until SIGTERM. GET /openapi.json describes it.\n\nOptions:");
	options_print(options);
	puts("\nExamples:\n"
	     "  tuckbox serve &\n"
	     "  curl 127.0.0.1:8020/api/v1/run --json '{\"language\": \"python\", \"code\": "
	     "\"print(1)\"}'\n"
	     "  curl 127.0.0.1:8020/api/v1/sandbox/exec --json '{\"command\": \"echo sandbox "
	     "ok\"}'");
	return 0;
}

static int announce(const struct listener *listener, const char *session_prefix, bool as_json,
                    struct error *err)
{
	AUTO_BUFFER struct buffer json = { 0 };

	if (!as_json) {
		report_line("listening on %s", listener->url);
		return 0;
	}
	emit_open(&json, NULL, '{');
	emit_text(&json, "url", listener->url);
	if (session_prefix)
		emit_text(&json, "sessionPrefix", session_prefix);
	emit_close(&json, '}');
	return report_json(&json, err);
}

static int serve(struct arena *arena, const struct choices *choices, bool as_json,
                 struct error *err)
{
	static struct server server;
	struct private_names names = { .address = choices->address };

	if (choices->is_private && choices->address)
		return error_set(err, ERROR_INVALID,
		                 "--private chooses its own socket; leave out --listen");
	if (choices->is_private)
		names = private_choose_names(arena);
	server.is_private = choices->is_private;
	if (server_open(arena, names.address, &server, err) < 0 ||
	    announce(&server.listener, names.session_prefix, as_json, err) < 0 ||
	    server_run(&server, err) < 0)
		return -1;
	if (choices->is_private)
		private_remove_sessions(names.session_prefix);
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
	    options_expect(&arena, &arguments, 0, 0, "tuckbox serve [OPTION...]", &err) < 0 ||
	    serve(&arena, &choices, arguments.json, &err) < 0)
		return report_failure(&err, arguments.json);
	return 0;
}
