/* build.c - the command lines of `docker build` and `docker builder prune`. */
#include "docker/build/build.h"

#include <stdio.h>
#include <string.h>

#include "base/spawn.h"
#include "docker/cli/cli.h"
#include "docker/notation.h"
#include "image/step_cache.h"

#define ACCEPTED(name, letter, kind)                                                               \
	{                                                                                          \
		name, letter, kind, "Unused." name, "", NULL                                       \
	}

static int do_build(struct cli *cli)
{
	const char *program = spawn_sibling(&cli->store->arena, BUILD_PROGRAM);
	AUTO_BUFFER struct buffer flags = { 0 };

	document_set(cli->flags, "Context", document_string(cli->words.items[0]));
	document_dump(&flags, cli->flags, 0);
	execl(program, program, flags.data, NULL);
	return cli_complain("start %s: %s", program, strerror(errno));
}

static int do_builder_prune(struct cli *cli)
{
	uint64_t bytes = step_cache_trim(&cli->store->settings.paths, 0);

	printf("Total reclaimed space: %s\n", size_format((double)bytes, SIZE_DECIMAL).text);
	return 0;
}

const struct cli_command cli_build = {
	.spellings = "build,image build,builder build",
	.operands = "PATH|-",
	.help = "Build an image from a Dockerfile",
	.tables = { FLAGS(
		{ "tag", 't', FLAG_TEXTS, "Tags", "A name for the image; may be repeated", NULL },
		{ "file", 'f', FLAG_TEXT, "File", "The Dockerfile, or - for stdin", NULL },
		{ "quiet", 'q', FLAG_SWITCH, "Quiet", "Print only the image's id", NULL },
		{ "build-arg", 0, FLAG_TEXTS, "Arguments", "NAME[=VALUE] for an ARG", NULL },
		{ "label", 0, FLAG_PAIRS, "Labels", "KEY=VALUE for the image", NULL },
		{ "target", 0, FLAG_TEXT, "Target", "The stage to build", NULL },
		{ "network", 0, FLAG_TEXT, "Network", "For RUN: default, none or host", NULL },
		{ "platform", 0, FLAG_TEXT, "Platform", "It must be this machine's", NULL },
		{ "pull", 0, FLAG_SWITCH, "Pull", "Pull the base images again", NULL },
		{ "no-cache", 0, FLAG_SWITCH, "NoCache", "Carry out every step anew", NULL },
		{ "iidfile", 0, FLAG_TEXT, "IdFile", "Write the image's id to this file", NULL },
		ACCEPTED("rm", 0, FLAG_SWITCH), ACCEPTED("force-rm", 0, FLAG_SWITCH),
		ACCEPTED("load", 0, FLAG_SWITCH), ACCEPTED("progress", 0, FLAG_TEXT),
		ABSENT("add-host"), ABSENT("build-context"), ABSENT("cache-from"),
		ABSENT("cache-to"), ABSENT("memory"), ABSENT("output"), ABSENT("secret"),
		ABSENT("shm-size"), ABSENT("ssh"), ABSENT("ulimit"), ABSENT_SWITCH("push", 0)) },
	.run = do_build,
};

const struct cli_command cli_builder_prune = {
	.spellings = "builder prune",
	.operands = "",
	.help = "Empty the cache of build steps",
	.tables = { FLAGS(ACCEPTED("all", 'a', FLAG_SWITCH), ACCEPTED("force", 'f', FLAG_SWITCH),
	                  ABSENT("filter"), ABSENT("keep-storage")) },
	.run = do_builder_prune,
};
