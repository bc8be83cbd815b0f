/* keeper.h - the caller's side of the keeper. */
#pragma once

#include "contract/protocol.h"
#include "settings/settings.h"

/* Lists the live sandboxes and the spares. It starts no keeper. */
int keeper_list(struct arena *arena, const struct settings *settings, struct sandbox_entries *out,
                struct error *err);

/* Ends every sandbox and the keeper, and returns when they are gone. */
int keeper_stop(const struct settings *settings, struct error *err);

/* What the keeper found that this host can do. Starts one if there is none. */
int keeper_describe(const struct settings *settings, struct keeper_facts *out, struct error *err);

/* The first half of sandbox_open. Returns a channel to a jail. */
int keeper_open(const struct settings *settings, const struct spec *spec, const char *label,
                const char *image, struct error *err);

/* Counts one run against the hourly limit, for a command in a sandbox that is open already. */
int keeper_count_run(const struct settings *settings, struct error *err);
