/* record.h - what `tuckbox status` knows of a run, a session or a container.
 *
 * Records cross pipes, channels and lock files as they are. `version` stays first in every
 * build, so that a reader can tell a record that it cannot use. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "contract/protocol.h"

enum sandbox_state { STATE_RUNNING, STATE_IDLE, STATE_CREATED, STATE_EXITED };

struct record {
	uint64_t version; /* protocol_version() */
	enum sandbox_kind kind;
	enum sandbox_state state;
	int32_t pid;  /* of the process that opened the sandbox: a caller or a monitor */
	bool live;    /* a session whose sandbox stays between calls */
	bool unsaved; /* something of it exists only in memory, because a write failed */
	bool named;   /* a container that its user has given a name */
	bool written; /* a container whose removal would lose files */
	uint64_t created_us, changed_us; /* CLOCK_REALTIME; when it got its present state */
	uint64_t memory_bytes;           /* set by the keeper alone */
	char id[65], name[513], image[200];
};

struct records {
	struct record *items;
	size_t count;
};
