/* pattern.h - the calls that a rule is about, such as: read socket(arg0 == AF_UNIX) */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "seccomp/syscalls.h"

enum { PATTERN_MAX_TESTS = 24, PATTERN_ANY_CALL = -1 };

/* Compares 32 bits: the kernel ignores the upper half of an int, so a filter must too. */
struct test {
	uint32_t offset; /* in struct seccomp_data */
	uint32_t mask, value;
	uint16_t jump; /* BPF_JEQ, BPF_JGT or BPF_JGE */
	bool negated;
};

/* All must hold. */
struct tests {
	struct test *items;
	size_t count;
};

struct pattern {
	int call; /* an index in the filter's calls, or PATTERN_ANY_CALL */
	struct tests tests;
};

struct patterns {
	struct pattern *items;
	size_t count;
	bool if_allowed; /* they match only what the earlier rules allow */
};

/* Leaves out the calls that this architecture lacks. */
int patterns_parse(struct arena *arena, const struct filter *filter, const char *text,
                   struct patterns *out, struct error *err);
