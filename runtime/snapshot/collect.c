/* collect.c - mark and sweep, one family at a time. */
#include "snapshot/collect.h"

#include <string.h>

#include "snapshot/head.h"
#include "snapshot/manifest.h"

int collect_list_members(struct object_store *objects, struct arena *arena, struct strings *out,
                         struct error *err)
{
	strings_add(arena, out, objects->family.text);
	return store_list(objects->store, arena_format(arena, FORKS_FOLDER, objects->family.text),
	                  arena, out, err);
}

/* Returns whether the session exists and is of this family. `read` has the manifests seen. */
static int mark_member(struct object_store *objects, const char *id, struct digest_map *read,
                       struct digest_map *marks, struct error *err)
{
	AUTO_HEAD struct head head = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	int found =
		sha256_is_hex(id) ? head_load(objects->store, id, &head, &text, err) : STORE_ABSENT;

	if (found < 0)
		return error_wrap(err, "session %s", head.name ? head.name : id);
	if (!found || strcmp(head.family.text, objects->family.text) != 0)
		return false;
	for (size_t i = 0; i < head.count; i++) {
		const struct digest *snapshot = &head.items[i].snapshot;
		if (!digest_map_find(read, snapshot) &&
		    manifest_mark(objects, snapshot, marks, err) < 0)
			return error_wrap(err, "session %s", head.name);
		digest_map_add(read, snapshot, 0);
	}
	return true;
}

static int mark(struct object_store *objects, struct digest_map *marks, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_DIGEST_MAP struct digest_map read = { 0 };
	const char *forks = arena_format(&arena, FORKS_FOLDER, objects->family.text);
	struct strings members = { 0 };

	if (collect_list_members(objects, &arena, &members, err) < 0)
		return -1;
	for (size_t i = 0; i < members.count; i++) {
		int belongs = mark_member(objects, members.items[i], &read, marks, err);
		if (belongs < 0 || (!belongs && i > 0 &&
		                    store_remove(objects->store, forks, members.items[i], err) < 0))
			return -1;
	}
	return 0;
}

static int forget_family(struct object_store *objects, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *forks = arena_format(&arena, FORKS_FOLDER, objects->family.text);

	if (store_sweep(objects->store, objects->folder, err) < 0 ||
	    store_sweep(objects->store, forks, err) < 0)
		return -1;
	return store_remove(objects->store, FAMILIES_FOLDER, objects->family.text, err);
}

int collect_family(struct object_store *objects, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_DIGEST_MAP struct digest_map marks = { 0 };
	struct strings names = { 0 };
	struct digest name;

	if (object_store_lock(objects, err) < 0 || mark(objects, &marks, err) < 0 ||
	    store_list(objects->store, objects->folder, &arena, &names, err) < 0)
		return -1;
	for (size_t i = 0; i < names.count; i++)
		if (!(digest_parse(names.items[i], &name) && digest_map_find(&marks, &name)) &&
		    store_remove(objects->store, objects->folder, names.items[i], err) < 0)
			return -1;
	return marks.root ? 0 : forget_family(objects, err);
}

int collect_store(struct store *store, uint64_t wait_ms, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct strings families = { 0 };
	int status = 0;

	if (store_sweep(store, HEADS_FOLDER, err) < 0 ||
	    store_sweep(store, BACKUPS_FOLDER, err) < 0 ||
	    store_sweep(store, FAMILIES_FOLDER, err) < 0 ||
	    store_list(store, FAMILIES_FOLDER, &arena, &families, err) < 0)
		return -1;
	for (size_t i = 0; i < families.count; i++) {
		struct digest family;
		struct object_store objects;
		struct error failure;

		if (!digest_parse(families.items[i], &family))
			continue;
		struct sha256_hex id = digest_hex(&family);
		object_store_open(store, &id, wait_ms, &objects);
		if (collect_family(&objects, status < 0 ? &failure : err) < 0)
			status = -1;
		int unlocked = object_store_unlock(&objects, status < 0 ? &failure : err);
		object_store_close(&objects);
		if (unlocked < 0)
			return -1;
	}
	return status;
}
