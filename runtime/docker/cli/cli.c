/* cli.c - finding the command that was typed, scanning its flags, and printing help. */
#include "docker/cli/cli.h"

#include <stdio.h>
#include <string.h>

#include "docker/container/fields.h"
#include "docker/container/system.h"

/* Docker has these. Anything else that is not in `commands` is a typing mistake. */
#define ABSENT_COMMANDS                                                                            \
	"bake buildx checkpoint compose config context df events history import "                  \
	"login logout manifest network node plugin prune push search secret service stack swarm "  \
	"trust update"
#define GROUPS "builder container image system volume"

static const struct cli_command *const commands[] = {
	&cli_run,
	&cli_create,
	&cli_start,
	&cli_attach,
	&cli_exec,
	&cli_cp,
	&cli_logs,
	&cli_wait,
	&cli_stop,
	&cli_restart,
	&cli_kill,
	&cli_pause,
	&cli_unpause,
	&cli_rename,
	&cli_rm,
	&cli_prune,
	&cli_ps,
	&cli_stats,
	&cli_top,
	&cli_port,
	&cli_diff,
	&cli_export,
	&cli_commit,
	&cli_inspect,
	&cli_inspect_container,
	&cli_inspect_image,
	&cli_images,
	&cli_build,
	&cli_builder_prune,
	&cli_pull,
	&cli_load,
	&cli_save,
	&cli_tag,
	&cli_rmi,
	&cli_volume_create,
	&cli_volume_list,
	&cli_inspect_volume,
	&cli_volume_remove,
	&cli_version,
	&cli_info,
};

static int print_overview(void)
{
	puts("Usage:  docker COMMAND\n\n"
	     "tuckbox, standing in for Docker. It needs no daemon and no root.\n\nCommands:");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %-20.*s%s\n", (int)strcspn(commands[i]->spellings, ","),
		       commands[i]->spellings, commands[i]->help);
	puts("\nExamples:\n"
	     "  tuckbox docker run --rm --network none python python3 -c 'print(6 * 7)'\n"
	     "  tuckbox docker run -d --name work -v \"$PWD:/src\" bash sleep infinity\n"
	     "  tuckbox docker exec -w /src work ls\n\n"
	     "Each command takes --help. The manual is tuckbox-docker(1).");
	return 0;
}

static const char *usage_of(struct arena *arena, const struct cli *cli)
{
	return arena_format(arena, "Usage:  docker %s%s%s%s", cli->spelling,
	                    cli->command->tables[0] ? " [OPTIONS]" : "",
	                    *cli->command->operands ? " " : "", cli->command->operands);
}

static int print_help(struct arena *arena, const struct cli *cli)
{
	printf("%s\n\n%s\n", usage_of(arena, cli), cli->command->help);
	if (cli->command->tables[0])
		puts("\nOptions:");
	flags_print(cli->command->tables);
	return 0;
}

static int refuse(const char *what, int exit_code)
{
	struct error err;

	fields_refuse(&err, "%.100s", what);
	cli_complain("docker: %s", err.text);
	return exit_code;
}

static const struct cli_command *find_command(struct arena *arena, const char *spelling)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (strstr(arena_format(arena, ",%s,", commands[i]->spellings),
		           arena_format(arena, ",%s,", spelling)))
			return strchr(spelling, ',') ? NULL : commands[i];
	return NULL;
}

static int check_operands(struct arena *arena, const struct cli *cli)
{
	const char *usage = cli->command->operands, *rule;
	struct strings words = { 0 };
	size_t min = 0;

	strings_split(arena, &words, arena_copy(arena, usage, strcspn(usage, "\n")), " ");
	while (min < words.count && *words.items[min] != '[')
		min++;

	size_t max = strstr(usage, "...") ? SIZE_MAX : words.count;
	if (cli->words.count >= min && cli->words.count <= max)
		return -1;
	if (!max)
		rule = "accepts no arguments";
	else if (!min)
		rule = "requires at most 1 argument";
	else if (max != SIZE_MAX && max > min)
		rule = arena_format(arena, "requires at least %zu and at most %zu arguments", min,
		                    max);
	else
		rule = arena_format(arena, "requires %s%zu argument%s",
		                    max == SIZE_MAX ? "at least " : "", min, min == 1 ? "" : "s");
	return cli_complain(
		"docker: 'docker %s' %s\n\n%s\n\n%s 'docker %s --help' for more information",
		cli->spelling, rule, usage_of(arena, cli), max == SIZE_MAX ? "See" : "Run",
		cli->spelling);
}

static int scan(struct arena *arena, char *const *argv, struct cli *cli)
{
	struct error err;

	if (flags_scan(arena, cli->command->tables, argv, !cli->command->takes_command, cli->flags,
	               &cli->words, &err) < 0) {
		cli_complain("%s\n\n%s\n\nRun 'docker %s --help' for more information", err.text,
		             usage_of(arena, cli), cli->spelling);
		return 125;
	}

	const char *name;
	json_t *value;
	json_object_foreach (json_object_get(cli->flags, "Absent"), name, value)
		if (!document_is_zero(value))
			return refuse(arena_format(arena, "--%s", name), 125);
	json_object_del(cli->flags, "Absent");
	return document_true(cli->flags, "Help") ? print_help(arena, cli)
	                                         : check_operands(arena, cli);
}

int cli_parse(struct arena *arena, char *const *argv, struct cli *cli)
{
	bool wants_help = *argv && strcmp(*argv, "help") == 0;

	argv += wants_help;
	if (*argv && words_have("--version -v", *argv))
		return puts("Docker version " DOCKER_VERSION ", build " DOCKER_BUILD) < 0;

	const char *group = *argv && words_have(GROUPS, *argv) ? *argv++ : NULL;
	if (!*argv || words_have("--help -h", *argv))
		return print_overview();
	if (**argv == '-')
		return refuse(arena_format(arena, "the global flag %s", *argv), 125);

	cli->spelling = group ? arena_format(arena, "%s %s", group, *argv) : *argv;
	cli->command = find_command(arena, cli->spelling);
	if (cli->command)
		return wants_help ? print_help(arena, cli) : scan(arena, argv + 1, cli);
	if (words_have(ABSENT_COMMANDS, *argv))
		return refuse(arena_format(arena, "'docker %s'", cli->spelling), 1);
	return cli_complain(
		"docker: unknown command: docker %s\n\nRun 'docker --help' for more information",
		cli->spelling);
}
