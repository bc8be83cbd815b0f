/* profile.c - finding a profile, and folding in those that it inherits from. */
#include "settings/profile.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "settings/profile_file.h"

enum { MAX_ANCESTORS = 32 };

/* One file in the chain from the profile that was asked for to its last ancestor. */
struct chain_entry {
	const char *path;
	int place; /* where the search by name found it; -1 for a path */
	struct stat info;
	struct profile_file file;
};

bool profile_names_file(const char *name)
{
	const char *dot = strrchr(name, '.');

	return strchr(name, '/') || (dot && strcasecmp(dot, ".ini") == 0);
}

static int unknown_profile(struct arena *arena, const struct paths *paths, const char *name,
                           struct error *err)
{
	AUTO_BUFFER struct buffer names = { 0 };

	for (int i = 0; i < PATHS_PLACE_COUNT; i++) {
		AUTO_CLOSEDIR DIR *dir = opendir(paths_place(arena, paths, i, "policy"));
		for (struct dirent *entry; dir && (entry = file_next_entry(dir));) {
			const char *dot = strrchr(entry->d_name, '.');
			if (dot && strcmp(dot, ".ini") == 0)
				buffer_format(&names, "%.*s, ", (int)(dot - entry->d_name),
				              entry->d_name);
		}
	}
	return error_set(
		err, ERROR_NOT_FOUND,
		"no profile is named '%.64s'; choose %.400sor the path of a file, or write "
		"%s/%.64s.ini",
		name, names.size ? names.data : "", paths_place(arena, paths, 0, "policy"), name);
}

static bool same_file(const struct chain_entry *a, const struct chain_entry *b)
{
	return a->info.st_dev == b->info.st_dev && a->info.st_ino == b->info.st_ino;
}

/* The search for a parent starts in the directory where its child was found. So a shipped profile
 * means the same everywhere, and a profile can extend the one whose name it takes. */
static int find_by_name(struct arena *arena, const struct paths *paths, const char *name,
                        const struct chain_entry *child, struct chain_entry *out, struct error *err)
{
	bool passed_child = false;

	for (int i = child && child->place > 0 ? child->place : 0; i < PATHS_PLACE_COUNT; i++) {
		out->place = i;
		out->path = arena_format(arena, "%s/%s.ini", paths_place(arena, paths, i, "policy"),
		                         name);
		/* Only a missing file passes the search on: the next one may be weaker. */
		if (lstat(out->path, &out->info) < 0 && (errno == ENOENT || errno == ENOTDIR))
			continue;
		if (stat(out->path, &out->info) < 0)
			return error_errno(err, "open %s", out->path);
		if (!child || !same_file(child, out))
			return 0;
		passed_child = true;
	}
	if (passed_child) {
		*out = *child;
		return 0;
	}
	char *lower = arena_text(arena, name);
	for (char *letter = lower; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	if (strcmp(lower, name) != 0)
		return find_by_name(arena, paths, lower, child, out, err);
	return unknown_profile(arena, paths, name, err);
}

static int find_by_path(struct arena *arena, const char *path, const struct chain_entry *child,
                        struct chain_entry *out, struct error *err)
{
	out->place = -1;
	out->path = child ? paths_resolve(arena, child->path, path) : path;
	if (stat(out->path, &out->info) < 0) {
		error_errno(err, "open the profile %s", out->path);
		err->kind = err->errnum == ENOENT ? ERROR_NOT_FOUND : err->kind;
		return -1;
	}
	if (out->path[0] == '/')
		return 0;
	AUTO_FREE char *cwd = getcwd(NULL, 0);
	if (!cwd)
		return error_errno(err, "find %s", out->path);
	out->path = arena_format(arena, "%s/%s", cwd,
	                         out->path + (strncmp(out->path, "./", 2) ? 0 : 2));
	return 0;
}

/* Finds the file of chain[count]. */
static int find_next(struct arena *arena, const struct paths *paths, const char *name,
                     struct chain_entry *chain, size_t count, struct error *err)
{
	const struct chain_entry *child = count ? &chain[count - 1] : NULL;
	struct chain_entry *next = &chain[count];

	if (count > MAX_ANCESTORS)
		return error_set(err, ERROR_INVALID, "more than %d ancestors", MAX_ANCESTORS);
	if (profile_names_file(name) ? find_by_path(arena, name, child, next, err) < 0
	                             : find_by_name(arena, paths, name, child, next, err) < 0)
		return -1;
	for (size_t i = 0; i < count; i++)
		if (same_file(&chain[i], next))
			return error_set(
				err, ERROR_INVALID,
				"'%.200s' closes a loop, in which %s inherits from itself; "
				"inherit from default or another profile",
				name, chain[i].path);
	return 0;
}

static void fold(struct arena *arena, struct profile *out, const struct profile *layer)
{
	for (size_t i = 0; i < layer->rules.count; i++)
		*LIST_ADD(arena, &out->rules) = layer->rules.items[i];
	limits_override(&out->limits, &layer->limits);
	if (layer->net)
		out->net = layer->net;
	strings_extend(arena, &out->binds, &layer->binds);
	strings_extend(arena, &out->devices, &layer->devices);
	strings_extend(arena, &out->env, &layer->env);
}

int profile_load(struct arena *arena, const struct paths *paths, const char *name,
                 struct profile *out, struct error *err)
{
	struct chain_entry chain[MAX_ANCESTORS + 1];
	size_t count = 0;

	if (find_next(arena, paths, name, chain, 0, err) < 0)
		return -1;
	for (;;) {
		struct chain_entry *entry = &chain[count++];
		if (profile_file_read(arena, entry->path, &entry->file, err) < 0)
			return -1;
		if (!entry->file.parent)
			break;
		if (find_next(arena, paths, entry->file.parent, chain, count, err) < 0)
			return error_wrap(err, "%s: inherit", entry->file.parent_origin);
	}
	*out = (struct profile){ 0 };
	while (count)
		fold(arena, out, &chain[--count].file.own);
	if (!out->rules.count)
		return error_set(err, ERROR_INVALID,
		                 "%s:1: no system call is allowed, so nothing could run; write "
		                 "'inherit = default' under [profile]",
		                 chain[0].path);
	return 0;
}
