/* plan.h - from a request to a spec and a command. Reads files, and starts and changes nothing. */
#pragma once

#include "catalog/catalog.h"
#include "catalog/language.h"
#include "sandbox/request.h"
#include "settings/settings.h"

struct plan {
	struct spec spec;
	struct command command;
	struct limits limits; /* all of them, resolved */
	struct image image;
	struct language language; /* of the code or the image; name is NULL if neither has one */
	const char *code_name;    /* the code's file under SPEC_CODE_DIR; NULL for exec */
	const char *net;          /* as --net takes it; never NULL */
	bool may_prestart; /* the code could not tell that its interpreter had been waiting */
};

/* A caller may adjust the plan before it opens the sandbox. */
int plan_make(struct arena *arena, const struct settings *settings, const struct request *request,
              struct plan *out, struct error *err);

/* After the last adjustment, for a sandbox that serves one run: lets a spare start its
 * interpreter ahead of time, if the plan allows that. */
void plan_prestart(struct plan *plan);

/* The steps of plan_make that others use to adjust a plan. */

/* Defaults, then `profile`, then `asked`. What is asked above a ceiling is refused, and the
 * rest is lowered to it. */
int plan_limits(const struct settings *settings, const struct limits *profile,
                const struct limits *asked, struct limits *out, struct error *err);

/* Adds a bind of the host's `source`. A writable one needs profile_guard_host_files as well. */
int plan_bind(struct arena *arena, struct spec *spec, const char *source, const char *target,
              bool read_only, struct error *err);

/* Sets NAME=VALUE in `env`, in place of an earlier value. */
void plan_set_variable(struct arena *arena, struct strings *env, const char *assignment);
