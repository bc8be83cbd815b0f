/* details.c - port, top and diff: what one container has published, runs and has changed. */
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "docker/cli/cli.h"
#include "docker/container/top.h"
#include "docker/files/diff.h"
#include "docker/port_notation.h"
#include "sandbox/streams.h"

enum { TOP_COLUMN_WIDTH = 20, TOP_COLUMN_GAP = 3 };

static int by_port(const void *a, const void *b)
{
	return ((const struct port_mapping *)a)->port - ((const struct port_mapping *)b)->port;
}

static int do_port(struct cli *cli)
{
	AUTO_CONTAINER struct container container = CONTAINER_NONE;
	const char *asked = cli->words.items[1];
	struct port_range range = { 0 };
	struct error err;
	size_t shown = 0;

	if (container_find(cli->store, cli->words.items[0], &container, &err) < 0)
		return cli_fail(&err);
	if (asked && port_range_parse(asked, &range, &err) < 0)
		return cli_complain("%s", err.text);

	struct port_mappings ports = container.state.ports;
	if (ports.count)
		qsort(ports.items, ports.count, sizeof(*ports.items), by_port);
	for (const struct port_mapping *port = ports.items; ports.count--; port++) {
		if (asked && (port->port != range.first || strcmp(range.protocol, "tcp") != 0))
			continue;
		if (!asked)
			printf("%u/tcp -> ", port->port);
		puts(port_host_side(port).text);
		shown++;
	}
	if (asked && !shown)
		return cli_complain("Error: No public port '%s' published for %s", asked,
		                    cli->words.items[0]);
	return 0;
}

static const char *cell_of(const json_t *rows, size_t row, size_t column)
{
	return json_string_value(json_array_get(json_array_get(rows, row), column));
}

static int column_width(const json_t *rows, size_t column)
{
	size_t width = TOP_COLUMN_WIDTH;

	for (size_t row = 0; row < json_array_size(rows); row++)
		width = MAX(width, strlen(cell_of(rows, row, column)) + TOP_COLUMN_GAP);
	return (int)width;
}

static int do_top(struct cli *cli)
{
	AUTO_CONTAINER struct container container = CONTAINER_NONE;
	AUTO_BUFFER struct buffer ps_args = { 0 };
	struct error err;

	for (size_t i = 1; i < cli->words.count; i++)
		buffer_format(&ps_args, "%s%s", i > 1 ? " " : "", cli->words.items[i]);

	json_auto_t *table = container_find(cli->store, cli->words.items[0], &container, &err) < 0
	                             ? NULL
	                             : top_list(&container, ps_args.data ?: "", &err);
	if (!table)
		return cli_fail(&err);

	json_t *rows = json_object_get(table, "Processes");
	size_t last = json_array_size(json_object_get(table, "Titles")) - 1;
	int *widths = arena_alloc(&cli->store->arena, last * sizeof(*widths));
	json_array_insert(rows, 0, json_object_get(table, "Titles"));
	for (size_t column = 0; column < last; column++)
		widths[column] = column_width(rows, column);
	for (size_t row = 0; row < json_array_size(rows); row++) {
		for (size_t column = 0; column < last; column++)
			printf("%-*s", widths[column], cell_of(rows, row, column));
		puts(cell_of(rows, row, last));
	}
	return 0;
}

/* A program chose these names, so they reach a terminal only through streams_write. */
static int do_diff(struct cli *cli)
{
	AUTO_CONTAINER struct container container = CONTAINER_NONE;
	AUTO_BUFFER struct buffer text = { 0 };
	struct streams streams = STREAMS_NONE;
	struct error err;
	json_auto_t *changes = container_find(cli->store, cli->words.items[0], &container, &err) < 0
	                               ? NULL
	                               : diff_container(&container, &err);
	json_t *change;
	size_t i;

	if (!changes)
		return cli_fail(&err);
	json_array_foreach (changes, i, change)
		buffer_format(&text, "%c %s\n", "CAD"[document_integer(change, "Kind")],
		              document_text(change, "Path"));
	streams.output_fds[0] = STDOUT_FILENO;
	if (text.size && streams_write(&streams, 0, text.data, text.size) < 0)
		return cli_complain("write /dev/stdout: %s", strerror(errno));
	return 0;
}

const struct cli_command cli_port = {
	.spellings = "port,container port",
	.operands = "CONTAINER [PRIVATE_PORT[/PROTO]]",
	.help = "List a container's published ports",
	.run = do_port,
};

const struct cli_command cli_top = {
	.spellings = "top,container top",
	.operands = "CONTAINER [PS_OPTION...]",
	.help = "List a container's processes",
	.takes_command = true,
	.run = do_top,
};

const struct cli_command cli_diff = {
	.spellings = "diff,container diff",
	.operands = "CONTAINER",
	.help = "List the files that a container has added, changed or deleted",
	.run = do_diff,
};
