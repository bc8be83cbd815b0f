/* listing.c - summaries of containers, and the filters that choose among them. */
#include "docker/container/listing.h"

#include <fcntl.h>
#include <regex.h>
#include <string.h>
#include <sys/stat.h>

#include "base/tree.h"
#include "catalog/catalog.h"
#include "docker/container/control.h"
#include "docker/container/fields.h"
#include "docker/notation.h"

#define TIDY_STAMP "tidied"
#define ALL_STATES "created running exited paused restarting removing dead"

enum { TIDY_EVERY_SECONDS = 60 };

struct containers {
	struct entry {
		json_t *summary;
		int64_t created_ns;
	} * items;
	size_t count;
};

json_t *listing_inspect(const struct container *container)
{
	json_t *shown = json_copy(container->record);

	json_object_del(shown, "Tuckbox");
	return shown;
}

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

static int test_name(const struct container *container, const char *value, struct error *err)
{
	regex_t pattern;

	if (regcomp(&pattern, value, REG_EXTENDED | REG_NOSUB) != 0)
		return error_set(err, ERROR_INVALID, "invalid filter 'name=%.200s'", value);

	bool found = regexec(&pattern, container->name, 0, NULL, 0) == 0 ||
	             regexec(&pattern, document_text(container->record, "Name"), 0, NULL, 0) == 0;
	regfree(&pattern);
	return found;
}

static int test_label(const struct container *container, const char *value, struct error *err)
{
	size_t size = strcspn(value, "=");
	const char *label = json_string_value(
		json_object_getn(document_get(container->record, "Config.Labels"), value, size));

	(void)err;
	return label && (!value[size] || strcmp(label, value + size + 1) == 0);
}

static int test_not_label(const struct container *container, const char *value, struct error *err)
{
	return !test_label(container, value, err);
}

static int test_status(const struct container *container, const char *value, struct error *err)
{
	if (!words_have(ALL_STATES, value))
		return error_set(err, ERROR_INVALID, "invalid filter 'status=%.64s'", value);
	return strcmp(document_text(container->record, "State.Status"), value) == 0;
}

static int test_exited(const struct container *container, const char *value, struct error *err)
{
	int64_t code;

	if (!integer_parse(value, &code))
		return error_set(err, ERROR_INVALID, "invalid filter 'exited=%.64s'", value);
	return test_status(container, "exited", err) &&
	       document_integer(container->record, "State.ExitCode") == code;
}

static int test_ancestor(const struct container *container, const char *value, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct image image = { 0 };

	return catalog_describe(&arena, &container->store->settings.paths, value, &image, err) ==
	               0 &&
	       strstr(document_text(container->record, "Image"), image.digest);
}

static int test_until(const struct container *container, const char *value, struct error *err)
{
	int64_t until_ns;

	if (time_parse(value, &until_ns, err) < 0)
		return -1;
	return time_of(document_text(container->record, "Created")) < until_ns;
}

/* Every name must match: labels in all of their values, the rest in any. */
static int passes(const struct container *container, const json_t *filters, struct error *err)
{
	static const struct {
		const char *name;
		int (*test)(const struct container *, const char *, struct error *);
		bool needs_all;
	} tests[] = {
		{ "id", test_id, false },         { "name", test_name, false },
		{ "label", test_label, true },    { "label!", test_not_label, false },
		{ "status", test_status, false }, { "exited", test_exited, false },
		{ "until", test_until, false },   { "ancestor", test_ancestor, false },
	};
	AUTO_ARENA struct arena arena = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(tests); i++) {
		struct strings values = filter_values(&arena, filters, tests[i].name);
		size_t passed = 0;

		for (size_t j = 0; j < values.count; j++) {
			int verdict = tests[i].test(container, values.items[j], err);
			if (verdict < 0)
				return -1;
			passed += (size_t)verdict;
		}
		if (values.count && passed < (tests[i].needs_all ? values.count : 1))
			return false;
	}
	return true;
}

static json_t *status_of(const json_t *state)
{
	if (document_true(state, "Running"))
		return json_sprintf("Up %s",
		                    time_since(time_of(document_text(state, "StartedAt"))).text);
	if (strcmp(document_text(state, "Status"), "created") == 0)
		return json_string("Created");
	return json_sprintf("Exited (%d) %s ago", (int)document_integer(state, "ExitCode"),
	                    time_since(time_of(document_text(state, "FinishedAt"))).text);
}

static json_t *command_of(const json_t *record)
{
	AUTO_BUFFER struct buffer text = { 0 };
	json_t *item;
	size_t i;

	buffer_add_text(&text, document_text(record, "Path"));
	json_array_foreach (json_object_get(record, "Args"), i, item) {
		const char *word = json_string_value(item) ?: "";
		buffer_format(&text, strchr(word, ' ') ? " '%s'" : " %s", word);
	}
	return json_string(text.data);
}

static json_t *summarise(const json_t *record, int64_t created_ns)
{
	const char *network = document_text(record, "HostConfig.NetworkMode");

	return json_pack("{ss s[s] ss ss so sI s[] sO? ss so s{ss} s{s{s{}}} sO?}", "Id",
	                 document_text(record, "Id"), "Names", document_text(record, "Name"),
	                 "Image", document_text(record, "Config.Image"), "ImageID",
	                 document_text(record, "Image"), "Command", command_of(record), "Created",
	                 (json_int_t)(created_ns / NS_PER_SECOND), "Ports", "Labels",
	                 document_get(record, "Config.Labels"), "State",
	                 document_text(record, "State.Status"), "Status",
	                 status_of(json_object_get(record, "State")), "HostConfig", "NetworkMode",
	                 network, "NetworkSettings", "Networks", network, "Mounts",
	                 json_object_get(record, "Mounts"));
}

static int newest_first(const void *a, const void *b)
{
	int64_t first = ((const struct entry *)a)->created_ns,
		second = ((const struct entry *)b)->created_ns;

	return (first < second) - (first > second);
}

/* One that cannot be read, or has just gone, must not hide the rest. */
static int gather(struct store *store, bool all, const json_t *filters, struct containers *found,
                  struct error *err)
{
	struct strings ids = { 0 };

	if (store_list(store, &ids, err) < 0)
		return -1;
	for (size_t i = 0; i < ids.count; i++) {
		AUTO_CONTAINER struct container container = CONTAINER_NONE;
		if (container_find(store, ids.items[i], &container, err) < 0 ||
		    (!all && !document_true(container.record, "State.Running")))
			continue;

		int64_t created_ns = time_of(document_text(container.record, "Created"));
		int verdict = passes(&container, filters, err);
		if (verdict < 0)
			return -1;
		if (verdict)
			*LIST_ADD(&store->arena, found) =
				(struct entry){ summarise(container.record, created_ns),
				                created_ns };
	}
	return 0;
}

static json_t *list_matching(struct store *store, bool all, int64_t limit, const json_t *filters,
                             struct error *err)
{
	json_auto_t *summaries = json_array();
	struct containers found = { 0 };
	int status = gather(store, all, filters, &found, err);

	if (found.count)
		qsort(found.items, found.count, sizeof(*found.items), newest_first);
	for (size_t i = 0; i < found.count; i++)
		json_array_append_new(limit <= 0 || (int64_t)i < limit ? summaries : NULL,
		                      found.items[i].summary);
	return status < 0 ? NULL : json_incref(summaries);
}

json_t *listing_containers(struct store *store, bool all, int64_t limit, const json_t *filters,
                           struct error *err)
{
	if (filters_check(filters, "id name label status exited ancestor", err) < 0)
		return NULL;
	listing_tidy(store);
	return list_matching(store, all || limit > 0 || json_object_get(filters, "status"), limit,
	                     filters, err);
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
	if (filters_check(filters, "until label label!", err) < 0)
		return NULL;

	json_auto_t *summaries = list_matching(store, true, 0, filters, err);
	json_t *deleted = summaries ? json_array() : NULL, *summary;
	json_int_t total_bytes = 0;
	size_t i;

	json_array_foreach (summaries, i, summary) {
		AUTO_CONTAINER struct container container = CONTAINER_NONE;
		json_int_t bytes = 0;

		if (container_find(store, document_text(summary, "Id"), &container, err) < 0 ||
		    document_true(container.record, "State.Running"))
			continue;
		tree_walk(container.dir_fd, "files",
		          &(struct tree_visitor){ .enter = add_size, .context = &bytes }, err);
		if (control_remove(&container, false, err) < 0)
			continue;
		json_array_append_new(deleted, json_string(container.id));
		total_bytes += bytes;
	}
	return json_pack("{so sI}", "ContainersDeleted", deleted, "SpaceReclaimed", total_bytes);
}

static bool has_expired(const struct container *container)
{
	int64_t finished_ns = time_of(document_text(container->record, "State.FinishedAt"));
	int64_t age_ms = (time_now_ns() - finished_ns) / 1000000;

	return document_true(container->record, "Tuckbox.Expires") && finished_ns && age_ms >= 0 &&
	       (uint64_t)age_ms >= container->store->settings.sessions.keep_exited_ms;
}

void listing_tidy(struct store *store)
{
	struct strings ids = { 0 };
	struct error ignored; /* the next round tries again */
	struct stat stamp;

	if (fstatat(store->fd, TIDY_STAMP, &stamp, 0) == 0 &&
	    llabs(time_now_ns() / NS_PER_SECOND - stamp.st_mtime) < TIDY_EVERY_SECONDS)
		return;

	AUTO_CLOSE int fd = openat(store->fd, TIDY_STAMP, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (futimens(fd, NULL) < 0 || store_list(store, &ids, &ignored) < 0)
		return;
	store_sweep(store);
	for (size_t i = 0; i < ids.count; i++) {
		AUTO_CONTAINER struct container container = CONTAINER_NONE;
		if (container_find(store, ids.items[i], &container, &ignored) == 0 &&
		    has_expired(&container))
			control_remove(&container, false, &ignored);
	}
}
