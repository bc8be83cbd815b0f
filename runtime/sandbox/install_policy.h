/* install_policy.h - the profile and limits of a sandbox that installs software: a package
 * installer, or the setup script of an image.
 *
 * The limits are those of [packages]. The owner's profiles and the ceilings of runs do not apply.
 */
#pragma once

#include "sandbox/request.h"
#include "settings/settings.h"

/* A request with no time limit, and as yet no root and no command. */
struct request install_policy_request(struct arena *arena, const struct settings *settings);

/* Says that `program` passed `limit` of `limits`, and how to raise it. Returns -1. */
int install_policy_explain(const struct settings *settings, const struct limits *limits,
                           enum limit limit, const char *program, struct error *err);
