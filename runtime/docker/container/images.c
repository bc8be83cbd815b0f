/* images.c - listing images from the catalog, and changing them through tuckbox-image. */
#include "docker/container/images.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/spawn.h"
#include "catalog/architecture.h"
#include "catalog/catalog.h"
#include "catalog/reference.h"
#include "docker/container/listing.h"
#include "docker/notation.h"

const char *images_full_name(struct arena *arena, const char *name, struct error *err)
{
	name = reference_normalise(arena, name, err);
	if (!name) {
		error_wrap(err, "invalid reference format");
		return NULL;
	}
	return *reference_suffix(name) ? name : arena_format(arena, "%s:latest", name);
}

static int describe(struct store *store, const char *name, struct image *out, struct error *err)
{
	const char *full = images_full_name(&store->arena, name, err);

	*out = (struct image){ 0 };
	if (!full)
		return -1;
	if (catalog_describe(&store->arena, &store->settings.paths, name, out, err) == 0)
		return 0;
	return err->kind == ERROR_NOT_FOUND
	               ? error_set(err, ERROR_NOT_FOUND, "No such image: %s", full)
	               : -1;
}

static json_t *summarise(struct arena *arena, const struct image *image)
{
	json_auto_t *config = document_of_configuration(image);

	return json_pack("{ss ss s[] s[] sI sI si so si}", "Id",
	                 arena_format(arena, "sha256:%s", image->digest), "ParentId", "",
	                 "RepoTags", "RepoDigests", "Created", (json_int_t)image->created_s, "Size",
	                 (json_int_t)image->size_bytes, "SharedSize", -1, "Labels",
	                 json_incref(json_object_get(config, "Labels")) ?: json_object(),
	                 "Containers", -1);
}

static bool is_wanted(struct arena *arena, const struct strings *patterns, const char *name)
{
	const char *repository = arena_copy(arena, name, (size_t)(reference_suffix(name) - name));

	for (size_t i = 0; i < patterns->count; i++)
		if (fnmatch(patterns->items[i], name, FNM_PATHNAME) == 0 ||
		    fnmatch(patterns->items[i], repository, FNM_PATHNAME) == 0)
			return true;
	return !patterns->count;
}

static bool is_untagged(const char *name)
{
	return strncmp(name, CATALOG_UNTAGGED, strlen(CATALOG_UNTAGGED)) == 0;
}

static int newest_first(const void *a, const void *b)
{
	const struct image *first = a, *second = b;

	if (first->created_s != second->created_s)
		return first->created_s < second->created_s ? 1 : -1;
	return strcmp(first->digest ?: "", second->digest ?: "")
	               ?: strcmp(first->name, second->name);
}

json_t *images_list(struct store *store, const json_t *filters, struct error *err)
{
	struct arena *arena = &store->arena;
	struct strings patterns = filter_values(arena, filters, "reference");
	struct strings dangling = filter_values(arena, filters, "dangling");
	struct images known;

	if (filters_check(filters, "reference dangling label", err) < 0 ||
	    catalog_list(arena, &store->settings.paths, &known, err) < 0)
		return NULL;
	if (known.count)
		qsort(known.items, known.count, sizeof(*known.items), newest_first);

	json_t *summaries = json_array(), *last = NULL;
	for (const struct image *image = known.items; known.count--; image++) {
		const char *name = images_full_name(arena, image->name, err);
		if (!image->digest || !name || !is_wanted(arena, &patterns, name) ||
		    (dangling.count &&
		     !strchr("tT1", *dangling.items[0]) == is_untagged(image->name)))
			continue;

		json_auto_t *summary = summarise(arena, image);
		if (!filter_matches_labels(filters, json_object_get(summary, "Labels")))
			continue;
		if (!strstr(document_text(last, "Id"), image->digest))
			json_array_append(summaries, last = summary);
		if (!is_untagged(image->name))
			document_append(last, strchr(name, '@') ? "RepoDigests" : "RepoTags",
			                json_string(name));
	}
	return summaries;
}

static json_t *summary_of(struct store *store, const struct image *image, struct error *err)
{
	json_auto_t *summaries = images_list(store, NULL, err);
	json_t *summary;
	size_t i;

	json_array_foreach (summaries, i, summary)
		if (strstr(document_text(summary, "Id"), image->digest))
			return json_incref(summary);
	return summaries ? summarise(&store->arena, image) : NULL;
}

json_t *images_inspect(struct store *store, const char *name, struct error *err)
{
	struct image image;
	json_auto_t *summary =
		describe(store, name, &image, err) < 0 ? NULL : summary_of(store, &image, err);

	if (!summary)
		return NULL;

	const struct architecture *arch = image.arch ? architecture_find(image.arch, err) : NULL;
	json_t *config = json_pack("{ss sn sn ss sn sn}", "User", "", "Env", "Cmd", "WorkingDir",
	                           "", "Entrypoint", "Labels");
	json_object_update_new(config, document_of_configuration(&image));
	return json_pack("{sO sO sO ss so ss so so ss ss sO s{ss s[O]}}", "Id",
	                 json_object_get(summary, "Id"), "RepoTags",
	                 json_object_get(summary, "RepoTags"), "RepoDigests",
	                 json_object_get(summary, "RepoDigests"), "Parent", "", "Comment",
	                 document_string(image.comment ?: ""), "Created",
	                 time_format((int64_t)(image.created_s & UINT32_MAX) * NS_PER_SECOND).text,
	                 "Author", document_string(image.author ?: ""), "Config", config,
	                 "Architecture", (arch ?: architecture_native())->oci, "Os", "linux",
	                 "Size", json_object_get(summary, "Size"), "RootFS", "Type", "layers",
	                 "Layers", json_object_get(summary, "Id"));
}

/* Runs `tuckbox image --json WORD...`, and returns what it printed. `passed_fd` is its
 * descriptor 3. Each descriptor may be -1. */
static json_t *run_with(struct store *store, const struct strings *words, int input_fd,
                        int progress_fd, int passed_fd, struct error *err)
{
	AUTO_CLOSE int reply_fd = memfd_create("reply", MFD_CLOEXEC);
	const int fds[] = { input_fd, reply_fd, progress_fd, passed_fd };
	struct strings argv = { 0 };

	strings_add(&store->arena, &argv, spawn_sibling(&store->arena, "tuckbox-image"));
	strings_split(&store->arena, &argv, "image --json", " ");
	strings_extend(&store->arena, &argv, words);
	if (reply_fd < 0) {
		error_errno(err, "create a file in memory");
		return NULL;
	}
	int status = spawn_run(
		&(struct spawn){ .argv = argv.items, .fds = fds, .fd_count = ARRAY_SIZE(fds) },
		err);
	lseek(reply_fd, 0, SEEK_SET);

	json_auto_t *reply = json_loadfd(reply_fd, 0, NULL);
	if (status == 0)
		return json_incref(reply) ?: json_array();
	for (enum error_kind kind = 0; kind <= ERROR_BUSY; kind++)
		if (strcmp(document_text(reply, "error.kind"), error_kind_name(kind)) == 0)
			error_set(err, kind, "%s", document_text(reply, "error.message"));
	return NULL;
}

/* The same for VERB -- FIRST [SECOND]. */
static json_t *run_helper(struct store *store, const char *const words[3], int progress_fd,
                          struct error *err)
{
	const char *all[] = { words[0], "--", words[1], words[2] };

	return run_with(store, &(struct strings){ all, words[2] ? 4 : 3 }, -1, progress_fd, -1,
	                err);
}

json_t *images_pull(struct store *store, const char *name, int progress_fd, struct error *err)
{
	const char *full = images_full_name(&store->arena, name, err);
	struct image before = { 0 }, after;
	struct error missing;

	if (!full)
		return NULL;
	bool had = catalog_describe(&store->arena, &store->settings.paths, name, &before,
	                            &missing) == 0;
	json_auto_t *reply = run_helper(store, (const char *[3]){ "pull", name }, progress_fd, err);
	if (!reply && !had) {
		const char *cause = arena_text(&store->arena, err->text);
		error_set(err, err->kind, "%.600s; %.400s", cause, missing.text);
	}
	if (!reply || describe(store, name, &after, err) < 0)
		return NULL;
	return json_pack("[s+ s+]", "Digest: sha256:", after.digest,
	                 had && strcmp(before.digest, after.digest) == 0
	                         ? "Status: Image is up to date for "
	                         : "Status: Downloaded newer image for ",
	                 full);
}

static json_t *report_loaded(struct arena *arena, const json_t *image)
{
	const char *name = document_text(image, "name");

	if (is_untagged(name))
		return json_sprintf("Loaded image ID: %s", document_text(image, "digest"));
	return json_sprintf("Loaded image: %s",
	                    images_full_name(arena, name, &(struct error){ 0 }) ?: "");
}

json_t *images_load(struct store *store, int archive_fd, struct error *err)
{
	const char *words[] = { "import", "--untagged", "-" };
	json_auto_t *reply = run_with(store, &(struct strings){ words, ARRAY_SIZE(words) },
	                              archive_fd, -1, -1, err);
	json_t *lines = reply ? json_array() : NULL, *image;
	size_t i;

	json_array_foreach (reply, i, image)
		json_array_append_new(lines, report_loaded(&store->arena, image));
	return lines;
}

int images_tag(struct store *store, const char *name, const char *new_name, struct error *err)
{
	struct image image;

	if (describe(store, name, &image, err) < 0)
		return -1;

	json_auto_t *reply = run_helper(store, (const char *[3]){ "tag", name, new_name }, -1, err);
	return reply ? 0 : -1;
}

/* A name with no tag stands for all its tags. */
static int add_saved_names(struct store *store, const char *typed, struct strings *out,
                           struct error *err)
{
	struct arena *arena = &store->arena;
	const char *name = *reference_suffix(typed) ? NULL : reference_normalise(arena, typed, err);
	const struct strings repository = { &name, 1 };
	size_t before = out->count;
	struct images known = { 0 };
	struct image image;

	if (name && catalog_list(arena, &store->settings.paths, &known, err) < 0)
		return -1;
	for (size_t i = 0; i < known.count; i++)
		if (is_wanted(arena, &repository, known.items[i].name))
			strings_add(arena, out, known.items[i].name);
	if (out->count > before)
		return 0;
	strings_add(arena, out, typed);
	return describe(store, typed, &image, err);
}

int images_save(struct store *store, const struct strings *names, int fd, struct error *err)
{
	struct strings words = { 0 };

	strings_split(&store->arena, &words, "archive --to-fd 3 --", " ");
	for (size_t i = 0; i < names->count; i++)
		if (add_saved_names(store, names->items[i], &words, err) < 0)
			return -1;

	json_auto_t *reply = run_with(store, &words, -1, -1, fd, err);
	return reply ? 0 : -1;
}

const char *images_derive(struct store *store, const char *base, const struct strings *layers,
                          const struct image *description, const struct strings *names,
                          struct error *err)
{
	struct arena *arena = &store->arena;
	AUTO_CLOSE int fd = memfd_create("description", MFD_CLOEXEC);
	AUTO_BUFFER struct buffer text = { 0 };
	struct strings words = { 0 };

	metadata_format(description, &text);
	if (fd < 0 || file_write_fd(fd, text.data, text.size) < 0) {
		error_errno(err, "create a file in memory");
		return NULL;
	}
	strings_add(arena, &words, "derive");
	for (size_t i = 0; i < names->count; i++)
		strings_add(arena, &words, arena_format(arena, "--tag=%s", names->items[i]));
	strings_extend(arena, &words,
	               &(struct strings){ (const char *[]){ "--", base, "/proc/self/fd/3" }, 3 });
	strings_extend(arena, &words, layers);

	json_auto_t *reply = run_with(store, &words, -1, -1, fd, err);
	return reply ? arena_text(arena, document_text(json_array_get(reply, 0), "digest")) : NULL;
}

static int check_unused(struct store *store, const char *name, const json_t *summary,
                        struct error *err)
{
	const char *id = document_text(summary, "Id");
	AUTO_CONTAINERS struct containers all = { 0 };

	if (listing_containers(store, true, 0, NULL, &all, err) < 0)
		return -1;
	for (size_t i = 0; i < all.count; i++)
		if (strcmp(all.items[i].image_id, id) == 0)
			return error_set(err, ERROR_BUSY,
			                 "conflict: unable to remove repository reference \"%s\" "
			                 "(must force) - "
			                 "container %.12s is using its referenced image %.12s",
			                 name, all.items[i].id, id + strlen("sha256:"));
	return 0;
}

/* A name stands for itself, and an id for all the names of its image. */
static int choose_names(struct store *store, const char *name, const json_t *summary, bool force,
                        struct strings *names, struct error *err)
{
	struct arena *arena = &store->arena;
	struct strings digests = document_strings(arena, summary, "RepoDigests");
	const char *full = images_full_name(arena, name, err);

	*names = document_strings(arena, summary, "RepoTags");
	strings_extend(arena, names, &digests);
	for (size_t i = 0; names->count > 1 && i < names->count; i++) {
		if (strcmp(names->items[i], full) == 0) {
			*names = (struct strings){ &names->items[i], 1 };
			return false;
		}
	}
	if (names->count > 1 && !force)
		return error_set(
			err, ERROR_BUSY,
			"conflict: unable to delete %.12s (must be forced) - image is referenced "
			"in multiple repositories",
			document_text(summary, "Id") + strlen("sha256:"));
	return force || check_unused(store, name, summary, err) == 0 ? true : -1;
}

json_t *images_remove(struct store *store, const char *name, bool force, struct error *err)
{
	struct image image;
	json_auto_t *summary =
		describe(store, name, &image, err) < 0 ? NULL : summary_of(store, &image, err);
	json_auto_t *report = json_array();
	struct strings names;
	int takes_all = summary ? choose_names(store, name, summary, force, &names, err) : -1;

	if (takes_all < 0)
		return NULL;

	bool has_names = names.count;
	if (!has_names)
		strings_add(&store->arena, &names, image.digest);
	for (size_t i = 0; i < names.count; i++) {
		json_auto_t *reply =
			run_helper(store, (const char *[3]){ "rm", names.items[i] }, -1, err);
		if (!reply)
			return NULL;
		if (has_names)
			json_array_append_new(report,
			                      json_pack("{ss}", "Untagged", names.items[i]));
	}
	if (takes_all && access(image.path, F_OK) < 0)
		json_array_append_new(report,
		                      json_pack("{sO}", "Deleted", json_object_get(summary, "Id")));
	return json_incref(report);
}
