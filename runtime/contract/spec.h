/* spec.h - a sandbox, and a command to run in it, with nothing left to decide.
 *
 * The engine makes these, and the keeper and the jail carry them out. Two sandboxes whose specs
 * have the same wire form are interchangeable, which is what lets one be built ahead of time. */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "contract/limits.h"

/* For code that the working directory cannot hold. It is read-only inside, and no part of the
 * sandbox's disk; the caller writes there through a descriptor. */
#define SPEC_CODE_DIR "/dev/script"
#define SPEC_WORKSPACE "/workspace"

/* What the sandbox's host name resolves to. */
#define SPEC_HOSTNAME_ADDRESS "127.0.1.1"

/* The generated file that tells programs their memory limit. */
#define SPEC_MEMORY_FILE "/sys/fs/cgroup/memory.max"

/* An interpreter that was started ahead of time has this variable, which names a descriptor: the
 * start barrier. Its start-up hook reads that to the end; see tuckbox-language(5). */
#define SPEC_BARRIER_VARIABLE "TUCKBOX_START_BARRIER"

/* Docker's default set. In the program's user namespace these reach only its own files and
 * processes. Init relies on CAP_SYS_PTRACE not being among them. */
#define SPEC_ROOT_CAPABILITIES                                                                     \
	(1ULL << CAP_CHOWN | 1ULL << CAP_DAC_OVERRIDE | 1ULL << CAP_FOWNER | 1ULL << CAP_FSETID |  \
	 1ULL << CAP_KILL | 1ULL << CAP_SETGID | 1ULL << CAP_SETUID | 1ULL << CAP_SETPCAP |        \
	 1ULL << CAP_NET_BIND_SERVICE | 1ULL << CAP_NET_RAW | 1ULL << CAP_SYS_CHROOT |             \
	 1ULL << CAP_MKNOD | 1ULL << CAP_AUDIT_WRITE | 1ULL << CAP_SETFCAP)

/* Of the blank script that an interpreter is started on; see struct prestart. */
#define SPEC_BLANK_MODE 01644

enum { SPEC_MAX_LAYERS = 8 };

enum mount_kind {
	MOUNT_DISK,         /* an empty directory on the sandbox's disk */
	MOUNT_BIND,         /* a file or directory of the host */
	MOUNT_TMPFS,        /* a file system of its own, which counts as memory */
	MOUNT_OVERLAY,      /* a directory of the image, writable although the root is not */
	MOUNT_HOST_OVERLAY, /* a directory of the host, whose changes go to `upper_dir` */
	MOUNT_KIND_COUNT,
};

/* The mode of a device's bind is S_IFCHR, or this. */
#define SPEC_READ_ONLY_DEVICE (S_IFCHR | S_IRUSR)

struct mount_point {
	enum mount_kind kind;
	const char *target;     /* absolute; created if the image lacks it */
	const char *source;     /* of the two host kinds: an absolute path with no links in it */
	const char *upper_dir;  /* MOUNT_HOST_OVERLAY: a host directory, locked while mounted */
	uint64_t device, inode; /* what the caller saw at the source */
	uint64_t size_bytes;    /* MOUNT_TMPFS */
	uint32_t mode;          /* MOUNT_DISK, MOUNT_TMPFS */
	bool is_file;           /* MOUNT_BIND: anything but a directory */
	bool read_only, no_exec;
	bool counts_as_disk; /* the files of its source, or upper_dir, count against that limit */
};

static inline bool mount_has_source(const struct mount_point *point)
{
	return point->kind == MOUNT_BIND || point->kind == MOUNT_HOST_OVERLAY;
}

/* Mounted in order, after /proc and /dev. */
struct mount_points {
	struct mount_point *items;
	size_t count;
};

/* A small file laid over the image, such as /etc/hosts. */
struct inner_file {
	const char *path;
	const char *text;  /* NULL makes a directory */
	bool keep_content; /* the image's own file follows the text */
	bool is_link;      /* the text is its target */
};

struct inner_files {
	struct inner_file *items;
	size_t count;
};

enum rule_action { RULE_ALLOW, RULE_ERRNO, RULE_KILL, RULE_ACTION_COUNT };

/* One line of a profile's system call rules. */
struct rule {
	enum rule_action action;
	uint32_t errnum;    /* RULE_ERRNO; with 0 the call does nothing and succeeds */
	const char *calls;  /* names and argument tests, as tuckbox-profile(5) writes them */
	const char *origin; /* FILE:LINE */
};

/* A later rule overrides an earlier one. What no rule matches is refused. */
struct rules {
	struct rule *items;
	size_t count;
};

/* Beyond those that enforce `limits`, which these cannot raise. */
struct rlimit_setting {
	uint32_t resource;
	uint64_t soft, hard;
};

struct rlimit_settings {
	struct rlimit_setting *items;
	size_t count;
};

enum terminal_mode { TERMINAL_NONE, TERMINAL_PTY, TERMINAL_MERGED, TERMINAL_MODE_COUNT };

/* How to start an interpreter before its command is known. It then serves any command that has an
 * equal prestart, and gets the rest of that command at the start barrier. */
struct prestart {
	struct strings argv; /* the last word stands for the script; empty if there is none */
	struct strings env;
	bool merged; /* TERMINAL_MERGED */
	/* The script, if the interpreter opens it before it waits: a file in SPEC_WORKSPACE, which
	 * is a blank line until the caller fills it in place. Else NULL. */
	const char *blank_file;
};

struct command {
	struct strings argv; /* argv[0] is looked up in the PATH of env */
	struct strings env;  /* all of it, as NAME=VALUE */
	const char *workdir;
	uint32_t uid, gid;           /* as seen inside; every id is the same one on the host */
	enum terminal_mode terminal; /* three pipes, one pty, or stderr joined to stdout's pipe */
	uint32_t rows, columns;      /* TERMINAL_PTY */
	uint64_t timeout_ms, cpu_time_ms, output_bytes; /* or LIMIT_NONE */
	bool leave_running; /* its other processes outlive it, unless a limit ends it */
	/* If not 0, the sandbox's memory limit from now on. Only for its first command, so that
	 * runs with different limits can share their spares. */
	uint64_t memory_bytes;
	struct prestart prestart; /* with leave_running, one is then started for the next command */
	const int *template_fd;   /* or NULL. It is sent beside the wire form; see template.h */
	bool saves_template;      /* that file is then only the library */
};

struct spec {
	struct strings layers; /* squashfs files, the topmost first; with none, only `files` */
	bool writable;         /* the root */
	const char *upper_dir; /* a host directory that keeps the root's writes; or NULL */
	/* If it has a source: a host directory that is the root, in place of layers and `files`. It
	 * must hold /proc, /dev and, unless it is writable, the target of every mount. */
	struct mount_point root_bind;
	struct mount_points mounts;
	struct inner_files files;
	const char *hostname;
	uint32_t uid, gid;     /* of most of its commands */
	uint64_t capabilities; /* of the commands with uid 0, out of SPEC_ROOT_CAPABILITIES */
	bool host_network;
	bool hide_code; /* SPEC_CODE_DIR is an ordinary path, and code_fd leads nowhere inside */
	/* The memory limit ends the largest process, with a notice, and its command goes on. If
	 * that is a command's main process, the command ends as usual. */
	bool memory_ends_process;
	bool has_umask; /* or else it is 022 */
	uint32_t umask;
	bool records_calls;   /* by tracing, which is slow. Only for a sandbox with one command */
	struct limits limits; /* those of the sandbox; the command's three are 0 */
	/* The size of the machine, as its programs are told it. */
	uint64_t memory_bytes;
	uint32_t cores;
	struct rlimit_settings rlimits;
	struct rules rules;
	struct prestart prestart; /* the interpreter that a spare starts */
};

static inline bool spec_has_mount(const struct spec *spec, enum mount_kind kind)
{
	for (size_t i = 0; i < spec->mounts.count; i++)
		if (spec->mounts.items[i].kind == kind)
			return true;
	return false;
}

static inline bool spec_has_binds(const struct spec *spec)
{
	return spec_has_mount(spec, MOUNT_BIND) || spec_has_mount(spec, MOUNT_HOST_OVERLAY) ||
	       spec->root_bind.source;
}

/* What holds for all of one user's sandboxes together. 0 is no cap. */
struct pool {
	uint64_t memory_bytes, millicores, runs_per_hour;
	uint64_t spare_count, spare_memory_bytes; /* spare_count 0 turns spares off */
	uint64_t keeper_idle_ms;
	uint32_t root_uid;  /* the host uid and gid of the programs that root runs */
	const char *cgroup; /* a delegated cgroup v2 directory, "none", or NULL to find one */
};
