/* main.c - the command line of `tuckbox image`. */
#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "contract/report.h"
#include "contract/subcommand.h"
#include "image/commands.h"
#include "image/scratch.h"

#define LETTER_ROW(letter, name, value, help, kind, field)                                         \
	{                                                                                          \
		name, value, help, kind, offsetof(struct invocation, field), letter                \
	}
#define ROW(name, value, help, kind, field) LETTER_ROW(0, name, value, help, kind, field)
#define ARCH ROW("arch", "ARCH", "for another machine, such as arm64 or armhf", OPTION_TEXT, arch)
#define NAME ROW("name", "NAME", "what to call the image", OPTION_TEXT, name)
#define MAX_SIZE ROW("max-size", "SIZE", "how much an archive may unpack to", OPTION_TEXT, max_size)
#define FROM_HOST                                                                                  \
	ROW("from-host", NULL, "pack this machine's interpreter; download nothing", OPTION_SWITCH, \
	    from_host)
#define SLIM ROW("slim", NULL, "leave out installers and system tools", OPTION_SWITCH, job.slim)
#define NO_LAYERS                                                                                  \
	ROW("no-layers", NULL, "leave out the packages that --pkg installed", OPTION_SWITCH,       \
	    no_layers)
#define TAG ROW("tag", "NAME", "a name for the image; may be repeated", OPTION_LIST, tags)
#define TO_FD ROW("to-fd", "N", "write to this descriptor and not to stdout", OPTION_TEXT, to_fd)

static const struct option_row build_options[] = {
	ARCH,
	NAME,
	FROM_HOST,
	SLIM,
	LETTER_ROW('t', "tag", "NAME", "a name for the Dockerfile's image; may be repeated",
	           OPTION_LIST, dockerfile.tags),
	LETTER_ROW('f', "file", "FILE", "the Dockerfile, if it is not DIR/Dockerfile", OPTION_TEXT,
	           dockerfile.file),
	LETTER_ROW('q', "quiet", NULL, "print only the id of the Dockerfile's image", OPTION_SWITCH,
	           dockerfile.quiet),
	ROW("build-arg", "NAME=VALUE", "for an ARG of the Dockerfile; may be repeated", OPTION_LIST,
	    dockerfile.arguments),
	ROW("target", "STAGE", "the Dockerfile's stage to build", OPTION_TEXT, dockerfile.target),
	ROW("network", "MODE", "for RUN: default, none or host", OPTION_TEXT, dockerfile.network),
	ROW("pull", NULL, "pull the Dockerfile's base images again", OPTION_SWITCH,
	    dockerfile.pull),
	ROW("no-cache", NULL, "carry out each of its steps anew", OPTION_SWITCH,
	    dockerfile.no_cache),
	{ 0 },
};
static const struct option_row pull_options[] = { ARCH, NAME, MAX_SIZE, { 0 } };
static const struct option_row import_options[] = {
	ARCH,
	MAX_SIZE,
	ROW("untagged", NULL, "take saved images that have no name, too", OPTION_SWITCH,
	    job.takes_untagged),
	{ 0 },
};
static const struct option_row derive_options[] = { TAG, MAX_SIZE, { 0 } };
static const struct option_row archive_options[] = { TO_FD, { 0 } };
static const struct option_row export_options[] = { NO_LAYERS, { 0 } };

static const struct command_row {
	struct subcommand subcommand;
	image_command *run;
	bool needs_scratch;
} rows[] = {
	{ { "build", "RECIPE...|DIR", "make images from Debian's packages, or by a Dockerfile", 1,
	    ANY_OPERANDS, "python node", .options = build_options },
	  command_build,
	  .needs_scratch = true },
	{ { "pull", "REF", "fetch an image from a registry", 1, 1, "python:3.11-slim",
	    .options = pull_options },
	  command_pull,
	  .needs_scratch = true },
	{ { "import", "FILE [NAME]", "take in a squashfs, a tar, an OCI layout or a directory", 1,
	    2, "python.sqsh python", import_options, .alias = "load" },
	  command_import,
	  .needs_scratch = true },
	{ { "derive", "BASE DESCRIPTION [LAYER...]", "make an image of another and changes to it",
	    2, ANY_OPERANDS, "--tag mine bash description changes.tar", .options = derive_options },
	  command_derive,
	  .needs_scratch = true },
	{ { "archive", "NAME...", "write images for Docker and skopeo", 1, ANY_OPERANDS,
	    "python >python.tar", .options = archive_options },
	  command_archive,
	  .needs_scratch = true },
	{ { "export", "NAME FILE", "write an image and its packages as one file", 2, 2,
	    "python python.sqsh", export_options, .alias = "save" },
	  .run = command_export },
	{ { "tag", "NAME NEW", "give an image one more name", 2, 2,
	    .example = "python:3.11-slim python" },
	  .run = command_tag },
	{ { "ls", .help = "list the images", .example = "--json", .alias = "list" },
	  .run = command_ls },
	{ { "rm", "NAME...", "remove names; an image goes with its last one", 1, ANY_OPERANDS,
	    "ruby go", .alias = "remove" },
	  .run = command_rm },
	{ { "verify", "NAME...", "compare stored images with their digests", 1, ANY_OPERANDS,
	    .example = "python" },
	  .run = command_verify },
	{ { "prune", .help = "delete replaced images, cached package lists and build steps" },
	  .run = command_prune },
};

static const struct subcommands commands = {
	.parent = "tuckbox image",
	.about = "An image is the read-only root file system of a sandbox.",
	.examples = "  tuckbox image build python\n"
		    "  tuckbox image pull alpine:latest\n"
		    "  tuckbox image build --arch arm64 python\n"
		    "  tuckbox image export python:arm64 board.sqsh\n",
	.manual = "tuckbox-image(1)",
	SUBCOMMAND_ROWS(rows),
};

struct task {
	const struct command_row *row;
	struct invocation call;
};

static int interpret(struct invocation *call, struct error *err)
{
	struct job *job = &call->job;

	job->arch = call->arch ? architecture_find(call->arch, err) : architecture_native();
	if (!job->arch)
		return -1;
	if (call->max_size && units_parse(UNIT_BYTES, call->max_size, &job->max_bytes, err) < 0)
		return error_wrap(err, "--max-size");
	if (call->max_size && !job->max_bytes)
		return error_set(err, ERROR_INVALID, "--max-size must be more than 0");
	return 0;
}

static int perform(void *context, const char *scratch_dir)
{
	struct task *task = context;
	struct error err;

	task->call.job.dir = scratch_dir;
	return task->row->run(&task->call, &err) < 0 ? report_failure(&err, task->call.json) : 0;
}

/* Returns an exit code, or fails. */
static int start(struct task *task, struct error *err)
{
	struct paths paths;

	if (interpret(&task->call, err) < 0 || paths_find(task->call.job.arena, &paths, err) < 0)
		return -1;
	task->call.job.paths = &paths;
	return task->row->needs_scratch ? scratch_run(&paths, perform, task, err)
	                                : perform(task, NULL);
}

int main(int argc, char **argv)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct task task = { .call.job.arena = &arena };
	struct arguments arguments;
	struct error err;
	int exit_code;

	char *const *rest = argv + (argc > 1 && strcmp(argv[1], "image") == 0 ? 2 : argc > 0);
	task.row = subcommand_parse(&arena, &commands, rest, &task.call, &arguments, &exit_code);
	if (!task.row)
		return exit_code;
	task.call.words = arguments.words;
	task.call.json = arguments.json;
	exit_code = start(&task, &err);
	return exit_code < 0 ? report_failure(&err, arguments.json) : exit_code;
}
