/* profile.h - a named set of system call rules, limits, network mode, binds and variables. */
#pragma once

#include "contract/spec.h"
#include "settings/paths.h"

/* With all that it inherits folded in, the ancestors first. */
struct profile {
	struct rules rules;
	struct limits limits;
	const char *net;        /* as --net takes it, or NULL */
	struct strings binds;   /* as --bind takes them, with absolute host paths */
	struct strings devices; /* as --device takes them */
	struct strings env;     /* as --env takes them */
};

/* Whether it has a slash or ends in .ini. */
bool profile_names_file(const char *name);

/* Unless `name` is a file, it is looked for in the user's policy directory, then in /etc and then
 * among those shipped. The names of system calls are left for compile_filter to check. */
int profile_load(struct arena *arena, const struct paths *paths, const char *name,
                 struct profile *out, struct error *err);

/* Appends the rules, which no profile can override, that keep a program from leaving a setuid or
 * setgid file in a host directory. */
void profile_guard_host_files(struct arena *arena, struct rules *rules);

/* Has the jail note any call that can open a file for writing with O_NOATIME: through a mapping,
 * such a file changes with no change to its timestamps. Add these last, since later if-allowed
 * rules would not match the noted calls. */
void profile_notice_timeless_files(struct arena *arena, struct rules *rules);

/* Has the jail notice the calls that make IPC objects, which outlast every process. */
void profile_notice_ipc_objects(struct arena *arena, struct rules *rules);

/* Before profile_guard_host_files: chmod succeeds without the setuid and setgid bits, where the
 * guard would refuse it. dpkg and tar cannot work otherwise. */
void profile_drop_setid_bits(struct arena *arena, struct rules *rules);
