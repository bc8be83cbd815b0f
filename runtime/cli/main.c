/* main.c - tuckbox, the light client: it does run and exec itself, and executes a sibling program
 * for every other command, so that their libraries are never loaded for a run. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/spawn.h"
#include "cli/launch.h"
#include "contract/report.h"
#include "contract/subcommand.h"

static const struct command_row {
	struct subcommand subcommand;
	const char *program; /* that does it, or NULL */
	int (*run)(char *const *argv);
} rows[] = {
	{ { "run", .help = "run code in a language" }, .run = command_run },
	{ { "exec", .help = "run a command in an image" }, .run = command_exec },
	{ { "eval", .help = "run code in an interpreter that keeps its variables" },
	  .run = command_eval },
	{ { "here", .help = "run a command in this project, with the host's own tools" },
	  .program = "tuckbox-here" },
	{ { "changes", .help = "list, compare, apply or discard what `here` has changed" },
	  .program = "tuckbox-here" },
	{ { "batch", .help = "run one program for many inputs, and judge its outputs" },
	  .program = "tuckbox-batch" },
	{ { "image", .help = "build, pull, import, export, tag, list and remove images" },
	  .program = "tuckbox-image" },
	{ { "pkg", .help = "manage the cached layers of --pkg" }, .program = "tuckbox-package" },
	{ { "session", .help = "open live sessions; manage their processes, files and history" },
	  .program = "tuckbox-session" },
	{ { "status", .help = "show the sandboxes" }, .program = "tuckbox-status" },
	{ { "cleanup", .help = "remove sandboxes that have exited" }, .program = "tuckbox-status" },
	{ { "stop", .help = "save every session and end all background processes" },
	  .program = "tuckbox-status" },
	{ { "doctor", .help = "try what this host can do, and name the fix for each lack" },
	  .program = "tuckbox-doctor" },
	{ { "policy", .help = "check a profile" }, .program = "tuckbox-doctor" },
	{ { "plan", .help = "show where and within which limits a request would run" },
	  .program = "tuckbox-plan" },
	{ { "debug", .help = "show the latest runs" }, .program = "tuckbox-plan" },
	{ { "serve", .help = "serve the HTTP API" }, .program = "tuckbox-serve" },
	{ { "mcp", .help = "serve MCP on stdin and stdout" }, .program = "tuckbox-mcp" },
	{ { "docker", .help = "stand in for the docker command" }, .program = "tuckbox-docker" },
	{ { "docker-serve", .help = "serve Docker's Engine API on a socket" },
	  .program = "tuckbox-docker-serve" },
};

static const struct subcommands commands = {
	.parent = "tuckbox",
	.about = "Runs untrusted code in a sandbox, with no root and no daemon to set up.",
	.examples = "  tuckbox image build python\n"
		    "  tuckbox run python 'print(6 * 7)'\n"
		    "  tuckbox run --file report.py --copy data.csv --out results --json\n"
		    "  tuckbox exec python -- ls /\n"
		    "  tuckbox --version\n",
	.manual = "tuckbox(1)",
	SUBCOMMAND_ROWS(rows),
};

/* Otherwise the first file that is opened would be taken for stdin or stdout. */
static void open_standard_streams(void)
{
	struct pollfd streams[] = { { .fd = 0 }, { .fd = 1 }, { .fd = 2 } };

	poll(streams, ARRAY_SIZE(streams), 0);
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
		if (streams[i].revents == POLLNVAL && open("/dev/null", O_RDWR) < 0)
			abort();
}

static bool asks_for_json(char *const *argv)
{
	for (; *argv && strcmp(*argv, "--") != 0; argv++)
		if (strcmp(*argv, "--json") == 0)
			return true;
	return false;
}

static int exec_program(const struct command_row *row, char *const *argv, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct strings words = { 0 };

	strings_add(&arena, &words, spawn_sibling(&arena, row->program));
	strings_add(&arena, &words, row->subcommand.name);
	while (*argv)
		strings_add(&arena, &words, *argv++);
	execv(words.items[0], (char *const *)words.items);
	if (errno != ENOENT)
		return error_errno(err, "start %s", words.items[0]);
	return error_set(err, ERROR_UNSUPPORTED,
	                 "'%s' needs %s, which a minimal build leaves out; install the full build",
	                 row->subcommand.name, words.items[0]);
}

static int dispatch(const char *name, char *const *argv)
{
	struct error err;
	const struct command_row *row = subcommand_find(&commands, name, &err);

	if (row && row->run)
		return row->run(argv);
	if (row)
		exec_program(row, argv, &err);
	return report_failure(&err, strcmp(name, "--json") == 0 || asks_for_json(argv));
}

/* Options may stand before the command's name. Moves the name to the front. */
static void put_name_first(char **words)
{
	for (size_t i = 0; words[0][0] == '-' && words[i] && strcmp(words[i], "--") != 0; i++) {
		char *word = words[i];
		if (subcommand_find(&commands, word, &(struct error){ 0 })) {
			memmove(words + 1, words, i * sizeof(*words));
			words[0] = word;
		}
	}
}

int main(int argc, char **argv)
{
	open_standard_streams();
	signal(SIGCHLD, SIG_DFL); /* if the caller ignores it, no helper could be waited for */
	umask(umask(0) & 077);    /* or tuckbox could not enter the directories that it makes */
	if (argc > 0 && strcmp(basename(argv[0]), "docker") == 0)
		return dispatch("docker", argv + 1);
	if (argc < 2 || !argv[1]) {
		subcommand_print_overview(&commands, stderr);
		return 125;
	}
	put_name_first(argv + 1);
	const char *name = argv[1];

	if (strcmp(name, "--version") == 0 || strcmp(name, "version") == 0)
		puts("tuckbox " TUCKBOX_VERSION);
	else if (strcmp(name, "help") == 0 && argv[2])
		return dispatch(argv[2], (char *[]){ "--help", NULL });
	else if (strcmp(name, "help") == 0 || strcmp(name, "--help") == 0 ||
	         strcmp(name, "-h") == 0)
		subcommand_print_overview(&commands, stdout);
	else
		return dispatch(name, argv + 2);
	return 0;
}
