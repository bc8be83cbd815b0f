/* archives.c - commit, save and export: a container as an image, and either as a tar. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/spawn.h"
#include "docker/cli/cli.h"
#include "docker/container/commit.h"
#include "docker/container/images.h"

#define OUTPUT_FLAG                                                                                \
	{                                                                                          \
		"output", 'o', FLAG_TEXT, "Output", "Write to this file and not to stdout", NULL   \
	}

/* Returns the exit code, having printed any complaint. */
typedef int archive_source(const struct cli *cli, int fd);

static int write_in_place(const struct cli *cli, archive_source *source, const char *path)
{
	AUTO_CLOSE int fd =
		*path ? open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC) : dup(STDOUT_FILENO);

	if (fd < 0)
		return cli_complain("open %s: %s", path, strerror(errno));
	if (isatty(fd))
		return cli_complain(
			"cowardly refusing to save to a terminal. Use the -o flag or redirect");
	return source(cli, fd);
}

/* A file appears whole or not at all. */
static int write_archive(const struct cli *cli, archive_source *source)
{
	const char *path = document_text(cli->flags, "Output");
	struct stat info;

	if (!*path || strncmp(path, "/dev/", 5) == 0 ||
	    (stat(path, &info) == 0 && !S_ISREG(info.st_mode)))
		return write_in_place(cli, source, path);

	char *draft = arena_format(&cli->store->arena, "%s.XXXXXX", path);
	AUTO_CLOSE int fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0)
		return cli_complain("create %s: %s", path, strerror(errno));

	int exit_code = source(cli, fd);
	if (exit_code == 0 && (fsync(fd) < 0 || rename(draft, path) < 0))
		exit_code = cli_complain("write %s: %s", path, strerror(errno));
	if (exit_code != 0)
		unlink(draft);
	return exit_code;
}

static int save_images(const struct cli *cli, int fd)
{
	struct error err;

	return images_save(cli->store, &cli->words, fd, &err) < 0 ? cli_fail(&err) : 0;
}

static int export_container(const struct cli *cli, int fd)
{
	const char *argv[] = { spawn_sibling(&cli->store->arena, COPY_PROGRAM), "export",
		               cli->words.items[0], NULL };
	const int fds[] = { -1, fd, STDERR_FILENO };
	struct error err;
	pid_t child = spawn_start(
		&(struct spawn){ .argv = argv, .fds = fds, .fd_count = ARRAY_SIZE(fds) }, &err);

	return child < 0 ? cli_complain("%s", err.text) : spawn_wait(child, argv[0], &err) < 0;
}

static int do_save(struct cli *cli)
{
	return write_archive(cli, save_images);
}

static int do_export(struct cli *cli)
{
	return write_archive(cli, export_container);
}

static int do_commit(struct cli *cli)
{
	AUTO_CONTAINER struct container container = CONTAINER_NONE;
	const struct commit_request request = {
		.name = cli->words.items[1] ?: "",
		.author = document_text(cli->flags, "Author"),
		.comment = document_text(cli->flags, "Comment"),
		.changes = document_strings(&cli->store->arena, cli->flags, "Changes"),
	};
	struct error err;
	const char *id = container_find(cli->store, cli->words.items[0], &container, &err) < 0
	                         ? NULL
	                         : commit_container(&container, &request, &err);

	if (!id)
		return cli_fail(&err);
	puts(id);
	return 0;
}

const struct cli_command cli_save = {
	.spellings = "save,image save",
	.operands = "IMAGE [IMAGE...]",
	.help = "Write images as a tar",
	.tables = { FLAGS(OUTPUT_FLAG, ABSENT("platform")) },
	.run = do_save,
};

const struct cli_command cli_export = {
	.spellings = "export,container export",
	.operands = "CONTAINER",
	.help = "Write a container's root as a tar",
	.tables = { FLAGS(OUTPUT_FLAG) },
	.run = do_export,
};

const struct cli_command cli_commit = {
	.spellings = "commit,container commit",
	.operands = "CONTAINER [REPOSITORY[:TAG]]",
	.help = "Make an image of a container",
	.tables = { FLAGS({ "author", 'a', FLAG_TEXT, "Author", "Who made it", NULL },
	                  { "change", 'c', FLAG_TEXTS, "Changes",
	                    "Apply an instruction such as ENV or CMD", NULL },
	                  { "message", 'm', FLAG_TEXT, "Comment", "A comment", NULL },
	                  { "pause", 'p', FLAG_SWITCH, "Pause", "Always so: it is frozen meanwhile",
	                    NULL }) },
	.run = do_commit,
};
