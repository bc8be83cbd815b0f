/* spare.c - sandboxes that are built ahead of time. */
#include "keeper/spare.h"

#include <poll.h>
#include <sys/param.h>

#include "base/clock.h"
#include "keeper/jails.h"
#include "keeper/sources.h"
#include "keeper/spec_cache.h"
#include "keeper/templates.h"

enum {
	MAX_PER_SPEC = 4,
	/* Building a spare would slow the run that took the last one, so it waits for a jail to
	 * end, or for this long. */
	REFILL_DELAY_US = 100000,
	/* Taken younger than YOUNG_US: the spec gets one more spare. Older than OLD_US: one fewer.
	 */
	YOUNG_US = 10000,
	YOUNG_INTERPRETER_US = 60000,
	OLD_US = 10000000,
	/* What one takes, until it has been measured. */
	SPARE_BYTES = 1 << 20,
	INTERPRETER_BYTES = 8 << 20,
};

static struct jail_entry *oldest_spare(const struct keeper *keeper,
                                       const struct cached_spec *cached)
{
	struct jail_entry *oldest = NULL;

	for (struct jail_entry *jail = keeper->jails; jail; jail = jail->next)
		if (jail->cached == cached &&
		    poll(&(struct pollfd){ .fd = jail->channel }, 1, 0) == 0)
			oldest = jail;
	return oldest;
}

static void note_demand(struct keeper *keeper, struct cached_spec *cached,
                        const struct jail_entry *spare)
{
	uint64_t now_us = clock_now_us(), age_us = spare ? now_us - spare->since_us : 0;

	if (age_us < (cached->spec.prestart.argv.count ? YOUNG_INTERPRETER_US : YOUNG_US))
		cached->wanted = MIN(cached->wanted + 1, MAX_PER_SPEC);
	else if (age_us > OLD_US || !cached->wanted)
		cached->wanted = MAX(cached->wanted, 2) - 1;
	if (!spare && cached->wanted > 1)
		keeper->refill_due_us = 0;
	else if (keeper->refill_due_us <= now_us)
		keeper->refill_due_us = now_us + REFILL_DELAY_US;
	if (!cached->spare_bytes)
		cached->spare_bytes =
			cached->spec.prestart.argv.count ? INTERPRETER_BYTES : SPARE_BYTES;
	if (spare && keeper->shared_usage->memory_bytes[spare->order.slot])
		cached->spare_bytes =
			SPARE_BYTES + keeper->shared_usage->memory_bytes[spare->order.slot];
}

struct jail_entry *spare_take(struct keeper *keeper, struct cached_spec *cached, struct error *err)
{
	struct jail_entry *spare = oldest_spare(keeper, cached);
	struct jail_entry *jail = spare ? spare : jails_start(keeper, cached, false, err);

	if (spec_cache_allows_spares(cached))
		note_demand(keeper, cached, spare);
	return jail;
}

/* Under a user-wide cap, spares get only what the live sandboxes could never claim. */
static uint64_t memory_budget(const struct keeper *keeper)
{
	uint64_t left = keeper->pool.memory_bytes;

	if (!left)
		return keeper->pool.spare_memory_bytes;
	for (const struct jail_entry *jail = keeper->jails; jail; jail = jail->next)
		left -= jail->record.kind == SANDBOX_SPARE ? 0 : MIN(left, jail->claim_bytes);
	return MIN(left, keeper->pool.spare_memory_bytes);
}

uint64_t spare_room_for_templates(const struct keeper *keeper)
{
	return memory_budget(keeper) / 4 * 3;
}

/* The spec that was used last gets all that it wants, and the others take turns. */
static void share_budget(struct keeper *keeper)
{
	uint64_t count = keeper->pool.spare_count, bytes = memory_budget(keeper);

	bytes -= templates_trim(keeper, spare_room_for_templates(keeper));
	for (struct cached_spec *cached = keeper->specs; cached; cached = cached->next)
		cached->allowed = 0;
	for (const struct jail_entry *jail = keeper->jails; jail; jail = jail->next)
		if (jail->cached)
			jail->cached->spare_bytes =
				MAX(jail->cached->spare_bytes,
			            keeper->shared_usage->memory_bytes[jail->order.slot]);
	for (unsigned round = 0; round < MAX_PER_SPEC; round++)
		for (struct cached_spec *cached = keeper->specs; cached; cached = cached->next) {
			unsigned share = MIN(cached->wanted,
			                     cached == keeper->specs ? MAX_PER_SPEC : round + 1);
			for (; cached->allowed < share && count && cached->spare_bytes <= bytes;
			     count--) {
				cached->allowed++;
				bytes -= cached->spare_bytes;
			}
		}
}

/* Ends the spares of a spec that are too many, and returns whether it has too few. */
static bool trim(struct keeper *keeper, const struct cached_spec *cached)
{
	unsigned count = 0;

	for (struct jail_entry *jail = keeper->jails; jail; jail = jail->next)
		if (jail->cached == cached && ++count > cached->allowed)
			close(jails_take_channel(jail));
	return count < cached->allowed;
}

uint64_t spare_refill(struct keeper *keeper, uint64_t now_us)
{
	struct cached_spec *needy = NULL;
	struct error ignored;

	share_budget(keeper);
	for (struct cached_spec *cached = keeper->specs; cached; cached = cached->next)
		if (trim(keeper, cached) && !needy)
			needy = cached;
	if (!needy)
		return NEVER;
	/* One at a time, so that a caller never waits for more than that. */
	if (now_us >= keeper->refill_due_us && !jails_start(keeper, needy, true, &ignored))
		needy->wanted = 0;
	return keeper->refill_due_us;
}

void spare_drop_outdated(struct keeper *keeper)
{
	for (struct cached_spec *cached = keeper->specs; cached; cached = cached->next) {
		uint64_t stamp = sources_stamp(&cached->sources);
		if (stamp != cached->stamp)
			cached->wanted = 0;
		cached->stamp = stamp;
	}
}
