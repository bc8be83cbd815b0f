/* setup.h - what the keeper gives a new jail.
 *
 * The jail starts in the keeper's stage: a directory that holds the mounted layers and the empty
 * directories of STAGE_DIRS, and which only the keeper's mount namespace has.
 *
 * Mounting a root is much of what a sandbox costs, and a read-only one keeps nothing of its user.
 * So a jail may fork an heir as soon as it has its root, and before it knows anything of a run. The
 * heir is the keeper's child, and becomes the next jail of that spec when it gets an order. It must
 * get none until the last one has exited with 0: sandboxes that had one root at the same time would
 * see each other's locks, leases and opens. */
#pragma once

#include <stdatomic.h>

#include "contract/wire.h"

#define STAGE_DIRS "root", "generated", "disk", "upper", "proc"

enum {
	SETUP_KEEPER_FD = 3,   /* carries the messages below; its end of file ends the sandbox */
	SETUP_FILTER_FD,       /* holds a struct filter */
	SETUP_SHARED_USAGE_FD, /* holds a struct shared_usage */
	SETUP_CGROUP_FD,       /* the parent of the sandbox's cgroup, if there are controllers */
	SETUP_SERVER_FD,       /* and those after it: readable once an image server has failed */
};

enum {
	SETUP_BEGIN = 1, /* struct setup, which an heir has already */
	SETUP_ORDER,     /* struct order, with the first channel */
	SETUP_HEIR,      /* from the jail: its heir's pid, with the heir's SETUP_KEEPER_FD */
	SETUP_STIR,      /* see struct shared_usage */
};

/* What all sandboxes of one spec have in common. */
struct setup {
	struct spec spec;
	struct strings layer_dirs; /* spec.layers, as names in the stage */
	const char *scratch_dir;   /* for a writable root that cannot be kept in memory */
	uint32_t host_id;          /* the program's uid and gid; 0 in an ordinary user's keeper */
	uint32_t controllers;      /* of enum controller */
	uint32_t server_count;
	uint64_t stamp; /* sandbox_stamp() */
};

struct order {
	char name[32]; /* of its cgroup, and of its directory in scratch_dir */
	uint32_t slot; /* its own in the shared usage */
	bool spare;
	bool leave_heir; /* never with a writable root */
};

void wire_setup(struct wire *wire, struct setup *setup);

enum { FILL_BYTES_PER_US = 18432 }; /* the fastest that a program is taken to allocate */

enum { SHARED_USAGE_SLOTS = 4096 };

/* A jail allows a rise of this part of its headroom. The rest may fill between two of the keeper's
 * looks. */
enum { HEADROOM_PER_RISE = 4 };

/* Memory that one keeper's jails share, to hold the user-wide caps that no cgroup holds, and to
 * let the keeper stand guard. */
struct shared_usage {
	_Atomic uint64_t memory_cap_bytes, millicores; /* 0 is no cap */
	_Atomic uint64_t cpu_paid_until_us;
	_Atomic uint32_t slot_count;
	_Atomic uint64_t memory_bytes[SHARED_USAGE_SLOTS];
	/* One look at the host's memory serves every sandbox that is idle. Its jail writes
	 * how far that may rise before it must look itself. The keeper negates that once it is
	 * on guard, and when it has risen so far, writes 0 and sends SETUP_STIR. */
	_Atomic int64_t allowed_rise_bytes[SHARED_USAGE_SLOTS];
};
