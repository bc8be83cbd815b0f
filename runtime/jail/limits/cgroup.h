/* cgroup.h - the sandbox's cgroup, which holds its limits, and one inside it for each command.
 *
 * With no controller at all there is no cgroup, and every cgroup_fd is -1. */
#pragma once

#include "jail/jail.h"

int cgroup_create(struct jail *jail, struct error *err);
int cgroup_add_task(const struct jail *jail, struct task *task, struct error *err);
void cgroup_remove_task(const struct jail *jail, struct task *task);
void cgroup_remove(struct jail *jail);

/* The number after `key` in one of a cgroup's files; "" is the file's only number. */
uint64_t cgroup_read(int cgroup_fd, const char *file, const char *key);

/* The memory that the kernel cannot take back, less `files_bytes` of what lies in tmpfs. */
uint64_t cgroup_memory(int cgroup_fd, uint64_t files_bytes, uint64_t *mapped_bytes);

void cgroup_kill(const struct task *task);

/* Freezing returns once nothing runs. */
void cgroup_freeze(const struct jail *jail, bool frozen);
