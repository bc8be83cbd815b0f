/* spec_cache.c - the specs that were asked for last. */
#include "keeper/spec_cache.h"

#include <string.h>

#include "base/clock.h"
#include "keeper/filters.h"
#include "keeper/jails.h"
#include "keeper/layer.h"
#include "keeper/sources.h"

/* A spec with no spares is kept for its heirs, and they only help runs that follow closely. */
enum { MAX_RECENT = 16, RECENT_US = 3000000 };

static void dismiss_heirs(struct cached_spec *cached)
{
	while (cached->heir_count)
		close(cached->heirs[--cached->heir_count].link_fd);
}

static void free_entry(struct keeper *keeper, struct cached_spec *cached)
{
	for (struct jail_entry *jail = keeper->jails; jail; jail = jail->next) {
		if (jail->cached == cached)
			close(jails_take_channel(jail));
		if (jail->heir_spec == cached)
			jail->heir_spec = NULL;
	}
	dismiss_heirs(cached);
	layer_release_all(&cached->layers);
	close_slot(&cached->filter_fd);
	buffer_free(&cached->key);
	arena_free(&cached->arena);
	free(cached);
}

static struct cached_spec *new_entry(struct keeper *keeper, const struct buffer *wire_form,
                                     const struct layers *layers, const struct greeting *greeting,
                                     struct error *err)
{
	struct cached_spec *cached = keeper_alloc(sizeof(*cached));
	struct wire wire = wire_reader(&cached->arena, wire_form);

	wire_spec(&wire, &cached->spec);
	buffer_add(&cached->key, wire_form->data, wire_form->size);

	sources_list(&cached->arena, greeting->config_dir, &cached->spec.rules, &cached->sources);
	cached->stamp = sources_stamp(&cached->sources);
	cached->layers = *layers;
	layer_hold_all(layers);
	cached->filter_fd = filters_open(keeper, &cached->spec.rules, err);
	if (cached->filter_fd >= 0)
		return cached;
	free_entry(keeper, cached);
	return NULL;
}

/* Takes it out of the list. */
static struct cached_spec *find_entry(struct keeper *keeper, const struct buffer *wire_form,
                                      const struct layers *layers)
{
	for (struct cached_spec **link = &keeper->specs, *cached; (cached = *link);
	     link = &cached->next)
		if (buffer_equals(&cached->key, wire_form) &&
		    memcmp(cached->layers.items, layers->items,
		           layers->count * sizeof(struct layer *)) == 0) {
			*link = cached->next;
			return cached;
		}
	return NULL;
}

struct cached_spec *spec_cache_use(struct keeper *keeper, const struct buffer *wire_form,
                                   const struct layers *layers, const struct greeting *greeting,
                                   struct error *err)
{
	struct cached_spec *cached = find_entry(keeper, wire_form, layers);

	if (!cached && !(cached = new_entry(keeper, wire_form, layers, greeting, err)))
		return NULL;
	cached->uses++;
	cached->used_us = clock_now_us();
	cached->next = keeper->specs;
	return keeper->specs = cached;
}

/* A spare would keep the host's directories busy, and show their mounts as they once were. */
bool spec_cache_allows_spares(const struct cached_spec *cached)
{
	return !spec_has_binds(&cached->spec) && !cached->spec.upper_dir;
}

void spec_cache_sweep(struct keeper *keeper, bool all)
{
	uint64_t now_us = clock_now_us(), seen = 0, waiting = 0;

	for (struct cached_spec **link = &keeper->specs, *cached; (cached = *link);) {
		bool recent = seen++ < MAX_RECENT && now_us - cached->used_us < RECENT_US;
		bool has_spares =
			spec_cache_allows_spares(cached) && waiting++ < keeper->pool.spare_count;

		if (!recent)
			dismiss_heirs(cached);
		if (!all && (recent || has_spares) && !layer_any_stale(&cached->layers)) {
			link = &cached->next;
			continue;
		}
		*link = cached->next;
		free_entry(keeper, cached);
	}
}
