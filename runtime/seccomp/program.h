/* program.h - writing the BPF program of a filter. */
#pragma once

#include "seccomp/pattern.h"

/* A failed test must be able to jump over the rest of its branch in one byte. */
enum { BRANCH_MAX_TESTS = 80 };

struct branch {
	struct tests tests;
	uint32_t action;
	const char *origin; /* NULL where no rule names the call */
};

/* What becomes of one call. The first branch has no tests, and the last that matches holds. */
struct branches {
	struct branch *items;
	size_t count;
};

/* `calls` has one item for each of filter->calls. */
int program_write(struct filter *filter, const struct branches *calls, struct error *err);
int program_too_long(struct error *err);
