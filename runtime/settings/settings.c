/* settings.c - the owner's configuration: built in, then /etc, then the user's config.ini. */
#include "settings/settings.h"

#include <string.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

#include "settings/profile_file.h"

#define FIELD(member) offsetof(struct settings, member)
#define POOL(member) offsetof(struct pool, member)

enum { MAX_SPARES = 256 };

/* The keys of [resources] that are other names for a ceiling. */
static const char *const resource_ceilings[LIMIT_COUNT] = {
	[LIMIT_MEMORY] = "max_memory_per_command_mb",
	[LIMIT_CPU_TIME] = "max_cpu_time_seconds",
	[LIMIT_OUTPUT] = "max_log_size_mb",
	[LIMIT_DISK] = "max_temp_storage_mb",
	[LIMIT_PIDS] = "max_subprocesses",
	[LIMIT_OPEN_FILES] = "max_open_files",
};

static int set_ceiling(const struct inifile_entry *entry, const char *section, enum limit limit,
                       struct settings *settings, struct error *err)
{
	settings->ceiling_keys[limit] = arena_format(entry->arena, "[%s] %s", section, entry->key);
	return limit_parse(limit, entry->value, &settings->ceilings.value[limit], err);
}

static int parse_ceiling(const struct inifile_entry *entry, void *field, struct error *err)
{
	return set_ceiling(entry, "ceilings", limit_find(entry->key), field, err);
}

static int parse_resource_ceiling(const struct inifile_entry *entry, void *field, struct error *err)
{
	int limit = 0;

	while (!resource_ceilings[limit] || strcmp(resource_ceilings[limit], entry->key) != 0)
		limit++;
	return set_ceiling(entry, "resources", limit, field, err);
}

/* "none" gives 0, which the pool takes for no cap. A written 0 could mean either extreme. */
static int parse_cap(enum unit unit, const char *text, uint64_t min, uint64_t *out,
                     struct error *err)
{
	*out = 0;
	if (strcasecmp(text, "none") == 0)
		return 0;
	if (units_parse(unit, text, out, err) < 0)
		return -1;
	if (*out < min)
		return error_set(err, ERROR_INVALID,
		                 "'%.64s' is too small; write at least %s, or none for no cap",
		                 text, units_format(unit, min).text);
	return 0;
}

static int parse_memory_cap(const struct inifile_entry *entry, void *field, struct error *err)
{
	return parse_cap(UNIT_BYTES, entry->value, limit_rows[LIMIT_MEMORY].least, field, err);
}

static int parse_rate_cap(const struct inifile_entry *entry, void *field, struct error *err)
{
	return parse_cap(UNIT_COUNT, entry->value, 1, field, err);
}

static int parse_percent_cap(const struct inifile_entry *entry, void *field, struct error *err)
{
	size_t size = strlen(entry->value);
	uint64_t *millicores = field;

	size -= size && entry->value[size - 1] == '%';
	if (parse_cap(UNIT_COUNT, arena_copy(entry->arena, entry->value, size), 1, millicores,
	              err) < 0)
		return -1;
	*millicores *= 10;
	return 0;
}

static int parse_forking(const struct inifile_entry *entry, void *field, struct error *err)
{
	int index = inifile_choice(entry, (const char *[]){ "related", "tenant", "no", NULL }, err);

	if (index < 0)
		return -1;
	*(enum forking *)field = index;
	return 0;
}

static int parse_spares(const struct inifile_entry *entry, void *field, struct error *err)
{
	if (inifile_count(entry, field, err) < 0)
		return -1;
	if (*(uint64_t *)field > MAX_SPARES)
		return error_set(err, ERROR_INVALID, "the most is %d", MAX_SPARES);
	return 0;
}

static int parse_cgroup(const struct inifile_entry *entry, void *field, struct error *err)
{
	const char **cgroup = field;

	if (entry->value[0] == '/')
		*cgroup = entry->value;
	else if (strcasecmp(entry->value, "none") == 0)
		*cgroup = "none";
	else if (strcasecmp(entry->value, "auto") == 0)
		*cgroup = NULL;
	else
		return error_set(
			err, ERROR_INVALID,
			"'%.64s' is not auto, none or the absolute path of a delegated cgroup",
			entry->value);
	return 0;
}

static int parse_root_uid(const struct inifile_entry *entry, void *field, struct error *err)
{
	uint64_t uid;

	if (inifile_count(entry, &uid, err) < 0)
		return -1;
	if (uid == 0 || uid >= UINT32_MAX)
		return error_set(err, ERROR_INVALID,
		                 "write a uid from 1 to %u that no account uses", UINT32_MAX - 1);
	*(uint32_t *)field = (uint32_t)uid;
	return 0;
}

static const struct inifile_key resource_keys[] = {
	{ "max_memory_mb", parse_memory_cap, FIELD(pool.memory_bytes) },
	{ "max_cpu_percent", parse_percent_cap, FIELD(pool.millicores) },
	{ "max_runs_per_hour", parse_rate_cap, FIELD(pool.runs_per_hour) },
	{ "max_memory_per_command_mb", parse_resource_ceiling, 0 },
	{ "max_cpu_time_seconds", parse_resource_ceiling, 0 },
	{ "max_log_size_mb", parse_resource_ceiling, 0 },
	{ "max_temp_storage_mb", parse_resource_ceiling, 0 },
	{ "max_subprocesses", parse_resource_ceiling, 0 },
	{ "max_open_files", parse_resource_ceiling, 0 },
	{ 0 },
};

static const struct inifile_key keeper_keys[] = {
	{ "spares", parse_spares, FIELD(pool.spare_count) },
	{ "spare_memory", inifile_bytes, FIELD(pool.spare_memory_bytes) },
	{ "fork", parse_forking, FIELD(forking) },
	{ "idle_timeout", inifile_ms, FIELD(pool.keeper_idle_ms) },
	{ "cgroup", parse_cgroup, FIELD(pool.cgroup) },
	{ "root_uid", parse_root_uid, FIELD(pool.root_uid) },
	{ 0 },
};

static const struct inifile_key container_keys[] = {
	{ "directory", inifile_path, FIELD(paths.containers) },
	{ 0 },
};

static int read_file(struct arena *arena, const char *path, struct settings *out, struct error *err)
{
	struct inifile_key ceiling_keys[LIMIT_COUNT + 1] = { 0 };
	struct inifile_key default_keys[LIMIT_COUNT + 2] = {
		[LIMIT_COUNT] = { "profile", profile_parse_name, FIELD(profile) },
	};
	struct inifile_key here_ceiling_keys[LIMIT_COUNT + 1] = { 0 },
							   project_keys[PROJECT_KEY_COUNT];
	const struct inifile_section sections[] = {
		{ .name = "defaults", .keys = default_keys },
		{ .name = "ceilings", .keys = ceiling_keys },
		{ .name = "resources", .keys = resource_keys },
		{ .name = "keeper", .keys = keeper_keys },
		{ .name = "sessions", .keys = session_settings_keys, .offset = FIELD(sessions) },
		{ .name = "here", .keys = project_keys, .offset = FIELD(here.all) },
		{ .name = "here-ceilings", .keys = here_ceiling_keys },
		{ .name = "project",
		  .keys = project_keys,
		  .offset = FIELD(here),
		  .open = project_settings_open },
		{ .name = "containers", .keys = container_keys },
		{ .name = "network", .keys = network_settings_keys, .offset = FIELD(network) },
		{ .name = "packages", .keys = package_settings_keys, .offset = FIELD(packages) },
		{ .name = "serve", .keys = serve_settings_keys, .offset = FIELD(serve) },
		{ .name = "token",
		  .keys = token_settings_keys,
		  .offset = FIELD(serve),
		  .open = token_settings_open },
		{ .name = "mcp", .keys = mcp_settings_keys, .offset = FIELD(serve) },
		{ .name = "log", .keys = log_settings_keys, .offset = FIELD(serve) },
		{ .name = "provider",
		  .keys = provider_settings_keys,
		  .offset = FIELD(routing),
		  .open = provider_settings_open },
		{ .name = "route",
		  .keys = route_settings_keys,
		  .offset = FIELD(routing),
		  .open = route_settings_open },
		{ 0 },
	};

	inifile_limit_keys(default_keys, inifile_limit, FIELD(defaults));
	inifile_limit_keys(ceiling_keys, parse_ceiling, 0);
	inifile_limit_keys(here_ceiling_keys, inifile_limit, FIELD(here.ceilings));
	project_settings_keys(project_keys);
	return inifile_read(arena, path, sections, out, err);
}

/* A sixteenth of the host's memory, so that a small board keeps nearly all of its own. */
static uint64_t default_spare_memory(void)
{
	struct sysinfo host = { 0 };

	sysinfo(&host);
	return MIN((uint64_t)host.totalram * host.mem_unit / 16, 256 << 20);
}

static void set_defaults(struct arena *arena, struct settings *out)
{
	*out = (struct settings){
		.profile = "default",
		.pool = { .spare_count = 8,
		          .spare_memory_bytes = default_spare_memory(),
		          .keeper_idle_ms = 600000,
		          .root_uid = 65530 },
		.sessions = session_settings_standard,
		.network = network_settings_standard,
		.packages = package_settings_standard,
		.serve = serve_settings_standard,
	};
	for (int i = 0; i < LIMIT_COUNT; i++) {
		out->defaults.value[i] = limit_rows[i].standard;
		out->ceilings.value[i] = limit_rows[i].ceiling;
		out->ceiling_keys[i] = arena_format(arena, "[ceilings] %s", limit_rows[i].key);
	}
}

int settings_read(struct arena *arena, const char *const *files, struct settings *out,
                  struct error *err)
{
	set_defaults(arena, out);
	for (; *files; files++)
		if (read_file(arena, *files, out, err) < 0 && err->kind != ERROR_NOT_FOUND)
			return -1;
	for (int i = 0; i < LIMIT_COUNT; i++)
		out->defaults.value[i] = MIN(out->defaults.value[i], out->ceilings.value[i]);
	if (out->pool.memory_bytes)
		out->defaults.value[LIMIT_MEMORY] =
			MIN(out->defaults.value[LIMIT_MEMORY], out->pool.memory_bytes);
	return route_settings_check(&out->routing, err);
}

int settings_load(struct arena *arena, struct settings *out, struct error *err)
{
	struct paths paths;

	if (paths_find(arena, &paths, err) < 0)
		return -1;
	const char *files[] = { PATHS_SYSTEM_CONFIG "/config.ini",
		                arena_format(arena, "%s/config.ini", paths.config), NULL };
	if (settings_read(arena, files, out, err) < 0)
		return -1;
	paths.containers = out->paths.containers ?: paths.containers;
	out->paths = paths;
	return 0;
}
