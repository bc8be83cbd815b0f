/* here_settings.h - the sections [here], [here-ceilings] and [project PATH] of the settings. */
#pragma once

#include "contract/limits.h"
#include "settings/inifile.h"

struct project_settings {
	const char *path; /* NULL for those of every project */
	struct limits limits;
	const char *net, *profile;
	struct strings binds, env;
	struct strings holds;  /* patterns, as in .gitignore */
	struct strings caches; /* directories under the home */
};

struct here_settings {
	struct project_settings all;
	struct limits ceilings; /* 0 where the size of the machine decides */
	struct {
		struct project_settings *items;
		size_t count;
	} projects;
};

enum { PROJECT_KEY_COUNT = LIMIT_COUNT + 7 };

/* Fills the table of keys, whose struct is a struct project_settings. */
void project_settings_keys(struct inifile_key keys[PROJECT_KEY_COUNT]);

/* For inifile_section.open, with a struct here_settings. */
void *project_settings_open(const struct inifile_entry *heading, void *field, struct error *err);
