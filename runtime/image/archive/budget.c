/* budget.c - how much an import may unpack. */
#include "image/archive/budget.h"

#include "base/units.h"

#define FREE_BYTES (UINT64_C(512) << 20)

enum { RATIO = 100, ENTRY_BYTES = 1024, MAX_ENTRIES = 4000000 };

struct unpack_budget unpack_budget_start(uint64_t max_bytes)
{
	return (struct unpack_budget){ .allowed_bytes = max_bytes ? max_bytes : FREE_BYTES,
		                       .fixed = max_bytes > 0 };
}

void unpack_budget_earn(struct unpack_budget *budget, uint64_t input_bytes)
{
	if (budget->fixed)
		return;
	if (input_bytes > (BUDGET_MAX_BYTES - budget->allowed_bytes) / RATIO)
		budget->allowed_bytes = BUDGET_MAX_BYTES;
	else
		budget->allowed_bytes += input_bytes * RATIO >> 20 << 20;
}

int unpack_budget_spend(struct unpack_budget *budget, uint64_t bytes, struct error *err)
{
	uint64_t left = budget->allowed_bytes - budget->spent_bytes;

	if (++budget->entries > MAX_ENTRIES)
		return error_set(err, ERROR_REFUSED,
		                 "the archive has more than the limit of %d entries", MAX_ENTRIES);
	if (left < ENTRY_BYTES || bytes > left - ENTRY_BYTES)
		return error_set(err, ERROR_REFUSED,
		                 "the archive expands past its limit of %s; if you trust it, raise "
		                 "that with --max-size",
		                 units_format(UNIT_BYTES, budget->allowed_bytes).text);
	budget->spent_bytes += bytes + ENTRY_BYTES;
	return 0;
}
