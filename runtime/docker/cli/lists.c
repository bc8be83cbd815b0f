/* lists.c - ps and stats: rows made from the same documents that the Engine API serves. */
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "docker/cli/cli.h"
#include "docker/container/listing.h"
#include "docker/container/system.h"
#include "docker/notation.h"

#define PS_TABLE                                                                                   \
	"table "                                                                                   \
	"{{.ID}}\t{{.Image}}\t{{.Command}}\t{{.RunningFor}}\t{{.Status}}\t{{.Ports}}\t{{.Names}}"
#define STATS_TABLE                                                                                \
	"table "                                                                                   \
	"{{.ID}}\t{{.Name}}\t{{.CPUPerc}}\t{{.MemUsage}}\t{{.MemPerc}}\t{{.NetIO}}\t{{.BlockIO}}"  \
	"\t{{.PIDs}}"
#define ALL_FLAG                                                                                   \
	{                                                                                          \
		"all", 'a', FLAG_SWITCH, "All", "Those that are not running as well", NULL         \
	}
#define NO_TRUNC_FLAG                                                                              \
	{                                                                                          \
		"no-trunc", 0, FLAG_SWITCH, "NoTrunc", "Cut nothing short", NULL                   \
	}

enum { COMMAND_WIDTH = 20, MOUNT_WIDTH = 15 };

static json_t *shown_id(const char *id, bool whole)
{
	return json_stringn(id, whole ? strlen(id) : strnlen(id, SHORT_ID_SIZE));
}

static json_t *shown_command(struct arena *arena, const char *command, bool whole)
{
	AUTO_BUFFER struct buffer quoted = { 0 };
	json_auto_t *text =
		json_string(whole ? command : format_ellipsis(arena, command, COMMAND_WIDTH));

	document_dump(&quoted, text, 0);
	return json_string(quoted.data);
}

static json_t *shown_labels(struct arena *arena, const json_t *labels)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct strings keys = document_keys(arena, labels);

	for (size_t i = 0; i < keys.count; i++)
		buffer_format(&text, "%s%s=%s", i ? "," : "", keys.items[i],
		              json_string_value(json_object_get(labels, keys.items[i])));
	return json_string(text.size ? text.data : "");
}

static void add_mounts(struct arena *arena, const json_t *mounts, bool whole, json_t *row)
{
	AUTO_BUFFER struct buffer text = { 0 };
	size_t volumes = 0;

	for (size_t i = 0; i < json_array_size(mounts); i++) {
		const json_t *mount = json_array_get(mounts, i);
		const char *name = document_text(mount, "Name");
		volumes += *name != '\0';
		name = *name ? name : document_text(mount, "Source");
		buffer_format(&text, "%s%s", i ? "," : "",
		              whole ? name : format_ellipsis(arena, name, MOUNT_WIDTH));
	}
	document_set(row, "LocalVolumes", json_sprintf("%zu", volumes));
	document_set(row, "Mounts", json_string(text.size ? text.data : ""));
}

static json_t *ps_row(struct arena *arena, const json_t *summary, bool whole)
{
	int64_t created_ns = document_integer(summary, "Created") * NS_PER_SECOND;
	json_t *labels = json_object_get(summary, "Labels");
	json_t *row =
		json_pack("{so ss so ss so}", "Command",
	                  shown_command(arena, document_text(summary, "Command"), whole),
	                  "CreatedAt", time_in_local_zone(created_ns).text, "ID",
	                  shown_id(document_text(summary, "Id"), whole), "Image",
	                  document_text(summary, "Image"), "Labels", shown_labels(arena, labels));

	add_mounts(arena, json_object_get(summary, "Mounts"), whole, row);
	json_object_update_new(
		row, json_pack("{ss ss sn ss ss+ ss ss ss sO?}", "Names",
	                       document_strings(arena, summary, "Names").items[0] + 1, "Networks",
	                       document_text(summary, "HostConfig.NetworkMode"), "Platform",
	                       "Ports", "", "RunningFor", time_since(created_ns).text, " ago",
	                       "Size", "0B", "State", document_text(summary, "State"), "Status",
	                       document_text(summary, "Status"), TEMPLATE_LABELS, labels));
	return row;
}

static int do_ps(struct cli *cli)
{
	json_auto_t *headings =
		json_pack("{ss ss ss ss ss ss ss ss ss ss ss ss ss ss}", "ID", "CONTAINER ID",
	                  "Image", "IMAGE", "Command", "COMMAND", "CreatedAt", "CREATED AT",
	                  "RunningFor", "CREATED", "Ports", "PORTS", "State", "STATE", "Status",
	                  "STATUS", "Size", "SIZE", "Names", "NAMES", "Labels", "LABELS", "Mounts",
	                  "MOUNTS", "LocalVolumes", "LOCAL VOLUMES", "Networks", "NETWORKS");
	json_auto_t *rows = json_array();
	int64_t limit = document_integer(cli->flags, "Last") ?: document_true(cli->flags, "Latest");
	bool quiet = document_true(cli->flags, "Quiet");
	struct error err;
	json_auto_t *summaries =
		listing_containers(cli->store, document_true(cli->flags, "All"), limit,
	                           document_get(cli->flags, "Filters"), &err);
	if (!summaries)
		return cli_fail(&err);
	for (size_t i = 0; i < json_array_size(summaries); i++)
		json_array_append_new(rows, ps_row(&cli->store->arena, json_array_get(summaries, i),
		                                   document_true(cli->flags, "NoTrunc")));
	if (quiet)
		json_object_del(cli->flags, "Format");
	return cli_print_rows(cli, quiet ? "{{.ID}}" : PS_TABLE, headings, rows);
}

static double rise_in(const json_t *sample, const char *path)
{
	return (double)(document_integer(json_object_get(sample, "cpu_stats"), path) -
	                document_integer(json_object_get(sample, "precpu_stats"), path));
}

static json_t *stats_row(const char *reference, const json_t *sample, bool whole)
{
	double used = (double)document_integer(sample, "memory_stats.usage");
	double limit = (double)document_integer(sample, "memory_stats.limit");
	double cores = rise_in(sample, "cpu_usage.total_usage") /
	               rise_in(sample, "system_cpu_usage") *
	               (double)document_integer(sample, "cpu_stats.online_cpus");

	return json_pack(
		"{ss so so so so ss++ ss ss so}", "BlockIO", "0B / 0B", "CPUPerc",
		json_sprintf("%.2f%%", cores > 0 ? cores * 100 : 0), "Container",
		document_string(reference), "ID", shown_id(document_text(sample, "id"), whole),
		"MemPerc", json_sprintf("%.2f%%", limit > 0 ? used / limit * 100 : 0), "MemUsage",
		size_format(used, SIZE_BINARY).text, " / ", size_format(limit, SIZE_BINARY).text,
		"Name", document_text(sample, "name") + 1, "NetIO", "0B / 0B", "PIDs",
		json_sprintf("%lld", (long long)document_integer(sample, "pids_stats.current")));
}

static int choose_containers(const struct cli *cli, struct store *store, struct strings *out,
                             struct error *err)
{
	json_auto_t *summaries =
		cli->words.count
			? json_array()
			: listing_containers(store, document_true(cli->flags, "All"), 0, NULL, err);

	strings_extend(&store->arena, out, &cli->words);
	for (size_t i = 0; i < json_array_size(summaries); i++)
		strings_add(&store->arena, out,
		            arena_copy(&store->arena,
		                       document_text(json_array_get(summaries, i), "Id"),
		                       SHORT_ID_SIZE));
	return summaries ? 0 : -1;
}

/* `samples` keeps each container's last one. It goes on for ever, so a round has its own store. */
static json_t *take_round(const struct cli *cli, json_t *samples, struct error *err)
{
	AUTO_STORE struct store store = { 0 };
	json_auto_t *rows = json_array();
	struct strings chosen = { 0 };

	if (store_open(&store, err) < 0 || choose_containers(cli, &store, &chosen, err) < 0)
		return NULL;
	for (size_t i = 0; i < chosen.count; i++) {
		AUTO_CONTAINER struct container container = CONTAINER_NONE;
		json_t *sample =
			container_find(&store, chosen.items[i], &container, err) < 0
				? NULL
				: system_stats(&container, json_object_get(samples, container.id),
		                               err);
		if (!sample && cli->words.count)
			return NULL;
		if (json_object_set_new(samples, container.id, sample) == 0)
			json_array_append_new(rows,
			                      stats_row(chosen.items[i], sample,
			                                document_true(cli->flags, "NoTrunc")));
	}
	return json_incref(rows);
}

static int do_stats(struct cli *cli)
{
	json_auto_t *headings = json_pack(
		"{ss ss ss ss ss ss ss ss ss}", "Container", "CONTAINER", "Name", "NAME", "ID",
		"CONTAINER ID", "CPUPerc", "CPU %", "MemUsage", "MEM USAGE / LIMIT", "MemPerc",
		"MEM %", "NetIO", "NET I/O", "BlockIO", "BLOCK I/O", "PIDs", "PIDS");
	json_auto_t *samples = json_object();
	bool once = document_true(cli->flags, "NoStream");
	struct error err;

	for (bool first = true;; first = false) {
		json_auto_t *rows = take_round(cli, samples, &err);
		if (!rows)
			return cli_fail(&err);
		if (!first && !once && isatty(STDOUT_FILENO))
			fputs("\033[2J\033[H", stdout);

		int exit_code = first ? 0 : cli_print_rows(cli, STATS_TABLE, headings, rows);
		if (exit_code || fflush(stdout) != 0 || (once && !first))
			return exit_code;
		poll(NULL, 0, first ? STATS_FIRST_PAUSE_MS : STATS_PAUSE_MS);
	}
}

const struct cli_command cli_ps = {
	.spellings = "ps,container ls,container list,container ps",
	.operands = "",
	.help = "List containers",
	.tables = { FLAGS(
		ALL_FLAG, FORMAT_FLAG(0), NO_TRUNC_FLAG,
		{ "filter", 'f', FLAG_FILTERS, "Filters",
	          "id, name, label, status, exited or ancestor", NULL },
		{ "last", 'n', FLAG_INTEGER, "Last", "Only that many of the newest, in any state",
	          NULL },
		{ "latest", 'l', FLAG_SWITCH, "Latest", "Only the newest, in any state", NULL },
		{ "quiet", 'q', FLAG_SWITCH, "Quiet", "Only ids", NULL },
		ABSENT_SWITCH("size", 's')) },
	.run = do_ps,
};

const struct cli_command cli_stats = {
	.spellings = "stats,container stats",
	.operands = "[CONTAINER...]",
	.help = "Show containers' use of CPU, memory and processes",
	.most = SIZE_MAX,
	.tables = { FLAGS(ALL_FLAG, FORMAT_FLAG(0), NO_TRUNC_FLAG,
	                  { "no-stream", 0, FLAG_SWITCH, "NoStream", "Print once", NULL }) },
	.run = do_stats,
};
