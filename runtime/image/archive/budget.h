/* budget.h - how much an import may unpack, so that a small file cannot fill the disk. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define BUDGET_MAX_BYTES (UINT64_C(32) << 30)

struct unpack_budget {
	uint64_t allowed_bytes, spent_bytes, entries;
	bool fixed; /* more input allows no more */
};

/* With `max_bytes` 0, the allowance is 512 MiB and what unpack_budget_earn adds, up to 32 GiB. */
struct unpack_budget unpack_budget_start(uint64_t max_bytes);

/* Allows 100 times the size of an input file. Real images stay under 10 times. */
void unpack_budget_earn(struct unpack_budget *budget, uint64_t input_bytes);

/* Counts one entry of that size, before it is written. */
int unpack_budget_spend(struct unpack_budget *budget, uint64_t bytes, struct error *err);
