/* volumes.c - volume create, ls and rm. */
#include <stdio.h>

#include "docker/cli/cli.h"
#include "docker/container/volumes.h"

static int do_create(struct cli *cli)
{
	struct error err;

	if (cli->words.count)
		document_set(cli->flags, "Name", document_string(cli->words.items[0]));

	json_auto_t *volume = volumes_create(cli->store, cli->flags, &err);
	if (!volume)
		return cli_fail(&err);
	puts(document_text(volume, "Name"));
	return 0;
}

static int do_list(struct cli *cli)
{
	json_auto_t *headings =
		json_pack("{ss ss ss ss ss}", "Driver", "DRIVER", "Name", "VOLUME NAME", "Scope",
	                  "SCOPE", "Mountpoint", "MOUNTPOINT", "Labels", "LABELS");
	struct error err;
	json_auto_t *found = volumes_list(cli->store, document_get(cli->flags, "Filters"), &err);
	json_t *rows = json_object_get(found, "Volumes"), *row;
	size_t i;

	if (!found)
		return cli_fail(&err);
	json_array_foreach (rows, i, row) {
		json_t *labels = json_object_get(row, "Labels");
		json_object_set(row, TEMPLATE_LABELS, labels);
		json_object_set_new(row, "Labels", cli_shown_labels(&cli->store->arena, labels));
	}
	return cli_print_rows(cli,
	                      document_true(cli->flags, "Quiet") ? "{{.Name}}"
	                                                         : "table {{.Driver}}\t{{.Name}}",
	                      headings, rows);
}

static int do_remove(struct cli *cli)
{
	bool force = document_true(cli->flags, "Force");
	int exit_code = 0;
	struct error err;

	for (size_t i = 0; i < cli->words.count; i++) {
		if (volumes_remove(cli->store, cli->words.items[i], force, &err) < 0)
			exit_code = cli_fail(&err);
		else
			puts(cli->words.items[i]);
	}
	return exit_code;
}

const struct cli_command cli_volume_create = {
	.spellings = "volume create",
	.operands = "[VOLUME]",
	.help = "Create a volume",
	.tables = { FLAGS({ "label", 0, FLAG_PAIRS, "Labels", "Set a label", NULL },
	                  { "driver", 'd', FLAG_TEXT, "Driver", "Must be local", NULL },
	                  { "name", 0, FLAG_TEXT, "Name", "", NULL },
	                  { "opt", 'o', FLAG_PAIRS, "DriverOpts", NULL, NULL }) },
	.run = do_create,
};

const struct cli_command cli_volume_list = {
	.spellings = "volume ls,volume list",
	.operands = "",
	.help = "List named volumes",
	.tables = { FLAGS(
		FORMAT_FLAG(0),
		{ "filter", 'f', FLAG_FILTERS, "Filters", "name, label, driver or dangling", NULL },
		{ "quiet", 'q', FLAG_SWITCH, "Quiet", "Only names", NULL }) },
	.run = do_list,
};

const struct cli_command cli_volume_remove = {
	.spellings = "volume rm,volume remove",
	.operands = "VOLUME [VOLUME...]",
	.help = "Remove volumes",
	.tables = { FLAGS({ "force", 'f', FLAG_SWITCH, "Force", "Pass over missing ones", NULL }) },
	.run = do_remove,
};
