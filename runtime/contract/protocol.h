/* protocol.h - the messages between callers, the keeper and the jail. */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "contract/spec.h"

#define KEEPER_PROGRAM "tuckbox-keeper"
#define JAIL_PROGRAM "tuckbox-jail"

/* Any request may be answered with an error. A connection to the keeper carries one request. */
enum message_type {
	ANSWER = 1,
	KEEPER_STOP = 3, /* answered with end of file; these four numbers hold across builds */
	KEEPER_OPEN,     /* struct greeting and a spec; answered with a channel to a jail */
	KEEPER_DESCRIBE, /* struct greeting; answered with struct keeper_facts */
	KEEPER_RETIRED,  /* in place of an answer: ask again, of a new keeper */

	KEEPER_FIND_TEMPLATE,  /* a key; answered with struct template_advice, and any template */
	KEEPER_KEEP_TEMPLATE,  /* a key, with the template unless none could be made */
	KEEPER_DROP_TEMPLATES, /* the start of their keys */

	JAIL_OPEN,     /* answered with struct jail_facts, root_fd and code_fd */
	JAIL_START,    /* a command; answered with its streams, and later with JAIL_RESULT */
	JAIL_RESULT,   /* struct result */
	JAIL_SIGNAL,   /* struct signal_order */
	JAIL_END,      /* enum status */
	JAIL_SHARE,    /* with the jail's end of a new channel */
	JAIL_DESTROY,  /* answered with end of file */
	JAIL_RENAME,   /* the host name */
	JAIL_FREEZE,   /* bool; answered with whether a FILTER_NOTICE call was ever made */
	JAIL_USAGE,    /* answered with struct usage */
	JAIL_SPACES,   /* answered with its network namespace and the user namespace above it */
	JAIL_UPPER,    /* answered with the upper directory of its writable root */
	JAIL_COVER,    /* a path, with the file to mount that over; answered with the mount */
	JAIL_UNCOVER,  /* with such a mount */
	JAIL_PROGRESS, /* struct progress_order; answered in kind with the struct result so far */
	JAIL_CALLS,    /* answered with the names that spec.records_calls has gathered */
	JAIL_PING,     /* not answered: the caller sees that it has been read */
	MESSAGE_TYPE_COUNT,
};

enum sandbox_kind { SANDBOX_RUN, SANDBOX_SESSION, SANDBOX_CONTAINER, SANDBOX_SPARE };

/* Who asks the keeper, and under which settings. */
struct greeting {
	uint64_t build;   /* build_stamp() */
	uint64_t network; /* network_stamp() if the sandbox is to share the caller's, else 0 */
	struct pool pool;
	enum sandbox_kind kind;
	const char *config_dir, *image;
};

/* Differs between programs that cannot read each other's messages. */
uint64_t protocol_version(void);

/* Differs once the installed programs have changed. */
uint64_t build_stamp(void);

/* Differs between network namespaces. */
uint64_t network_stamp(void);

/* Differs between builds, between specs, and once the file of a layer has been replaced. */
uint64_t sandbox_stamp(uint64_t build, const struct buffer *spec, const struct stat *layers,
                       size_t layer_count);

struct jail_facts {
	uint64_t disk_device, stamp;
};

struct signal_order {
	int32_t signal, to_group;
};

struct progress_order {
	uint64_t timeout_ms; /* the command's new timeout, from now; LIMIT_NONE; or 0 to keep it */
	uint64_t measure;    /* whether to take a new reading first */
};

struct usage {
	uint64_t memory_bytes, cpu_us, pids;
};

enum controller {
	CONTROLLER_MEMORY = 1 << 0,
	CONTROLLER_CPU = 1 << 1,
	CONTROLLER_PIDS = 1 << 2,
	CONTROLLER_IO = 1 << 3,
};

struct keeper_facts {
	int32_t pid;
	uint32_t controllers; /* those that sandboxes get */
	bool fuse;            /* false: images are unpacked */
	char cgroup[512];     /* the directory of its subtree, or "" */
	char why_no_cgroup[512];
};
