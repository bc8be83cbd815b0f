/* sandbox_list.h - all of one user's sandboxes: plain runs, sessions and containers. */
#pragma once

#include "base/buffer.h"
#include "settings/settings.h"

enum member_kind { MEMBER_RUN, MEMBER_SESSION, MEMBER_CONTAINER };

struct member {
	enum member_kind kind;
	const char *name, *image;
	const char *status;       /* running, idle, created or exited */
	const char *container_id; /* MEMBER_CONTAINER */
	uint64_t age_ms, memory_bytes;
	uint64_t status_ms; /* how long it has had its status */
};

struct sandbox_list {
	struct member *items;
	size_t count;
	size_t spares;
};

int sandbox_list_load(struct arena *arena, const struct settings *settings,
                      struct sandbox_list *out, struct error *err);

/* Whether it has a sandbox now. */
bool member_is_up(const struct member *member);

/* Adds an array of the members to `json`. */
void sandbox_list_emit(struct buffer *json, const char *key, const struct sandbox_list *roster);
void sandbox_list_print(const struct sandbox_list *roster);

/* Runs `tuckbox-docker containers VERB [ID]`, unless this user has never had a container.
 * Its stdout is added to `output`. */
int sandbox_list_ask_containers(const struct paths *paths, const char *verb, const char *id,
                                struct buffer *output, struct error *err);
