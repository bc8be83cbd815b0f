/* spare.c - sandboxes that are built ahead of time. */
#include "keeper/spare.h"

#include <poll.h>
#include <sys/param.h>

#include "base/clock.h"
#include "keeper/box.h"
#include "keeper/kind.h"
#include "keeper/sources.h"

enum {
	MAX_OF_A_KIND = 4,
	/* Building a spare would slow the run that took the last one, so it waits for a jail to
	 * end, or for this long. */
	REFILL_DELAY_US = 100000,
	/* A spare that is taken younger was not ready, and its kind needs more; older, fewer. */
	YOUNG_US = 10000,
	YOUNG_INTERPRETER_US = 60000,
	OLD_US = 10000000,
	/* What one takes, until it has been measured. */
	SPARE_BYTES = 1 << 20,
	INTERPRETER_BYTES = 8 << 20,
};

static struct box *oldest_spare(const struct keeper *keeper, const struct kind *kind)
{
	struct box *oldest = NULL;

	for (struct box *box = keeper->boxes; box; box = box->next)
		if (box->kind == kind && poll(&(struct pollfd){ .fd = box->channel }, 1, 0) == 0)
			oldest = box;
	return oldest;
}

static void note_demand(struct keeper *keeper, struct kind *kind, const struct box *spare)
{
	uint64_t now_us = clock_now_us(), age_us = spare ? now_us - spare->since_us : 0;

	if (age_us < (kind->spec.prestart_file ? YOUNG_INTERPRETER_US : YOUNG_US))
		kind->wanted = MIN(kind->wanted + 1, MAX_OF_A_KIND);
	else if (age_us > OLD_US || !kind->wanted)
		kind->wanted = MAX(kind->wanted, 2) - 1;
	if (!spare && kind->wanted > 1)
		keeper->refill_due_us = 0;
	else if (keeper->refill_due_us <= now_us)
		keeper->refill_due_us = now_us + REFILL_DELAY_US;
	if (!kind->spare_bytes)
		kind->spare_bytes = kind->spec.prestart_file ? INTERPRETER_BYTES : SPARE_BYTES;
	if (spare && keeper->ledger->memory_bytes[spare->order.slot])
		kind->spare_bytes = SPARE_BYTES + keeper->ledger->memory_bytes[spare->order.slot];
}

struct box *spare_take(struct keeper *keeper, struct kind *kind, struct error *err)
{
	struct box *spare = oldest_spare(keeper, kind);
	struct box *box = spare ? spare : box_start(keeper, kind, false, err);

	if (kind_can_wait(kind))
		note_demand(keeper, kind, spare);
	return box;
}

/* Under a user-wide cap, spares get only what the live sandboxes could never claim. */
static uint64_t memory_budget(const struct keeper *keeper)
{
	uint64_t left = keeper->pool.memory_bytes;

	if (!left)
		return keeper->pool.spare_memory_bytes;
	for (const struct box *box = keeper->boxes; box; box = box->next)
		left -= box->record.kind == SANDBOX_SPARE ? 0 : MIN(left, box->claim_bytes);
	return MIN(left, keeper->pool.spare_memory_bytes);
}

/* The kind that was used last gets all that it wants, and the others take turns. */
static void share_budget(struct keeper *keeper)
{
	uint64_t count = keeper->pool.spare_count, bytes = memory_budget(keeper);

	for (struct kind *kind = keeper->kinds; kind; kind = kind->next)
		kind->allowed = 0;
	for (const struct box *box = keeper->boxes; box; box = box->next)
		if (box->kind)
			box->kind->spare_bytes = MAX(box->kind->spare_bytes,
			                             keeper->ledger->memory_bytes[box->order.slot]);
	for (unsigned round = 0; round < MAX_OF_A_KIND; round++)
		for (struct kind *kind = keeper->kinds; kind; kind = kind->next) {
			unsigned share = MIN(kind->wanted,
			                     kind == keeper->kinds ? MAX_OF_A_KIND : round + 1);
			for (; kind->allowed < share && count && kind->spare_bytes <= bytes;
			     count--) {
				kind->allowed++;
				bytes -= kind->spare_bytes;
			}
		}
}

/* Ends the spares of a kind that are too many, and returns whether it has too few. */
static bool trim(struct keeper *keeper, const struct kind *kind)
{
	unsigned count = 0;

	for (struct box *box = keeper->boxes; box; box = box->next)
		if (box->kind == kind && ++count > kind->allowed)
			close(box_take_channel(box));
	return count < kind->allowed;
}

uint64_t spare_tend(struct keeper *keeper, uint64_t now_us)
{
	struct kind *needy = NULL;
	struct error ignored;

	share_budget(keeper);
	for (struct kind *kind = keeper->kinds; kind; kind = kind->next)
		if (trim(keeper, kind) && !needy)
			needy = kind;
	if (!needy)
		return NEVER;
	/* One at a time, so that a caller never waits for more than that. */
	if (now_us >= keeper->refill_due_us && !box_start(keeper, needy, true, &ignored))
		needy->wanted = 0;
	return keeper->refill_due_us;
}

void spare_drop_outdated(struct keeper *keeper)
{
	for (struct kind *kind = keeper->kinds; kind; kind = kind->next) {
		uint64_t stamp = sources_stamp(&kind->sources);
		if (stamp != kind->stamp)
			kind->wanted = 0;
		kind->stamp = stamp;
	}
}
