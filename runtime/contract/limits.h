/* limits.h - the limits of a run. One table serves options, INI keys, JSON fields and --help. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/units.h"

enum limit {
	/* These three belong to one command. */
	LIMIT_TIMEOUT,
	LIMIT_CPU_TIME,
	LIMIT_OUTPUT,
	LIMIT_COMPILE_TIMEOUT, /* the timeout of the compiler's command, in its own sandbox */
	/* The rest belong to the sandbox: all of its commands together. */
	LIMIT_MEMORY,
	LIMIT_DISK,
	LIMIT_CPUS,
	LIMIT_CPU_SHARES,
	LIMIT_PIDS,
	LIMIT_OPEN_FILES,
	LIMIT_IO_READ,
	LIMIT_IO_WRITE,
	LIMIT_COUNT,
	LIMIT_FIRST_OF_SANDBOX = LIMIT_MEMORY,
};

/* 0 means "not said": a later layer of settings overrides only what it says. */
#define LIMIT_NONE UINT64_MAX

struct limits {
	uint64_t value[LIMIT_COUNT]; /* in the unit of its row */
};

struct limit_row {
	const char *option; /* cpu-time */
	const char *key;    /* cpu_time, in INI files */
	const char *field;  /* cpuTime, in JSON */
	enum unit unit;
	uint64_t least, standard, ceiling;
	const char *help;
};

extern const struct limit_row limit_rows[LIMIT_COUNT];

/* By any of its three names. Returns -1 if there is none. */
int limit_find(const char *name);

/* Takes a quantity or "none". */
int limit_parse(enum limit limit, const char *text, uint64_t *out, struct error *err);
struct units_text limit_format(enum limit limit, uint64_t value);

/* Overrides `limits` with each value that `layer` says. */
void limits_override(struct limits *limits, const struct limits *layer);

static inline bool limit_in_force(uint64_t value)
{
	return value != 0 && value != LIMIT_NONE;
}
