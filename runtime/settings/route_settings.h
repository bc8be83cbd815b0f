/* route_settings.h - the [provider NAME] and [route NAME] sections of the settings. */
#pragma once

#include <stdint.h>

#include "settings/inifile.h"

enum provider_api {
	PROVIDER_RUN,  /* POST /api/v1/run: another tuckbox */
	PROVIDER_EXEC, /* POST /api/v1/sandbox/exec: any server of that API */
};

struct provider {
	const char *name, *origin;
	const char *url; /* with no slash at the end; NULL for the local sandbox */
	const char *token_env, *ca_file;
	enum provider_api api;
	bool gpu, has_url_key;
};

enum condition { CONDITION_ANY, CONDITION_YES, CONDITION_NO };

/* Matches a request if all that it says is true of it. */
struct route {
	const char *name, *origin, *provider_name;
	const struct provider *provider;
	enum condition needs_gpu, network;
	uint64_t min_duration_ms;
	struct strings languages, tenants;
};

/* Starts zeroed. Both lists are in the order of the files. */
struct route_settings {
	struct {
		struct provider *items;
		size_t count;
	} providers;
	struct {
		struct route *items;
		size_t count;
	} routes;
};

/* The one that needs no section. */
extern const struct provider provider_local;

extern const struct inifile_key provider_settings_keys[], route_settings_keys[];

/* `field` is the struct route_settings. */
void *provider_settings_open(const struct inifile_entry *heading, void *field, struct error *err);
void *route_settings_open(const struct inifile_entry *heading, void *field, struct error *err);

/* Called when every file has been read. Gives each route its provider. */
int route_settings_check(struct route_settings *settings, struct error *err);

/* For a key that names a variable. A value that is no name may be a secret, so it is not shown. */
inifile_parser route_settings_variable;
