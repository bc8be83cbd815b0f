/* settings.h - the owner's configuration: built in, then /etc, then the user's config.ini. */
#pragma once

#include "contract/limits.h"
#include "contract/spec.h"
#include "settings/here_settings.h"
#include "settings/network_settings.h"
#include "settings/package_settings.h"
#include "settings/paths.h"
#include "settings/route_settings.h"
#include "settings/serve_settings.h"
#include "settings/session_settings.h"

/* Which runs may be forked from one template. */
enum forking { FORK_RELATED, FORK_TENANT, FORK_NO };

struct settings {
	struct paths paths;
	struct limits defaults, ceilings; /* every value is set; no default is above its ceiling */
	/* For each ceiling, the key that sets it, such as "[ceilings] timeout". */
	const char *ceiling_keys[LIMIT_COUNT];
	const char *profile; /* used when a request names none */
	struct pool pool;
	enum forking forking;

	struct here_settings here;
	struct session_settings sessions;
	struct network_settings network;
	struct package_settings packages;
	struct serve_settings serve;
	struct route_settings routing;
};

int settings_load(struct arena *arena, struct settings *out, struct error *err);

/* The built-in settings, then each of `files` that exists. They end with NULL. Sets no paths. */
int settings_read(struct arena *arena, const char *const *files, struct settings *out,
                  struct error *err);
