/* keeper.h - the caller's side of the keeper. */
#pragma once

#include "contract/template.h"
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

/* Returns the template that the keeper has under `key`, or -1. A caller who is advised to make one
 * must then call keeper_keep_template, with -1 if it could not. */
int keeper_find_template(const struct settings *settings, const struct buffer *key,
                         struct template_advice *out);
void keeper_keep_template(const struct settings *settings, const struct buffer *key, int fd);
void keeper_drop_templates(const struct settings *settings, const struct buffer *key_start);
