/* syscalls.h - the names of this architecture's system calls, and of their arguments' values. */
#pragma once

#include "base/error.h"
#include "contract/filter.h"

enum { SYSCALL_ELSEWHERE = FILTER_MAX_CALLS };

/* Fills `calls` and `call_count`. */
void syscalls_list(struct filter *filter);

/* The index in `calls` of a name in lower case, or SYSCALL_ELSEWHERE if only other architectures
 * have it. A name that none has is an error. */
int syscalls_find(const struct filter *filter, const char *name, struct error *err);

/* The value of a name such as AF_UNIX. */
int syscalls_constant(const char *name, uint32_t *out, struct error *err);
