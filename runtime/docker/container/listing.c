/* listing.c - listing containers by filters, and removing those that are pruned or expired. */
#include "docker/container/listing.h"

#include <fcntl.h>
#include <regex.h>
#include <string.h>
#include <sys/stat.h>

#include "base/tree.h"
#include "catalog/catalog.h"
#include "docker/container/control.h"
#include "docker/container/fields.h"
#include "docker/container/layout.h"
#include "docker/notation.h"

#define TIDY_STAMP "tidied"
#define ALL_STATES "created running exited paused restarting removing dead"

enum { TIDY_EVERY_SECONDS = 60 };

struct strings filter_values(struct arena *arena, const json_t *filters, const char *name)
{
	struct strings values = document_strings(arena, filters, name);
	const char *key;
	json_t *wanted;

	json_object_foreach (json_object_get(filters, name), key, wanted)
		if (json_is_true(wanted))
			strings_add(arena, &values, key);
	return values;
}

int filters_check(const json_t *filters, const char *known, struct error *err)
{
	const char *name;
	json_t *values;

	json_object_foreach ((json_t *)filters, name, values) {
		if (!words_have(known, name))
			return fields_refuse(err, "the filter '%.64s'", name);
		if (!json_is_array(values) && !json_is_object(values))
			return error_set(err, ERROR_INVALID, "invalid filter '%s'", name);
	}
	return 0;
}

/* Each test returns whether the container passes, or fails on a bad value. */
static int test_id(const struct container *container, const char *value, struct error *err)
{
	(void)err;
	return strncmp(container->id, value, strlen(value)) == 0;
}

int filter_matches_name(const char *pattern, const char *name, struct error *err)
{
	regex_t compiled;

	if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
		return error_set(err, ERROR_INVALID, "invalid filter 'name=%.200s'", pattern);

	bool found = regexec(&compiled, name, 0, NULL, 0) == 0;
	regfree(&compiled);
	return found;
}

static int test_name(const struct container *container, const char *value, struct error *err)
{
	const char *rooted = arena_format(&container->store->arena, "/%s", container->name);

	return filter_matches_name(value, container->name, err)
	               ?: filter_matches_name(value, rooted, err);
}

/* KEY or KEY=VALUE */
static bool has_label(const json_t *labels, const char *value)
{
	size_t size = strcspn(value, "=");
	const char *label = json_string_value(json_object_getn(labels, value, size));

	return label && (!value[size] || strcmp(label, value + size + 1) == 0);
}

bool filter_matches_labels(const json_t *filters, const json_t *labels)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct strings values = filter_values(&arena, filters, "label");

	for (size_t i = 0; i < values.count; i++)
		if (!has_label(labels, values.items[i]))
			return false;
	return true;
}

static int test_not_label(const struct container *container, const char *value, struct error *err)
{
	(void)err;
	return !has_label(container->config.labels, value);
}

static int test_status(const struct container *container, const char *value, struct error *err)
{
	if (!words_have(ALL_STATES, value))
		return error_set(err, ERROR_INVALID, "invalid filter 'status=%.64s'", value);
	return strcmp(container_status_name(container), value) == 0;
}

static int test_exited(const struct container *container, const char *value, struct error *err)
{
	int64_t code;

	if (!integer_parse(value, &code))
		return error_set(err, ERROR_INVALID, "invalid filter 'exited=%.64s'", value);
	return container->state.status == STATE_EXITED && container->state.exit_code == code;
}

static int test_ancestor(const struct container *container, const char *value, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct paths *paths = &container->store->settings.paths;
	struct image wanted = { 0 }, own = { 0 };

	if (catalog_describe(&arena, paths, value, &wanted, err) < 0)
		return false;
	return strstr(container->image_id, wanted.digest) ||
	       (catalog_describe(&arena, paths, container->image_id, &own, err) == 0 &&
	        strings_has(&own.ancestors, wanted.digest));
}

static int test_volume(const struct container *container, const char *value, struct error *err)
{
	(void)err;
	for (size_t i = 0; i < container->mounts.count; i++) {
		const struct container_mount *mount = &container->mounts.items[i];
		if (strcmp(*value == '/' ? mount->target : mount->name, value) == 0)
			return true;
	}
	return false;
}

static int test_until(const struct container *container, const char *value, struct error *err)
{
	int64_t until_ns;

	if (time_parse(value, &until_ns, err) < 0)
		return -1;
	return container->created_ns < until_ns;
}

/* Every name must match: labels in all of their values, the rest in any. */
static int passes(const struct container *container, const json_t *filters, struct error *err)
{
	static const struct {
		const char *name;
		int (*test)(const struct container *, const char *, struct error *);
	} tests[] = {
		{ "id", test_id },
		{ "name", test_name },
		{ "label!", test_not_label },
		{ "status", test_status },
		{ "exited", test_exited },
		{ "until", test_until },
		{ "ancestor", test_ancestor },
		{ "volume", test_volume },
	};
	AUTO_ARENA struct arena arena = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(tests); i++) {
		struct strings values = filter_values(&arena, filters, tests[i].name);
		bool passed = !values.count;

		for (size_t j = 0; j < values.count; j++) {
			int verdict = tests[i].test(container, values.items[j], err);
			if (verdict < 0)
				return -1;
			passed |= verdict;
		}
		if (!passed)
			return false;
	}
	return filter_matches_labels(filters, container->config.labels);
}

static int newest_first(const void *a, const void *b)
{
	int64_t first = ((const struct container *)a)->created_ns,
		second = ((const struct container *)b)->created_ns;

	return (first < second) - (first > second);
}

/* A container that cannot be read, or has just been removed, must not hide the rest. */
static int list_matching(struct store *store, bool all, const json_t *filters,
                         struct containers *out, struct error *err)
{
	struct strings ids = { 0 };

	if (container_store_list(store, &ids, err) < 0)
		return -1;
	for (size_t i = 0; i < ids.count; i++) {
		AUTO_CONTAINER struct container container = CONTAINER_NONE;
		if (container_find(store, ids.items[i], &container, err) < 0 ||
		    (!all && !container_is_running(&container)))
			continue;

		int verdict = passes(&container, filters, err);
		if (verdict < 0)
			return -1;
		if (!verdict)
			continue;
		close_slot(&container.dir_fd);
		*LIST_ADD(&store->arena, out) = container;
		container = CONTAINER_NONE;
	}
	if (out->count)
		qsort(out->items, out->count, sizeof(*out->items), newest_first);
	return 0;
}

int listing_containers(struct store *store, bool all, int64_t limit, const json_t *filters,
                       struct containers *out, struct error *err)
{
	if (filters_check(filters, "id name label status exited ancestor volume", err) < 0)
		return -1;
	listing_tidy(store);
	if (list_matching(store, all || limit > 0 || json_object_get(filters, "status"), filters,
	                  out, err) < 0)
		return -1;
	while (limit > 0 && (int64_t)out->count > limit)
		container_close(&out->items[--out->count]);
	return 0;
}

void listing_free(struct containers *containers)
{
	while (containers->count)
		container_close(&containers->items[--containers->count]);
}

static int add_size(void *total, const struct tree_entry *entry, struct error *err)
{
	(void)err;
	if (S_ISREG(entry->stat.st_mode))
		*(json_int_t *)total += entry->stat.st_size;
	return 0;
}

json_t *listing_prune(struct store *store, const json_t *filters, struct error *err)
{
	AUTO_CONTAINERS struct containers found = { 0 };
	json_int_t total_bytes = 0;

	if (filters_check(filters, "until label label!", err) < 0 ||
	    list_matching(store, true, filters, &found, err) < 0)
		return NULL;

	json_t *deleted = json_array();
	for (size_t i = 0; i < found.count; i++) {
		const struct container *container = &found.items[i];
		json_int_t bytes = 0;

		if (container_is_running(container))
			continue;
		tree_walk(store->fd, arena_format(&store->arena, "%s/files", container->id),
		          &(struct tree_visitor){ .enter = add_size, .context = &bytes }, err);
		if (control_remove(container, false, err) < 0)
			continue;
		json_array_append_new(deleted, json_string(container->id));
		total_bytes += bytes;
	}
	return json_pack("{so sI}", "ContainersDeleted", deleted, "SpaceReclaimed", total_bytes);
}

static bool has_expired(const struct container *container)
{
	int64_t age_ms = (time_now_ns() - container->state.finished_ns) / 1000000;

	return container->expires && container->state.status == STATE_EXITED && age_ms >= 0 &&
	       (uint64_t)age_ms >= container->store->settings.sessions.keep_exited_ms &&
	       !layout_has_writes(container);
}

void listing_tidy(struct store *store)
{
	AUTO_CONTAINERS struct containers all = { 0 };
	struct error ignored; /* the next round tries again */
	struct stat stamp;

	if (fstatat(store->fd, TIDY_STAMP, &stamp, 0) == 0 &&
	    llabs(time_now_ns() / NS_PER_SECOND - stamp.st_mtime) < TIDY_EVERY_SECONDS)
		return;

	AUTO_CLOSE int fd = openat(store->fd, TIDY_STAMP, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (futimens(fd, NULL) < 0 || list_matching(store, true, NULL, &all, &ignored) < 0)
		return;
	container_store_sweep(store);
	control_sweep(store);
	for (size_t i = 0; i < all.count; i++)
		if (has_expired(&all.items[i]))
			control_remove(&all.items[i], false, &ignored);
}
