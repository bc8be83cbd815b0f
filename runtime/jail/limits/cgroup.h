/* cgroup.h - the sandbox's cgroup, which holds its limits, and one inside it for each command.
 *
 * With no controller at all there is no cgroup, and every cgroup_fd is -1. */
#pragma once

#include "jail/jail.h"

int cgroup_create(struct jail *jail, struct error *err);
int cgroup_limit_memory(const struct jail *jail, struct error *err);
int cgroup_add_task(const struct jail *jail, struct task *task, struct error *err);
void cgroup_remove_task(const struct jail *jail, struct task *task);
void cgroup_remove(struct jail *jail);

/* A failure of any of these fails the jail, so no verdict rests on the 0 that is returned. */

/* The number after `key` in one of a cgroup's files; "" is the file's only number. */
uint64_t cgroup_read(struct jail *jail, int cgroup_fd, const char *file, const char *key);
void cgroup_write(struct jail *jail, int cgroup_fd, const char *file, int value);

/* The memory that the kernel cannot take back, apart from the files of the sandbox's disk. */
uint64_t cgroup_memory(struct jail *jail, int cgroup_fd);

/* In the whole sandbox so far; 0 without the pids controller. */
uint64_t cgroup_refused_forks(struct jail *jail);

/* The part of cgroup_memory that reads the text of memory.stat. */
int cgroup_parse_memory(const char *text, uint64_t files_bytes, uint64_t *out, struct error *err);
