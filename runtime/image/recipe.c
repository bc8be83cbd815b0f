/* recipe.c - reading recipe.ini files; see tuckbox-recipe(5). */
#include "image/recipe.h"

#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/options.h"
#include "catalog/language.h"
#include "image/debian.h"
#include "settings/inifile.h"

#define BASE "base"

enum { MAX_ANCESTORS = 8 };

/* One file, before anything is inherited. */
struct sheet {
	struct image image;
	const char *from, *version_of, *setup, *slim, *host;
	struct strings packages;
};

static int parse_word(const struct inifile_entry *entry, void *field, struct error *err)
{
	if (!metadata_is_word(entry->value))
		return error_set(err, ERROR_INVALID,
		                 "'%s' is not one word of letters, digits and ._+-", entry->value);
	return inifile_text(entry, field, err);
}

static int parse_packages(const struct inifile_entry *entry, void *field, struct error *err)
{
	struct strings *packages = field;
	size_t known = packages->count;

	if (inifile_words(entry, packages, err) < 0)
		return -1;
	for (size_t i = known; i < packages->count; i++)
		if (debian_check_package(packages->items[i], err) < 0)
			return -1;
	return 0;
}

static int parse_script(const struct inifile_entry *entry, void *field, struct error *err)
{
	const char **path = field;

	if (inifile_path(entry, path, err) < 0)
		return -1;
	return *path && access(*path, R_OK) < 0 ? error_errno(err, "read %s", *path) : 0;
}

static const struct inifile_key keys[] = {
	{ "from", parse_word, offsetof(struct sheet, from) },
	{ "suite", parse_word, offsetof(struct sheet, image.suite) },
	{ "packages", parse_packages, offsetof(struct sheet, packages) },
	{ "setup", parse_script, offsetof(struct sheet, setup) },
	{ "slim", parse_script, offsetof(struct sheet, slim) },
	{ "host", parse_script, offsetof(struct sheet, host) },
	{ "language", parse_word, offsetof(struct sheet, image.language) },
	{ "version_of", parse_word, offsetof(struct sheet, version_of) },
	{ "entrypoint", inifile_command, offsetof(struct sheet, image.entrypoint) },
	{ "cmd", inifile_command, offsetof(struct sheet, image.cmd) },
	{ "workdir", inifile_text, offsetof(struct sheet, image.workdir) },
	{ "user", inifile_text, offsetof(struct sheet, image.user) },
	{ 0 },
};

static const struct inifile_section sections[] = {
	{ .name = "recipe", .keys = keys },
	{ .name = "environment",
	  .other = inifile_variable,
	  .offset = offsetof(struct sheet, image.env) },
	{ 0 },
};

/* Passes over the file `except`, so that the user's python can be from the shipped python. */
static const char *find_by_name(struct arena *arena, const struct paths *paths, const char *name,
                                const char *except, struct error *err)
{
	struct suggestion suggestion = { .typed = name };

	for (int i = 0; i < PATHS_PLACE_COUNT; i++) {
		const char *place = paths_place(arena, paths, i, "rootfs");
		AUTO_CLOSEDIR DIR *dir = opendir(place);
		for (struct dirent *entry; dir && (entry = file_next_entry(dir));) {
			AUTO_FREE char *path = realpath(
				arena_format(arena, "%s/%s/recipe.ini", place, entry->d_name),
				NULL);
			if (!path || (except && strcmp(path, except) == 0))
				continue;
			if (strcasecmp(entry->d_name, name) == 0)
				return arena_text(arena, path);
			suggest_offer(&suggestion, arena_text(arena, entry->d_name));
		}
	}
	options_unknown("recipe", &suggestion, err);
	if (!strchr(err->text, '?'))
		error_remedy(err, "name one in %s or %s, or give the path of its folder",
		             paths_place(arena, paths, PATHS_PLACE_COUNT - 1, "rootfs"),
		             paths_place(arena, paths, 0, "rootfs"));
	err->kind = ERROR_NOT_FOUND;
	return NULL;
}

static const char *find(struct arena *arena, const struct paths *paths, const char *typed,
                        struct error *err)
{
	const char *suffix = strrchr(typed, '.');
	struct language language;
	struct error no_language;
	struct stat info;

	if (!strchr(typed, '/') && !(suffix && (!suffix[1] || strcmp(suffix, ".ini") == 0))) {
		const char *path = find_by_name(arena, paths, typed, NULL, err);
		if (path || language_find(arena, paths, typed, &language, &no_language) < 0)
			return path;
		return find_by_name(arena, paths, language.name, NULL, err);
	}
	if (stat(typed, &info) == 0 && S_ISDIR(info.st_mode))
		typed = arena_format(arena, "%s/recipe.ini", typed);
	AUTO_FREE char *path = realpath(typed, NULL);
	if (!path)
		error_errno(err, "read %s", typed);
	return path ? arena_text(arena, path) : NULL;
}

/* NAME/recipe.ini or NAME.ini */
static const char *name_of(struct arena *arena, const char *path)
{
	const char *file = strrchr(path, '/') + 1;

	if (strcmp(file, "recipe.ini") != 0)
		return arena_copy(arena, file, strcspn(file, "."));
	return basename(dirname(arena_text(arena, path)));
}

static void override(const char **inherited, const char *own)
{
	if (own)
		*inherited = own;
}

static void apply(struct arena *arena, const struct sheet *sheet, struct recipe *recipe)
{
	struct image *image = &recipe->image;

	if (sheet->image.language)
		recipe->version_of = NULL;
	override(&recipe->version_of, sheet->version_of);
	override(&image->suite, sheet->image.suite);
	override(&image->language, sheet->image.language);
	override(&image->workdir, sheet->image.workdir);
	override(&image->user, sheet->image.user);
	if (sheet->image.entrypoint.count)
		image->entrypoint = sheet->image.entrypoint;
	if (sheet->image.entrypoint.count || sheet->image.cmd.count)
		image->cmd = sheet->image.cmd;
	strings_extend(arena, &image->env, &sheet->image.env);
	strings_extend(arena, &recipe->packages, &sheet->packages);
	if (sheet->setup)
		strings_add(arena, &recipe->setups, sheet->setup);
	if (sheet->slim)
		strings_add(arena, &recipe->slim_scripts, sheet->slim);
	if (sheet->host)
		strings_add(arena, &recipe->host_scripts, sheet->host);
}

static int load(struct arena *arena, const struct paths *paths, const char *path, size_t depth,
                struct recipe *out, struct error *err)
{
	struct sheet sheet = { 0 };

	if (depth > MAX_ANCESTORS)
		return error_set(err, ERROR_INVALID,
		                 "%s: `from` goes round in a circle, or more than %d deep", path,
		                 MAX_ANCESTORS);
	if (inifile_read(arena, path, sections, &sheet, err) < 0)
		return -1;
	if (!sheet.from && strcmp(name_of(arena, path), BASE) != 0)
		sheet.from = BASE;
	if (sheet.from) {
		const char *parent = find_by_name(arena, paths, sheet.from, path, err);
		if (!parent)
			return error_wrap(err, "%s: from", path);
		if (load(arena, paths, parent, depth + 1, out, err) < 0)
			return -1;
	}
	apply(arena, &sheet, out);
	return 0;
}

int recipe_load(struct arena *arena, const struct paths *paths, const char *typed,
                struct recipe *out, struct error *err)
{
	const char *path = find(arena, paths, typed, err);

	*out = (struct recipe){ 0 };
	if (!path || load(arena, paths, path, 0, out, err) < 0)
		return -1;
	out->image.recipe = name_of(arena, path);
	if (!metadata_is_word(out->image.recipe))
		return error_set(
			err, ERROR_INVALID,
			"%s: '%s' cannot name a recipe; rename it to letters, digits and ._-", path,
			out->image.recipe);
	if (!out->image.suite)
		return error_set(err, ERROR_INVALID,
		                 "%s names no Debian release; add: suite = bookworm", path);
	return 0;
}
