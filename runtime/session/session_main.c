/* session_main.c - tuckbox session. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/options.h"
#include "contract/report.h"
#include "engine/monitor_client.h"
#include "session/verbs.h"

static const struct verb {
	const char *name, *operands, *help;
	size_t least, most;
	session_verb *run;
} verbs[] = {
	{ "ls", "", "list the sessions", 0, 0, verb_ls },
	{ "log", "NAME", "list its revisions, the newest first", 1, 1, verb_log },
	{ "diff", "NAME [FROM [TO]]", "list the files that differ; by default, the last change", 1,
	  3, verb_diff },
	{ "restore", "NAME REV", "make an earlier revision the newest", 2, 2, verb_restore },
	{ "fork", "NAME NEW", "start NEW from its newest revision, copying no data", 2, 2,
	  verb_fork },
	{ "export", "NAME FILE", "write its files as a tar archive; - is stdout", 2, 2,
	  verb_export },
	{ "import", "NAME FILE", "make a tar archive its newest revision; - is stdin", 2, 2,
	  verb_import },
	{ "close", "NAME", "save it, and end its live sandbox", 1, 1, verb_close },
	{ "rm", "NAME", "delete it, with its history", 1, 1, verb_rm },
};

static int print_help(void)
{
	puts("Usage: tuckbox session COMMAND [--json]\n\n"
	     "A session is a /workspace that lasts across calls: see --session in `tuckbox run "
	     "--help`.\n\n"
	     "Commands:");
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		printf("  %s %-*s  %s\n", verbs[i].name, 20 - (int)strlen(verbs[i].name),
		       verbs[i].operands, verbs[i].help);
	puts("\nExamples:\n"
	     "  tuckbox run bash 'date >> log' --session notes\n"
	     "  tuckbox session diff notes\n"
	     "  tuckbox session restore notes 1\n"
	     "  tar -cf - -C project . | tuckbox session import project -\n\n"
	     "See tuckbox-session(1).");
	return 0;
}

static const struct verb *find_verb(const char *name, struct error *err)
{
	struct suggestion suggestion = { .typed = name };

	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		if (strcmp(verbs[i].name, name) == 0)
			return &verbs[i];
		suggest_offer(&suggestion, verbs[i].name);
	}
	options_unknown("session command", &suggestion, err);
	return NULL;
}

static int run_verb(struct arena *arena, struct arguments *arguments, struct error *err)
{
	struct settings settings;

	if (!arguments->words.count)
		return error_set(err, ERROR_INVALID,
		                 "name a command; see `tuckbox session --help`");

	const struct verb *verb = find_verb(arguments->words.items[0], err);
	if (!verb ||
	    options_expect(arena, arguments, 1 + verb->least, 1 + verb->most,
	                   arena_format(arena, "tuckbox session %s %s", verb->name, verb->operands),
	                   err) < 0)
		return -1;

	const struct invocation invocation = { &settings, arguments->words.items + 1,
		                               arguments->json };
	const char *name = invocation.words[0];
	if ((name && session_check_name(name, err) < 0) || settings_load(arena, &settings, err) < 0)
		return -1;
	if (verb->run(&invocation, err) < 0)
		return name ? session_blame(name, err) : -1;
	return fflush(stdout) != 0 && errno != EPIPE ? error_errno(err, "write to stdout") : 0;
}

static int run_doctor(struct arena *arena, struct error *err)
{
	struct settings settings;

	if (settings_load(arena, &settings, err) < 0)
		return -1;
	return verb_doctor(&(struct invocation){ .settings = &settings }, err);
}

int main(int argc, char **argv)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct arguments arguments = { 0 };
	struct error err;

	/* A store that hangs up must give an error. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (argc == 2 && strcmp(argv[1], "doctor") == 0)
		return run_doctor(&arena, &err) < 0 ? report_failure(&err, false) : 0;

	int status = options_scan(&arena, argv + (argc > 1 ? 2 : 1), NULL, 0, &arguments, &err);
	if (arguments.help)
		return print_help();
	if (status < 0 || run_verb(&arena, &arguments, &err) < 0)
		return report_failure(&err, arguments.json);
	return 0;
}
