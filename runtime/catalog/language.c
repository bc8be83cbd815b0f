/* language.c - finding and reading rootfs/NAME/language.ini. */
#include "catalog/language.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "base/suggest.h"
#include "settings/inifile.h"

#define FIELD(member) offsetof(struct language, member)

static int parse_file(const struct inifile_entry *entry, void *field, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *source = paths_resolve(entry->arena, entry->path, entry->value);

	if (entry->key[0] != '/')
		return error_set(err, ERROR_INVALID, "write /PATH/INSIDE = FILE");
	if (file_read(AT_FDCWD, source, INIFILE_MAX_BYTES, &text, err) < 0)
		return -1;
	*LIST_ADD(entry->arena, (struct inner_files *)field) = (struct inner_file){
		.path = entry->key,
		.text = arena_copy(entry->arena, text.data, text.size),
	};
	return 0;
}

static int parse_search_path(const struct inifile_entry *entry, void *field, struct error *err)
{
	if (entry->value[0] && !strchr(entry->value + 1, '='))
		return error_set(err, ERROR_INVALID, "write NAME=DIRECTORY, such as PYTHONPATH=.");
	return inifile_text(entry, field, err);
}

static int parse_import_syntax(const struct inifile_entry *entry, void *field, struct error *err)
{
	int index = inifile_choice(entry, (const char *[]){ "python", "ruby", NULL }, err);

	if (index < 0)
		return -1;
	*(enum import_syntax *)field = IMPORTS_PYTHON + index;
	return 0;
}

static const struct inifile_key keys[] = {
	{ "aliases", inifile_words, FIELD(aliases) },
	{ "suffixes", inifile_words, FIELD(suffixes) },
	{ "command", inifile_command, FIELD(command) },
	{ "compile", inifile_command, FIELD(compile) },
	{ "other_images", inifile_words, FIELD(other_images) },
	{ "command_elsewhere", inifile_command, FIELD(command_elsewhere) },
	{ "search_path", parse_search_path, FIELD(search_path) },
	{ "loader", inifile_text, FIELD(loader) },
	{ "interpreter", inifile_path, FIELD(interpreter) },
	{ "thaw", inifile_words, FIELD(overlays) },
	{ "start_barrier", inifile_switch, FIELD(start_barrier) },
	{ "opens_script", inifile_switch, FIELD(opens_script) },
	{ "reads_memory_limit", inifile_switch, FIELD(reads_memory_limit) },
	{ "cold_if", inifile_words, FIELD(cold_if) },
	{ "cold_variables", inifile_words, FIELD(cold_variables) },
	{ "template", inifile_switch, FIELD(template) },
	{ "import_syntax", parse_import_syntax, FIELD(import_syntax) },
	{ "preload", inifile_words, FIELD(preload) },
	{ "preload_slow", inifile_words, FIELD(preload_slow) },
	{ 0 },
};

static const struct inifile_section sections[] = {
	{ .name = "language", .keys = keys },
	{ .name = "environment", .other = inifile_variable, .offset = FIELD(env) },
	{ .name = "files", .other = parse_file, .offset = FIELD(files) },
	{ 0 },
};

static int read_language(struct arena *arena, const char *parent, const char *name,
                         struct language *out, struct error *err)
{
	*out = (struct language){ .name = name, .dir = arena_format(arena, "%s/%s", parent, name) };
	const char *path = arena_format(arena, "%s/language.ini", out->dir);

	if (inifile_read(arena, path, sections, out, err) < 0)
		return -1;
	if (!out->command.count || !out->suffixes.count)
		return error_set(err, ERROR_INVALID, "%s: [language] needs a command and suffixes",
		                 path);
	for (size_t i = 0; i < out->suffixes.count; i++)
		if (out->suffixes.items[i][0] != '.' || strchr(out->suffixes.items[i], '/'))
			return error_set(err, ERROR_INVALID,
			                 "%s: '%.64s' is not a suffix such as .py", path,
			                 out->suffixes.items[i]);
	return 0;
}

static bool is_listed(const struct languages *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->items[i].name, name) == 0)
			return true;
	return false;
}

static int list_place(struct arena *arena, const char *parent, struct languages *out,
                      struct error *err)
{
	AUTO_CLOSEDIR DIR *dir = opendir(parent);

	if (!dir)
		return errno == ENOENT || errno == ENOTDIR ? 0
		                                           : error_errno(err, "open %s", parent);
	for (struct dirent *entry; (entry = file_next_entry(dir));) {
		struct language language;
		if (is_listed(out, entry->d_name))
			continue;
		if (read_language(arena, parent, arena_text(arena, entry->d_name), &language,
		                  err) == 0)
			*LIST_ADD(arena, out) = language;
		else if (err->kind != ERROR_NOT_FOUND)
			return -1;
	}
	return 0;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct language *)a)->name, ((const struct language *)b)->name);
}

/* The user's own come first, so that their aliases and suffixes win. */
int language_list(struct arena *arena, const struct paths *paths, struct languages *out,
                  struct error *err)
{
	*out = (struct languages){ 0 };
	for (int i = 0; i < PATHS_PLACE_COUNT; i++) {
		size_t first = out->count;
		if (list_place(arena, paths_place(arena, paths, i, "rootfs"), out, err) < 0)
			return -1;
		if (out->count > first)
			qsort(out->items + first, out->count - first, sizeof(*out->items), by_name);
	}
	return 0;
}

static bool holds(const struct strings *list, const char *word)
{
	for (size_t i = 0; i < list->count; i++)
		if (strcasecmp(list->items[i], word) == 0)
			return true;
	return false;
}

static int name_the_languages(const struct languages *list, struct error *err)
{
	AUTO_BUFFER struct buffer names = { 0 };

	for (size_t i = 0; i < list->count; i++)
		buffer_format(&names, "%s%s", i ? ", " : "", list->items[i].name);
	if (!names.size)
		return error_remedy(err, "no language is installed beside tuckbox; reinstall it");
	return error_remedy(err, "the languages are %s", names.data);
}

static int find_by_alias(struct arena *arena, const struct paths *paths, const char *name,
                         struct language *out, struct error *err)
{
	struct suggestion nearest = { .typed = name };
	struct languages list;

	if (language_list(arena, paths, &list, err) < 0)
		return -1;
	for (size_t i = 0; i < list.count; i++) {
		*out = list.items[i];
		if (strcasecmp(out->name, name) == 0 || holds(&out->aliases, name))
			return 0;
		suggest_offer(&nearest, out->name);
	}
	*out = (struct language){ 0 };
	error_set(err, ERROR_NOT_FOUND, "unknown language '%.64s'", name);
	if (nearest.best && nearest.distance <= 2)
		error_remedy(err, "perhaps you mean %s", nearest.best);
	return name_the_languages(&list, err);
}

int language_find(struct arena *arena, const struct paths *paths, const char *name,
                  struct language *out, struct error *err)
{
	bool plain = isalnum((unsigned char)name[0]) && !strchr(name, '/') && strlen(name) <= 64;

	for (int i = 0; plain && i < PATHS_PLACE_COUNT; i++) {
		const char *parent = paths_place(arena, paths, i, "rootfs");
		if (read_language(arena, parent, arena_text(arena, name), out, err) == 0)
			return 0;
		if (err->kind != ERROR_NOT_FOUND)
			return -1;
	}
	return find_by_alias(arena, paths, name, out, err);
}

int language_for_file(struct arena *arena, const struct paths *paths, const char *file,
                      struct language *out, struct error *err)
{
	const char *suffix = strrchr(file, '.');
	struct languages list;

	if (language_list(arena, paths, &list, err) < 0)
		return -1;
	for (size_t i = 0; suffix && i < list.count; i++)
		if (holds(&list.items[i].suffixes, suffix)) {
			*out = list.items[i];
			return 0;
		}
	error_set(err, ERROR_NOT_FOUND,
	          "the name %.300s does not tell its language; write run LANGUAGE --file PATH",
	          file);
	return name_the_languages(&list, err);
}
