/* arithmetic.h - sums and differences of limits and measurements, which must not wrap around. */
#pragma once

#include <stdint.h>

#define MIB(count) ((uint64_t)(count) << 20)
#define NEVER UINT64_MAX

/* a - b, or 0. */
static inline uint64_t less(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

/* a + b, or UINT64_MAX, which is LIMIT_NONE. */
static inline uint64_t plus(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}
