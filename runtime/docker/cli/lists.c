/* lists.c - ps and stats: a row for each container. */
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "docker/cli/cli.h"
#include "docker/container/listing.h"
#include "docker/container/system.h"
#include "docker/notation.h"
#include "docker/port_notation.h"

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

static void add_mounts(struct arena *arena, const struct container_mounts *mounts, bool whole,
                       json_t *row)
{
	AUTO_BUFFER struct buffer text = { 0 };
	size_t volumes = 0;

	for (size_t i = 0; i < mounts->count; i++) {
		const struct container_mount *mount = &mounts->items[i];
		const char *name = *mount->name ? mount->name : mount->source;
		volumes += *mount->name != '\0';
		buffer_format(&text, "%s%s", i ? "," : "",
		              whole ? name : format_ellipsis(arena, name, MOUNT_WIDTH));
	}
	document_set(row, "LocalVolumes", json_sprintf("%zu", volumes));
	document_set(row, "Mounts", json_string(text.size ? text.data : ""));
}

static json_t *ps_row(struct arena *arena, const struct container *container, bool whole)
{
	int64_t created_ns = container->created_ns;
	json_t *labels = container->config.labels;
	json_auto_t *ports = container_port_map(container);
	json_t *row = json_pack(
		"{so ss so ss so}", "Command",
		shown_command(arena, container_command_text(arena, container), whole), "CreatedAt",
		time_in_local_zone(created_ns).text, "ID", shown_id(container->id, whole), "Image",
		container->config.image, "Labels", cli_shown_labels(arena, labels));

	add_mounts(arena, &container->mounts, whole, row);
	json_object_update_new(
		row,
		json_pack("{ss ss sn ss ss+ ss ss ss sO?}", "Names", container->name, "Networks",
	                  container->config.network, "Platform", "Ports",
	                  port_map_to_text(arena, ports), "RunningFor", time_since(created_ns).text,
	                  " ago", "Size", "0B", "State", container_status_name(container), "Status",
	                  container_status_text(arena, container), TEMPLATE_LABELS, labels));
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
	AUTO_CONTAINERS struct containers found = { 0 };
	struct error err;

	if (listing_containers(cli->store, document_true(cli->flags, "All"), limit,
	                       document_get(cli->flags, "Filters"), &found, &err) < 0)
		return cli_fail(&err);
	for (size_t i = 0; i < found.count; i++)
		json_array_append_new(rows, ps_row(&cli->store->arena, &found.items[i],
		                                   document_true(cli->flags, "NoTrunc")));
	if (quiet)
		json_object_del(cli->flags, "Format");
	return cli_print_rows(cli, quiet ? "{{.ID}}" : PS_TABLE, headings, rows);
}

/* The last sample of each container that `docker stats` has shown. */
struct samples {
	struct sample {
		const char *id;
		struct stats stats;
	} * items;
	size_t count;
};

static struct stats *last_sample(struct arena *arena, struct samples *samples, const char *id)
{
	for (size_t i = 0; i < samples->count; i++)
		if (strcmp(samples->items[i].id, id) == 0)
			return &samples->items[i].stats;

	struct sample *added = LIST_ADD(arena, samples);
	added->id = arena_text(arena, id);
	return &added->stats;
}

static json_t *stats_row(const char *reference, const struct container *container,
                         const struct stats *sample, const struct stats *earlier, bool whole)
{
	double used = (double)sample->usage.memory_bytes, limit = (double)sample->limit_bytes;
	double cores = ((double)sample->usage.cpu_us - (double)earlier->usage.cpu_us) /
	               (double)(sample->clock_us - earlier->clock_us);

	return json_pack("{ss so so so so ss++ ss ss++ so}", "BlockIO", "0B / 0B", "CPUPerc",
	                 json_sprintf("%.2f%%", cores > 0 ? cores * 100 : 0), "Container",
	                 document_string(reference), "ID", shown_id(container->id, whole),
	                 "MemPerc", json_sprintf("%.2f%%", limit > 0 ? used / limit * 100 : 0),
	                 "MemUsage", size_format(used, SIZE_BINARY).text, " / ",
	                 size_format(limit, SIZE_BINARY).text, "Name", container->name, "NetIO",
	                 size_format((double)sample->traffic[TRAFFIC_RECEIVED], SIZE_SHORT).text,
	                 " / ", size_format((double)sample->traffic[TRAFFIC_SENT], SIZE_SHORT).text,
	                 "PIDs", json_sprintf("%lld", (long long)sample->usage.pids));
}

static int choose_containers(const struct cli *cli, struct store *store, struct strings *out,
                             struct error *err)
{
	AUTO_CONTAINERS struct containers found = { 0 };

	strings_extend(&store->arena, out, &cli->words);
	if (!out->count &&
	    listing_containers(store, document_true(cli->flags, "All"), 0, NULL, &found, err) < 0)
		return -1;
	for (size_t i = 0; i < found.count; i++)
		strings_add(&store->arena, out,
		            arena_copy(&store->arena, found.items[i].id, SHORT_ID_SIZE));
	return 0;
}

/* Rounds go on for ever, so each has a store, and thus an arena, of its own. */
static json_t *take_round(const struct cli *cli, struct samples *samples, struct error *err)
{
	AUTO_STORE struct store store = { 0 };
	json_auto_t *rows = json_array();
	struct strings chosen = { 0 };

	if (container_store_open(&store, err) < 0 ||
	    choose_containers(cli, &store, &chosen, err) < 0)
		return NULL;
	for (size_t i = 0; i < chosen.count; i++) {
		AUTO_CONTAINER struct container container = CONTAINER_NONE;
		struct stats sample;

		if (container_find(&store, chosen.items[i], &container, err) < 0 ||
		    system_sample(&container, &sample, err) < 0) {
			if (cli->words.count)
				return NULL;
			continue;
		}
		struct stats *earlier = last_sample(&cli->store->arena, samples, container.id);
		json_array_append_new(rows, stats_row(chosen.items[i], &container, &sample, earlier,
		                                      document_true(cli->flags, "NoTrunc")));
		*earlier = sample;
	}
	return json_incref(rows);
}

static int do_stats(struct cli *cli)
{
	json_auto_t *headings = json_pack(
		"{ss ss ss ss ss ss ss ss ss}", "Container", "CONTAINER", "Name", "NAME", "ID",
		"CONTAINER ID", "CPUPerc", "CPU %", "MemUsage", "MEM USAGE / LIMIT", "MemPerc",
		"MEM %", "NetIO", "NET I/O", "BlockIO", "BLOCK I/O", "PIDs", "PIDS");
	struct samples samples = { 0 };
	bool once = document_true(cli->flags, "NoStream");
	struct error err;

	for (bool first = true;; first = false) {
		json_auto_t *rows = take_round(cli, &samples, &err);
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
	          "id, name, label, status, exited, ancestor or volume", NULL },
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
	.tables = { FLAGS(ALL_FLAG, FORMAT_FLAG(0), NO_TRUNC_FLAG,
	                  { "no-stream", 0, FLAG_SWITCH, "NoStream", "Print once", NULL }) },
	.run = do_stats,
};
