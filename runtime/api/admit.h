/* admit.h - what a caller other than the owner may ask for. A call can only narrow it. */
#pragma once

#include "engine/call.h"

struct grant {
	const char *section; /* of the settings, where the owner changes it */
	const char *net;     /* the widest allowed: none, allow:LIST or outbound */
	struct strings profiles;
	bool packages;
	const char *tenant; /* the only one that the caller may act as, or NULL */
	bool any_profile;
};

/* Checks the values that the owner wrote in the settings. */
int admit_check_grant(const struct grant *grant, struct error *err);

/* Refuses what the grant does not cover, and decides the call's tenant, session and network. */
int admit_call(struct arena *arena, const struct settings *settings, const struct grant *grant,
               struct call *call, struct error *err);

/* "TENANT/", which starts the name of each of its sessions and of no other tenant's. */
const char *admit_session_prefix(struct arena *arena, const char *tenant);

/* A run of an admitted call, with no output and no cancellation yet. */
struct run admit_run(const struct settings *settings, struct call *call, const char *front);

/* Part of admit_call. Refuses the name of a list, such as requirements.txt, for which an index
 * would give whatever package has taken that name. */
int admit_packages(const struct strings *packages, struct error *err);
