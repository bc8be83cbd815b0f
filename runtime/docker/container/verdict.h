/* verdict.h - how the end of a command, the main one or an exec, looks to Docker's clients. */
#pragma once

#include "contract/result.h"
#include "docker/container/store.h"

struct verdict {
	int exit_code;
	bool out_of_memory;
	const char
		*reason;   /* for an end that Docker does not know, such as the disk limit; or "" */
	const char *lines; /* the notices and the reason, for stderr; or "" */
};

/* `result` is NULL if there is none, and `failure` then says why. */
struct verdict verdict_of(struct arena *arena, const struct result *result,
                          const struct error *failure);

/* Adds the command to the run log. */
void verdict_log(const struct container *container, const struct command *command,
                 const struct result *result, const struct error *failure);
