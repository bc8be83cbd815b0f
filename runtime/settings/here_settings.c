/* here_settings.c - the sections [here], [here-ceilings] and [project PATH] of the settings. */
#include "settings/here_settings.h"

#include <string.h>

#include "settings/profile_file.h"

#define FIELD(member) offsetof(struct project_settings, member)

static int parse_cache(const struct inifile_entry *entry, void *field, struct error *err)
{
	const char *path = entry->value + strspn(entry->value, "~") + 1;

	if (strncmp(entry->value, "~/", 2) != 0 || !path[strspn(path, "./")] || strstr(path, ".."))
		return error_set(err, ERROR_INVALID,
		                 "write a directory under the home, such as ~/.cache");
	strings_add(entry->arena, field, path);
	return 0;
}

void project_settings_keys(struct inifile_key keys[PROJECT_KEY_COUNT])
{
	static const struct inifile_key others[PROJECT_KEY_COUNT - LIMIT_COUNT] = {
		{ "net", profile_parse_net, FIELD(net) },
		{ "profile", profile_parse_name, FIELD(profile) },
		{ "bind", profile_parse_bind, FIELD(binds) },
		{ "env", inifile_item, FIELD(env) },
		{ "hold", inifile_item, FIELD(holds) },
		{ "cache", parse_cache, FIELD(caches) },
	};

	inifile_limit_keys(keys, inifile_limit, FIELD(limits));
	memcpy(keys + LIMIT_COUNT, others, sizeof(others));
}

void *project_settings_open(const struct inifile_entry *heading, void *field, struct error *err)
{
	struct here_settings *here = field;

	if (heading->value[0] != '/' && strncmp(heading->value, "~/", 2) != 0) {
		error_set(err, ERROR_INVALID,
		          "name the project's directory, as in [project ~/src/app]");
		return NULL;
	}
	struct project_settings *project = LIST_ADD(heading->arena, &here->projects);
	return inifile_path(heading, &project->path, err) < 0 ? NULL : project;
}
