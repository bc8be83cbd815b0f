/* kind.c - the specs that were asked for last. */
#include "keeper/kind.h"

#include <string.h>

#include "base/clock.h"
#include "keeper/box.h"
#include "keeper/filters.h"
#include "keeper/layer.h"
#include "keeper/sources.h"

/* A kind with no spares is kept for its heirs, and they only help runs that follow closely. */
enum { MAX_RECENT = 16, RECENT_US = 3000000 };

static void dismiss_heirs(struct kind *kind)
{
	while (kind->heir_count)
		close(kind->heirs[--kind->heir_count].link_fd);
}

static void kind_free(struct keeper *keeper, struct kind *kind)
{
	for (struct box *box = keeper->boxes; box; box = box->next) {
		if (box->kind == kind)
			close(box_take_channel(box));
		if (box->heir_kind == kind)
			box->heir_kind = NULL;
	}
	dismiss_heirs(kind);
	layer_release_all(&kind->layers);
	close_slot(&kind->filter_fd);
	buffer_free(&kind->key);
	arena_free(&kind->arena);
	free(kind);
}

static struct kind *kind_new(struct keeper *keeper, const struct buffer *wire_form,
                             const struct layers *layers, const struct greeting *greeting,
                             struct error *err)
{
	struct kind *kind = keeper_alloc(sizeof(*kind));
	struct wire wire = wire_reader(&kind->arena, wire_form);

	wire_spec(&wire, &kind->spec);
	buffer_add(&kind->key, wire_form->data, wire_form->size);

	sources_list(&kind->arena, greeting->config_dir, &kind->spec.rules, &kind->sources);
	kind->stamp = sources_stamp(&kind->sources);
	kind->layers = *layers;
	layer_hold_all(layers);
	kind->filter_fd = filters_open(keeper, &kind->spec.rules, err);
	if (kind->filter_fd >= 0)
		return kind;
	kind_free(keeper, kind);
	return NULL;
}

/* Takes it out of the list. */
static struct kind *kind_find(struct keeper *keeper, const struct buffer *wire_form,
                              const struct layers *layers)
{
	for (struct kind **link = &keeper->kinds, *kind; (kind = *link); link = &kind->next)
		if (buffer_equals(&kind->key, wire_form) &&
		    memcmp(kind->layers.items, layers->items,
		           layers->count * sizeof(struct layer *)) == 0) {
			*link = kind->next;
			return kind;
		}
	return NULL;
}

struct kind *kind_use(struct keeper *keeper, const struct buffer *wire_form,
                      const struct layers *layers, const struct greeting *greeting,
                      struct error *err)
{
	struct kind *kind = kind_find(keeper, wire_form, layers);

	if (!kind && !(kind = kind_new(keeper, wire_form, layers, greeting, err)))
		return NULL;
	kind->uses++;
	kind->used_us = clock_now_us();
	kind->next = keeper->kinds;
	return keeper->kinds = kind;
}

/* A spare would keep the host's directories busy, and show their mounts as they once were. */
bool kind_can_wait(const struct kind *kind)
{
	return !spec_has_binds(&kind->spec) && !kind->spec.upper_dir;
}

void kind_sweep(struct keeper *keeper, bool all)
{
	uint64_t now_us = clock_now_us(), seen = 0, waiting = 0;

	for (struct kind **link = &keeper->kinds, *kind; (kind = *link);) {
		bool recent = seen++ < MAX_RECENT && now_us - kind->used_us < RECENT_US;
		bool has_spares = kind_can_wait(kind) && waiting++ < keeper->pool.spare_count;

		if (!recent)
			dismiss_heirs(kind);
		if (!all && (recent || has_spares) && !layer_any_stale(&kind->layers)) {
			link = &kind->next;
			continue;
		}
		*link = kind->next;
		kind_free(keeper, kind);
	}
}
