/* images.c - images, pull, load, tag and rmi. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "catalog/reference.h"
#include "docker/cli/cli.h"
#include "docker/container/create.h"
#include "docker/container/images.h"
#include "docker/notation.h"

#define IMAGES_TABLE "table {{.Repository}}\t{{.Tag}}\t{{.ID}}\t{{.CreatedSince}}\t{{.Size}}"

static json_t *image_row(const json_t *summary, const char *name, bool whole)
{
	int64_t created_ns =
		(uint32_t)document_integer(summary, "Created") * (int64_t)NS_PER_SECOND;
	double bytes = (double)document_integer(summary, "Size");
	const char *id = document_text(summary, "Id"), *suffix = reference_suffix(name);

	return json_pack(
		"{ss ss ss+ ss ss% ss% ss ss ss ss ss s{}}", "Containers", "N/A", "CreatedAt",
		time_in_local_zone(created_ns).text, "CreatedSince", time_since(created_ns).text,
		" ago", "Digest", *suffix == '@' ? suffix + 1 : "<none>", "ID",
		whole ? id : id + strlen("sha256:"), whole ? strlen(id) : (size_t)SHORT_ID_SIZE,
		"Repository", name, (size_t)(suffix - name), "SharedSize", "N/A", "Size",
		size_format(bytes, SIZE_SHORT).text, "Tag", *suffix == ':' ? suffix + 1 : "<none>",
		"UniqueSize", "N/A", "VirtualSize", size_format(bytes, SIZE_DECIMAL).text,
		TEMPLATE_LABELS);
}

static json_t *image_rows(struct arena *arena, const json_t *summaries, bool whole)
{
	json_t *rows = json_array(), *summary;
	size_t i;

	json_array_foreach (summaries, i, summary) {
		struct strings names = document_strings(arena, summary, "RepoTags");
		struct strings digests = document_strings(arena, summary, "RepoDigests");

		strings_extend(arena, &names, &digests);
		if (!names.count)
			strings_add(arena, &names, "<none>");
		for (size_t j = 0; j < names.count; j++)
			json_array_append_new(rows, image_row(summary, names.items[j], whole));
	}
	return rows;
}

static int do_images(struct cli *cli)
{
	json_auto_t *headings = json_pack(
		"{ss ss ss ss ss ss ss ss ss}", "ID", "IMAGE ID", "Repository", "REPOSITORY", "Tag",
		"TAG", "Digest", "DIGEST", "CreatedSince", "CREATED", "CreatedAt", "CREATED AT",
		"Size", "SIZE", "VirtualSize", "SIZE", "Containers", "CONTAINERS");
	struct error err;

	if (cli->words.count)
		document_append(cli->flags, "Filters.reference",
		                document_string(cli->words.items[0]));

	json_auto_t *summaries = images_list(cli->store, document_get(cli->flags, "Filters"), &err);
	json_auto_t *rows =
		image_rows(&cli->store->arena, summaries, document_true(cli->flags, "NoTrunc"));
	if (!summaries)
		return cli_fail(&err);
	return cli_print_rows(cli, document_true(cli->flags, "Quiet") ? "{{.ID}}" : IMAGES_TABLE,
	                      headings, rows);
}

/* With the registry that Docker's short names leave out. */
static void print_qualified(const char *name)
{
	size_t first_size = strcspn(name, "/");
	bool has_host = name[first_size] &&
	                (strcspn(name, ".:") < first_size || strncmp(name, "localhost/", 10) == 0);

	printf("%s%s\n",
	       has_host           ? ""
	       : name[first_size] ? "docker.io/"
	                          : "docker.io/library/",
	       name);
}

static int do_pull(struct cli *cli)
{
	const char *typed = cli->words.items[0];
	bool quiet = document_true(cli->flags, "Quiet");
	struct error err;
	const char *name = images_full_name(&cli->store->arena, typed, &err);

	if (!name)
		return cli_complain("%s", err.text);
	if (!quiet && !*reference_suffix(typed))
		puts("Using default tag: latest");
	fflush(stdout);
	if (platform_check(document_text(cli->flags, "Platform"), &err) < 0)
		return cli_fail(&err);

	json_auto_t *lines = images_pull(cli->store, typed, quiet ? -1 : STDERR_FILENO, &err);
	if (!lines)
		return cli_fail(&err);
	cli_print_lines(stdout, quiet ? NULL : lines);
	print_qualified(name);
	return 0;
}

static int do_load(struct cli *cli)
{
	const char *path = document_text(cli->flags, "Input");
	AUTO_CLOSE int fd = *path ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	struct error err;

	if (fd < 0)
		return cli_complain("open %s: %s", path, strerror(errno));
	if (isatty(fd))
		return cli_complain("requested load from stdin, but stdin is empty");

	json_auto_t *lines = images_load(cli->store, fd, &err);
	cli_print_lines(stdout, lines);
	return lines ? 0 : cli_fail(&err);
}

static int do_tag(struct cli *cli)
{
	struct error err;

	return images_tag(cli->store, cli->words.items[0], cli->words.items[1], &err) < 0
	               ? cli_fail(&err)
	               : 0;
}

static int do_rmi(struct cli *cli)
{
	bool force = document_true(cli->flags, "Force");
	int exit_code = 0;

	for (size_t i = 0; i < cli->words.count; i++) {
		struct error err;
		json_auto_t *report = images_remove(cli->store, cli->words.items[i], force, &err);

		if (!report && cli_fail(&err) && (!force || err.kind != ERROR_NOT_FOUND))
			exit_code = 1;
		for (size_t j = 0; j < json_array_size(report); j++) {
			void *only = json_object_iter(json_array_get(report, j));
			printf("%s: %s\n", json_object_iter_key(only),
			       json_string_value(json_object_iter_value(only)));
		}
	}
	return exit_code;
}

const struct cli_command cli_images = {
	.spellings = "images,image ls,image list",
	.operands = "[REPOSITORY[:TAG]]",
	.help = "List images",
	.tables = { FLAGS(
		FORMAT_FLAG(0),
		{ "all", 'a', FLAG_SWITCH, "All", "Always so: no image is hidden", NULL },
		{ "filter", 'f', FLAG_FILTERS, "Filters", "reference, dangling or label", NULL },
		{ "no-trunc", 0, FLAG_SWITCH, "NoTrunc", "Cut nothing short", NULL },
		{ "quiet", 'q', FLAG_SWITCH, "Quiet", "Only ids", NULL },
		ABSENT_SWITCH("digests", 0), ABSENT_SWITCH("tree", 0)) },
	.run = do_images,
};

const struct cli_command cli_pull = {
	.spellings = "pull,image pull",
	.operands = "NAME[:TAG|@DIGEST]",
	.help = "Fetch an image from a registry",
	.tables = { FLAGS({ "platform", 0, FLAG_TEXT, "Platform", "Must be this machine's", NULL },
	                  { "quiet", 'q', FLAG_SWITCH, "Quiet", "Print only its name", NULL },
	                  ABSENT_SWITCH("all-tags", 'a')) },
	.run = do_pull,
};

const struct cli_command cli_load = {
	.spellings = "load,image load",
	.operands = "",
	.help = "Import the images of a `docker save` archive",
	.tables = { FLAGS(
		{ "input", 'i', FLAG_TEXT, "Input", "Read this file and not stdin", NULL },
		{ "quiet", 'q', FLAG_SWITCH, "Quiet", "Always so: no progress is shown", NULL },
		ABSENT("platform")) },
	.run = do_load,
};

const struct cli_command cli_tag = {
	.spellings = "tag,image tag",
	.operands = "SOURCE_IMAGE[:TAG] TARGET_IMAGE[:TAG]",
	.help = "Give an image another name",
	.run = do_tag,
};

const struct cli_command cli_rmi = {
	.spellings = "rmi,image rm,image remove",
	.operands = "IMAGE [IMAGE...]",
	.help = "Remove images",
	.tables = { FLAGS(
		{ "force", 'f', FLAG_SWITCH, "Force", "Even if a container uses it", NULL },
		{ "no-prune", 0, FLAG_SWITCH, "NoPrune", "", NULL }) },
	.run = do_rmi,
};
