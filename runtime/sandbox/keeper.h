/* keeper.h - the caller's side of the keeper. */
#pragma once

#include "sandbox/daemon.h"
#include "settings/settings.h"

struct daemon keeper_daemon(const char *runtime_dir);

/* Adds a record for each sandbox and spare. It starts no keeper. If a keeper cannot be asked, the
 * records of the others are still added. */
int keeper_list(struct arena *arena, const struct settings *settings, struct records *out,
                struct error *err);

/* Makes the present keeper drain, so that the next request starts a new one. */
void keeper_replace(const struct settings *settings);

/* Ends every sandbox and the keeper, and returns when they are gone. A stuck keeper is killed. */
int keeper_stop(const struct settings *settings, struct error *err);

/* What the keeper found that this host can do. Starts one if there is none. */
int keeper_describe(const struct settings *settings, struct keeper_facts *out, struct error *err);

/* The first half of sandbox_open. Returns a channel to a jail. */
int keeper_open(const struct settings *settings, const struct spec *spec, enum sandbox_kind kind,
                const char *image, struct error *err);

/* Counts one run against the hourly limit, for a command in a sandbox that is open already. */
int keeper_count_run(const struct settings *settings, struct error *err);
