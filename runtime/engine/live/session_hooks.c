/* session_hooks.c - the languages' [files] in a live sandbox. */
#include "engine/live/session_hooks.h"

#include <string.h>

#include "catalog/language.h"

static const struct inner_file *find(const struct inner_files *files, const char *path)
{
	for (size_t i = 0; i < files->count; i++)
		if (strcmp(files->items[i].path, path) == 0)
			return &files->items[i];
	return NULL;
}

static bool has_same_text(const struct inner_file *a, const struct inner_file *b)
{
	return a->text && b->text && strcmp(a->text, b->text) == 0;
}

struct inner_files session_hooks_without(struct arena *arena, const struct inner_files *files,
                                         const struct inner_files *hooks)
{
	struct inner_files rest = { 0 };

	for (size_t i = 0; i < files->count; i++) {
		const struct inner_file *hook = find(hooks, files->items[i].path);

		if (!hook || !has_same_text(hook, &files->items[i]))
			*LIST_ADD(arena, &rest) = files->items[i];
	}
	return rest;
}

struct inner_files session_hooks_add(struct arena *arena, const struct paths *paths,
                                     struct inner_files *files)
{
	struct languages languages = { 0 };
	struct inner_files hooks = { 0 };

	language_list(arena, paths, &languages, &(struct error){ 0 });
	for (size_t i = 0; i < languages.count; i++) {
		const struct language *language = &languages.items[i];

		for (size_t j = 0; language->interpreter && j < language->files.count; j++) {
			const struct inner_file *hook = &language->files.items[j];
			const struct inner_file *taken = find(files, hook->path);

			if (!find(&hooks, hook->path) && (!taken || has_same_text(taken, hook)))
				*LIST_ADD(arena, &hooks) = *hook;
		}
	}
	*files = session_hooks_without(arena, files, &hooks);
	for (size_t i = 0; i < hooks.count; i++)
		*LIST_ADD(arena, files) = hooks.items[i];
	return hooks;
}
