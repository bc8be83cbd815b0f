/* life.c - stop, restart, kill, pause, unpause, rename, rm, wait, logs and prune, and starting cp.
 */
#include <stdio.h>
#include <string.h>

#include "base/spawn.h"
#include "docker/cli/cli.h"
#include "docker/container/control.h"
#include "docker/container/listing.h"
#include "docker/container/logs.h"
#include "docker/notation.h"

#define CONTAINERS "CONTAINER [CONTAINER...]"
#define SIGNAL_FLAG                                                                                \
	{                                                                                          \
		"signal", 's', FLAG_TEXT, "Signal", "The signal to send", NULL                     \
	}

static const struct flag stop_flags[] = {
	SIGNAL_FLAG,
	{ "timeout", 't', FLAG_OPTIONAL, "Timeout", "Seconds to wait before SIGKILL", NULL },
	{ "time", 0, FLAG_OPTIONAL, "Timeout", "", NULL },
	{ 0 },
};

typedef int container_action(const struct cli *cli, const struct container *container,
                             struct error *err);

/* Echoes each name that it succeeds with. */
static int act_on_each(const struct cli *cli, container_action *act)
{
	int exit_code = 0;

	for (size_t i = 0; i < cli->words.count; i++) {
		AUTO_CONTAINER struct container container = CONTAINER_NONE;
		struct error err;

		if (container_find(cli->store, cli->words.items[i], &container, &err) == 0 &&
		    act(cli, &container, &err) >= 0)
			puts(cli->words.items[i]);
		else if (cli_fail(&err) &&
		         (err.kind != ERROR_NOT_FOUND || !document_true(cli->flags, "Force")))
			exit_code = 1;
	}
	return exit_code;
}

static int stop_one(const struct cli *cli, const struct container *container, struct error *err)
{
	const json_t *timeout = document_get(cli->flags, "Timeout");
	const char *seconds =
		timeout ? arena_format(&cli->store->arena, "%lld", json_integer_value(timeout))
			: "";

	return control_stop(container,
	                    cli->command == &cli_stop ? CONTAINER_STOP : CONTAINER_RESTART,
	                    document_text(cli->flags, "Signal"), seconds, err);
}

static int kill_one(const struct cli *cli, const struct container *container, struct error *err)
{
	return control_kill(container, document_text(cli->flags, "Signal"), err);
}

static int remove_one(const struct cli *cli, const struct container *container, struct error *err)
{
	return control_remove(container, document_true(cli->flags, "Force"), err);
}

static int pause_one(const struct cli *cli, const struct container *container, struct error *err)
{
	return control_pause(container, cli->command == &cli_pause, err);
}

static int do_pause(struct cli *cli)
{
	return act_on_each(cli, pause_one);
}

static int do_rename(struct cli *cli)
{
	AUTO_CONTAINER struct container container = CONTAINER_NONE;
	struct error err;

	if (container_find(cli->store, cli->words.items[0], &container, &err) == 0 &&
	    control_rename(&container, cli->words.items[1], &err) == 0)
		return 0;
	cli_fail(&err);
	return cli_complain("Error: failed to rename container named %s", cli->words.items[0]);
}

static int do_stop(struct cli *cli)
{
	return act_on_each(cli, stop_one);
}

static int do_kill(struct cli *cli)
{
	return act_on_each(cli, kill_one);
}

static int do_rm(struct cli *cli)
{
	return act_on_each(cli, remove_one);
}

static int do_wait(struct cli *cli)
{
	int exit_code = 0;

	for (size_t i = 0; i < cli->words.count; i++) {
		AUTO_LINK struct daemon_link link = LINK_NONE;
		struct error err;
		int code = control_wait(cli->store, cli->words.items[i], UNTIL_NOT_RUNNING, &link,
		                        &err);
		if (link.fd >= 0)
			code = control_exit_code(&link, &err);
		if (code < 0)
			exit_code = cli_fail(&err);
		else
			printf("%d\n", code);
		fflush(stdout);
	}
	return exit_code;
}

static int do_logs(struct cli *cli)
{
	AUTO_CONTAINER struct container container = CONTAINER_NONE;
	const json_t *flags = cli->flags;
	struct streams streams = STREAMS_NONE;
	struct log_query query = { .wanted = { true, true },
		                   .follow = document_true(flags, "Follow"),
		                   .timestamps = document_true(flags, "Timestamps") };
	struct error err;

	streams.output_fds[0] = streams.cancel_fd = STDOUT_FILENO;
	streams.output_fds[1] = STDERR_FILENO;
	if (container_find_recent(cli->store, cli->words.items[0], &container, &err) < 0)
		return cli_fail(&err);
	if (log_query_set(&query, document_text(flags, "Tail"), document_text(flags, "Since"),
	                  document_text(flags, "Until"), &err) < 0)
		return cli_complain("%s", err.text);
	return log_read(&container, &query, &streams, &err) < 0 ? cli_fail(&err) : 0;
}

static bool is_confirmed(void)
{
	char answer[16] = "";

	fputs("WARNING! This will remove all stopped containers.\nAre you sure you want to "
	      "continue? [y/N] ",
	      stdout);
	fflush(stdout);
	return scanf("%*[ ]") != EOF && scanf("%15[^ \r\n]", answer) == 1 &&
	       strcasecmp(answer, "y") == 0;
}

static int do_prune(struct cli *cli)
{
	struct error err;

	if (!document_true(cli->flags, "Force") && !is_confirmed())
		return 0;

	json_auto_t *report = listing_prune(cli->store, document_get(cli->flags, "Filters"), &err);
	const json_t *deleted = document_get(report, "ContainersDeleted");
	if (!report)
		return cli_fail(&err);
	if (json_array_size(deleted)) {
		puts("Deleted Containers:");
		cli_print_lines(stdout, deleted);
		puts("");
	}
	printf("Total reclaimed space: %s\n",
	       size_format((double)document_integer(report, "SpaceReclaimed"), SIZE_DECIMAL).text);
	return 0;
}

static int do_cp(struct cli *cli)
{
	const char *argv[] = { spawn_sibling(&cli->store->arena, COPY_PROGRAM),
		               document_true(cli->flags, "FollowLink") ? "follow" : "keep",
		               cli->words.items[0], cli->words.items[1], NULL };

	execv(argv[0], (char *const *)argv);
	return cli_complain("start %s: %s", argv[0], strerror(errno));
}

const struct cli_command cli_stop = {
	.spellings = "stop,container stop",
	.operands = CONTAINERS,
	.help = "Stop running containers",
	.tables = { stop_flags },
	.run = do_stop,
};

const struct cli_command cli_restart = {
	.spellings = "restart,container restart",
	.operands = CONTAINERS,
	.help = "Stop containers and start them again",
	.tables = { stop_flags },
	.run = do_stop,
};

const struct cli_command cli_kill = {
	.spellings = "kill,container kill",
	.operands = CONTAINERS,
	.help = "Send a signal to containers",
	.tables = { FLAGS(SIGNAL_FLAG) },
	.run = do_kill,
};

const struct cli_command cli_pause = {
	.spellings = "pause,container pause",
	.operands = CONTAINERS,
	.help = "Freeze all processes of containers",
	.run = do_pause,
};

const struct cli_command cli_unpause = {
	.spellings = "unpause,container unpause",
	.operands = CONTAINERS,
	.help = "Let paused containers go on",
	.run = do_pause,
};

const struct cli_command cli_rename = {
	.spellings = "rename,container rename",
	.operands = "CONTAINER NEW_NAME",
	.help = "Give a container another name",
	.run = do_rename,
};

const struct cli_command cli_rm = {
	.spellings = "rm,container rm,container remove",
	.operands = CONTAINERS,
	.help = "Remove containers",
	.tables = { FLAGS(
		{ "force", 'f', FLAG_SWITCH, "Force", "Kill those that are running", NULL },
		{ "volumes", 'v', FLAG_SWITCH, "Volumes", "Always so: anonymous volumes go too",
	          NULL },
		ABSENT_SWITCH("link", 'l')) },
	.run = do_rm,
};

const struct cli_command cli_wait = {
	.spellings = "wait,container wait",
	.operands = CONTAINERS,
	.help = "Wait for containers to stop, and print their exit codes",
	.run = do_wait,
};

const struct cli_command cli_logs = {
	.spellings = "logs,container logs",
	.operands = "CONTAINER",
	.help = "Print a container's output",
	.tables = { FLAGS(
		{ "follow", 'f', FLAG_SWITCH, "Follow", "Go on until it stops", NULL },
		{ "tail", 'n', FLAG_TEXT, "Tail", "Only that many of the last lines", NULL },
		{ "since", 0, FLAG_TEXT, "Since", "From a time, or a span ago such as 42m", NULL },
		{ "until", 0, FLAG_TEXT, "Until", "Up to such a time", NULL },
		{ "timestamps", 't', FLAG_SWITCH, "Timestamps", "Start each line with its time",
	          NULL },
		ABSENT_SWITCH("details", 0)) },
	.run = do_logs,
};

const struct cli_command cli_prune = {
	.spellings = "container prune",
	.operands = "",
	.help = "Remove all stopped containers",
	.tables = { FLAGS({ "force", 'f', FLAG_SWITCH, "Force", "Do not ask first", NULL },
	                  { "filter", 0, FLAG_FILTERS, "Filters",
	                    "until=TIME, label=KEY[=VALUE] or label!=...", NULL }) },
	.run = do_prune,
};

const struct cli_command cli_cp = {
	.spellings = "cp,container cp",
	.operands = "CONTAINER:SRC_PATH DEST_PATH|-\n"
		    "\tdocker cp [OPTIONS] SRC_PATH|- CONTAINER:DEST_PATH",
	.help = "Copy files into or out of a container",
	.tables = { FLAGS(
		{ "follow-link", 'L', FLAG_SWITCH, "FollowLink",
	          "Follow the source if it is a link", NULL },
		{ "archive", 'a', FLAG_SWITCH, "Archive",
	          "Always so: every file is the container user's", NULL },
		{ "quiet", 'q', FLAG_SWITCH, "Quiet", "Always so: no progress is shown", NULL }) },
	.run = do_cp,
};
