/* session_main.c - tuckbox session. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "contract/report.h"
#include "contract/subcommand.h"
#include "engine/monitor_client.h"
#include "session/verbs.h"

static const struct option_row tree_options[] = {
	{ "recursive", NULL, "take in all that lies below a directory", OPTION_SWITCH,
	  offsetof(struct invocation, recursive), 'r' },
	{ 0 },
};

static const struct verb {
	struct subcommand subcommand;
	session_verb *run;
} verbs[] = {
	{ { "ls", .help = "list the sessions" }, verb_ls },
	{ { "open", "NAME", "keep it live, and remember these options for its calls", 1, 1,
	    .example = "work --image python --memory 2G", .options = open_options },
	  verb_open },
	{ { "ps", "NAME", "list its detached processes and interpreters", 1, 1, .example = "work" },
	  verb_ps },
	{ { "logs", "NAME ID", "print what a process has written", 2, 2, .example = "work 1 -f",
	    .options = logs_options },
	  verb_logs },
	{ { "wait", "NAME ID", "wait for a process, and exit with its code", 2, 2,
	    .example = "work 1", .options = wait_options },
	  verb_wait },
	{ { "kill", "NAME ID [SIGNAL]", "signal a process and its group; TERM by default", 2, 3,
	    .example = "work 1 INT" },
	  verb_kill },
	{ { "send", "NAME ID [LINE]", "write a line, or else all of stdin, to a process", 2, 3,
	    .example = "work 1 yes", .options = send_options },
	  verb_send },
	{ { "log", "NAME", "list its revisions, the newest first", 1, 1, .example = "notes" },
	  verb_log },
	{ { "diff", "NAME [FROM [TO]]", "list the files that differ; by default, the last change",
	    1, 3, .example = "notes 1 3" },
	  verb_diff },
	{ { "restore", "NAME REV", "make an earlier revision the newest", 2, 2,
	    .example = "notes 1" },
	  verb_restore },
	{ { "fork", "NAME NEW", "start NEW from its newest revision, copying no data", 2, 2,
	    .example = "notes trial" },
	  verb_fork },
	{ { "export", "NAME FILE", "write its files as a tar archive; - is stdout", 2, 2,
	    .example = "notes notes.tar" },
	  verb_export },
	{ { "import", "NAME FILE", "make a tar archive its newest revision; - is stdin", 2, 2,
	    .example = "notes notes.tar" },
	  verb_import },
	{ { "put", "NAME HOST [PATH]", "copy a file into its workspace; - is stdin", 2, 3,
	    .example = "notes data.csv" },
	  verb_put },
	{ { "get", "NAME PATH [HOST]", "copy a file out of its workspace; - is stdout", 2, 3,
	    .example = "notes plot.png" },
	  verb_get },
	{ { "files", "NAME [PATH]", "list a directory of its workspace", 1, 2, .example = "notes",
	    .options = tree_options },
	  verb_files },
	{ { "delete", "NAME PATH...", "delete files from its workspace", 2, ANY_OPERANDS,
	    .example = "notes old.csv", .options = tree_options },
	  verb_delete },
	{ { "ports", "NAME [PORT...]",
	    "list its published ports, or publish more, as --publish does", 1, ANY_OPERANDS,
	    .example = "notes 8000" },
	  verb_ports },
	{ { "close", "NAME", "save it, and end its live sandbox", 1, 1, .example = "notes" },
	  verb_close },
	{ { "rm", "NAME", "delete it, with its history", 1, 1, .example = "notes" }, verb_rm },
};

static const struct subcommands commands = {
	.parent = "tuckbox session",
	.about = "A session is a /workspace that lasts across the runs that name it in --session.",
	.examples = "  tuckbox run bash 'date >> log' --session notes\n"
		    "  tuckbox session diff notes\n"
		    "  tar -cf - -C project . | tuckbox session import project -\n",
	.manual = "tuckbox-session(1)",
	SUBCOMMAND_ROWS(verbs),
};

static int run_verb(struct arena *arena, const struct verb *verb, const struct arguments *arguments,
                    struct invocation invocation, struct error *err)
{
	struct settings settings;
	const char *name = arguments->words.items[0];

	invocation.settings = &settings;
	invocation.words = arguments->words.items;
	invocation.json = arguments->json;
	if ((name && session_check_name(name, err) < 0) || settings_load(arena, &settings, err) < 0)
		return -1;

	int exit_code = verb->run(&invocation, err);
	if (exit_code < 0)
		return name ? session_blame(name, err) : -1;
	return fflush(stdout) != 0 && errno != EPIPE ? error_errno(err, "write to stdout")
	                                             : exit_code;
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
	struct invocation options = { 0 };
	struct arguments arguments;
	struct error err;
	int exit_code;

	/* A store that hangs up must give an error. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (argc == 2 && strcmp(argv[1], "doctor") == 0)
		return run_doctor(&arena, &err) < 0 ? report_failure(&err, false) : 0;

	open_options_fill();

	const struct verb *verb = subcommand_parse(&arena, &commands, argv + (argc > 1 ? 2 : 1),
	                                           &options, &arguments, &exit_code);
	if (verb && (exit_code = run_verb(&arena, verb, &arguments, options, &err)) < 0)
		return report_failure(&err, arguments.json);
	return exit_code;
}
