/* keeper.h - the state of the keeper, which the files of this folder share.
 *
 * The keeper is one thread that waits for nothing but its poll. It runs in a mount namespace of its
 * own, and for an ordinary user in a user namespace too, so all that it mounts goes with it. */
#pragma once

#include <sys/stat.h>

#include "contract/setup.h"
#include "sandbox/clients.h"

#define NEVER UINT64_MAX

/* An image or a package layer, mounted in the stage. */
struct layer {
	struct layer *next;
	struct stat identity;
	char dir[16];
	int file_fd;
	int server_fd; /* the channel to its server or its unpacker, or -1 */
	int fuse_fd;   /* while its server lives; or -1 */
	int copy_fd;   /* its unpacked copy, locked against removal; or -1 */
	pid_t unpacker;
	struct error failure; /* of the unpacker, if `failed` */
	bool mounted, failed;
	bool stale; /* it serves no new sandbox, and goes with the last old one */
	unsigned users;
	uint64_t used_us;
	char path[];
};

struct layers {
	struct layer *items[SPEC_MAX_LAYERS];
	size_t count;
};

/* A process that can become a jail, with its root mounted; see contract/setup.h. */
struct heir {
	pid_t pid;
	int link_fd;
	unsigned generation;
};

enum { MAX_HEIRS = 8 };

/* Sandboxes that are interchangeable, and what it takes to build one. */
struct cached_spec {
	struct cached_spec *next; /* used less recently */
	struct arena arena;
	struct buffer key; /* the spec's wire form */
	struct spec spec;
	struct strings sources;
	uint64_t stamp; /* of the sources */
	struct layers layers;
	int filter_fd;
	unsigned wanted, allowed; /* spares: by demand, and within the budget */
	uint64_t spare_bytes;
	uint64_t uses, used_us;
	struct heir heirs[MAX_HEIRS]; /* whose roots no sandbox has */
	size_t heir_count;
};

/* A jail. */
struct jail_entry {
	struct jail_entry *next;
	struct heir process;
	struct order order;
	struct cached_spec *heir_spec; /* to which its heir is to go, or NULL */
	struct layers layers;
	uint64_t since_us, claim_bytes; /* the most memory that it may come to hold */
	int64_t risen_bytes; /* of the host's memory, since the keeper began to poll for this jail
	                      */
	struct record record;
	int monitor_fd;             /* a pidfd of the monitor that opened it, or -1 */
	struct cached_spec *cached; /* while it waits as a spare */
	int channel;                /* likewise */
};

struct keeper {
	struct arena arena;
	const char *runtime_dir, *cache_dir, *scratch_dir, *cgroup_setting;
	bool scoped;     /* systemd has started it in a scope */
	bool privileged; /* root, whose programs need an id of their own */
	uint64_t id, build, network;
	unsigned serial;

	struct daemon daemon;
	bool retired; /* it takes no new request, and leaves with its last sandbox */
	bool stopping, was_busy;
	unsigned stopped_checks; /* in a row that have found a child stopped */
	uint64_t busy_us, refill_due_us;
	uint64_t terminate_us; /* after SIGTERM: until when the monitors are waited for; else 0 */

	struct keeper_facts facts;
	bool fuse_tried;
	int base_fd, pool_fd; /* the delegated cgroup, and the one in it that holds every sandbox */
	int shared_usage_fd;
	struct shared_usage *shared_usage;
	struct pool pool;
	bool has_pool;
	struct guard {
		int meminfo_fd;
		struct host_memory {
			int64_t committed_bytes, available_bytes;
		} last;
		uint64_t due_us;
	} guard;

	struct layer *layers;
	struct filter_entry *filters;
	struct cached_spec *specs;
	struct jail_entry *jails;
	struct template_entry *templates;
	struct clients clients;
};

static inline uint32_t keeper_host_id(const struct keeper *keeper)
{
	return keeper->privileged ? keeper->pool.root_uid : 0;
}

static inline void *keeper_alloc(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		abort();
	return memory;
}
