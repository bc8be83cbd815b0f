/* main.c - tuckbox, the light client: it does run and exec itself, and becomes a sibling program
 * for every other command, so that their libraries are never loaded for a run. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/options.h"
#include "base/spawn.h"
#include "cli/launch.h"
#include "contract/report.h"

static const struct subcommand {
	const char *name;
	int (*run)(char *const *argv); /* or NULL, and `program` does it */
	const char *program, *help;
} subcommands[] = {
	{ "run", command_run, NULL, "run code in a language" },
	{ "exec", command_exec, NULL, "run a command in an image" },
	{ "image", NULL, "tuckbox-image",
	  "build, pull, import, export, tag, list and remove images" },
	{ "pkg", NULL, "tuckbox-package", "manage the cached layers of --pkg" },
	{ "session", NULL, "tuckbox-session",
	  "list, compare, restore, fork and remove saved workspaces" },
	{ "status", NULL, "tuckbox-status", "show the sandboxes" },
	{ "cleanup", NULL, "tuckbox-status", "remove sandboxes that have exited" },
	{ "stop", NULL, "tuckbox-status", "save every session and end all background processes" },
	{ "doctor", NULL, "tuckbox-doctor",
	  "try what this host can do, and name the fix for each lack" },
	{ "policy", NULL, "tuckbox-doctor", "check a profile" },
	{ "plan", NULL, "tuckbox-plan", "show where and within which limits a request would run" },
	{ "debug", NULL, "tuckbox-plan", "show the latest runs" },
	{ "serve", NULL, "tuckbox-serve", "serve the HTTP API" },
	{ "mcp", NULL, "tuckbox-mcp", "serve MCP on stdin and stdout" },
	{ "docker", NULL, "tuckbox-docker", "stand in for the docker command" },
	{ "docker-serve", NULL, "tuckbox-docker-serve", "serve Docker's Engine API on a socket" },
};

static void print_help(FILE *out)
{
	fputs("Usage: tuckbox COMMAND [ARG...]\n\n"
	      "Runs untrusted code in a sandbox, with no root and no daemon to set up.\n\n"
	      "Commands:\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++)
		fprintf(out, "  %-14s%s\n", subcommands[i].name, subcommands[i].help);
	fputs("\nExamples:\n"
	      "  tuckbox image build python\n"
	      "  tuckbox run python 'print(6 * 7)'\n"
	      "  tuckbox run --file report.py --copy data.csv --out results --json\n"
	      "  tuckbox exec python -- ls /\n\n"
	      "Each command takes --help. tuckbox --version prints the version; the manual is "
	      "tuckbox(1).\n",
	      out);
}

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

static int become(const struct subcommand *subcommand, char *const *argv, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct strings words = { 0 };

	strings_add(&arena, &words, spawn_sibling(&arena, subcommand->program));
	strings_add(&arena, &words, subcommand->name);
	while (*argv)
		strings_add(&arena, &words, *argv++);
	execv(words.items[0], (char *const *)words.items);
	if (errno != ENOENT)
		return error_errno(err, "start %s", words.items[0]);
	return error_set(err, ERROR_UNSUPPORTED,
	                 "'%s' needs %s, which a minimal build leaves out; install the full build",
	                 subcommand->name, words.items[0]);
}

static const struct subcommand *find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++)
		if (strcmp(subcommands[i].name, name) == 0)
			return &subcommands[i];
	return NULL;
}

static int dispatch(const char *name, char *const *argv)
{
	struct suggestion nearest = { .typed = name };
	const struct subcommand *found = find(name);
	struct error err;

	if (found && found->run)
		return found->run(argv);
	if (found) {
		become(found, argv, &err);
	} else {
		for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++)
			suggest_offer(&nearest, subcommands[i].name);
		options_unknown("command", &nearest, &err);
	}
	return report_failure(&err, strcmp(name, "--json") == 0 || asks_for_json(argv));
}

/* Options may stand before the command's name. Moves the name to the front. */
static void put_name_first(char **words)
{
	for (size_t i = 0; words[0][0] == '-' && words[i] && strcmp(words[i], "--") != 0; i++) {
		char *word = words[i];
		if (find(word)) {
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
		print_help(stderr);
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
		print_help(stdout);
	else
		return dispatch(name, argv + 2);
	return 0;
}
