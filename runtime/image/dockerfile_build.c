/* dockerfile_build.c - handing a directory with a Dockerfile to `tuckbox docker build`. */
#include "image/dockerfile_build.h"

#include <ctype.h>
#include <string.h>

#include "catalog/reference.h"
#include "image/archive/archive.h"
#include "image/recipe.h"
#include "image/tool.h"

bool dockerfile_build_is_meant(struct job *job, const char *word,
                               const struct dockerfile_options *options)
{
	struct recipe recipe;
	struct error ignored;

	if (options->file || options->target || options->network || options->arguments.count ||
	    options->pull || options->no_cache)
		return true;
	return access(arena_format(job->arena, "%s/Dockerfile", word), F_OK) == 0 &&
	       access(arena_format(job->arena, "%s/recipe.ini", word), F_OK) < 0 &&
	       recipe_load(job->arena, job->paths, word, &recipe, &ignored) < 0;
}

static const char *name_of_directory(struct arena *arena, const char *dir)
{
	AUTO_FREE char *path = realpath(dir, NULL);
	char *name = arena_text(arena, basename(path ?: dir));

	for (char *letter = name; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	return name;
}

static void add_flag(struct arena *arena, struct strings *argv, const char *flag, const char *value)
{
	if (value)
		strings_add(arena, argv, arena_format(arena, "--%s=%s", flag, value));
}

int dockerfile_build(struct job *job, const char *dir, const char *name,
                     const struct dockerfile_options *options, struct error *err)
{
	struct arena *arena = job->arena;
	struct strings argv = { 0 };

	if (archive_check_support(err) < 0)
		return -1;
	if (!name && !(name = reference_normalise(arena, name_of_directory(arena, dir), err)))
		return error_remedy(err, "choose a name with --name");
	strings_add(arena, &argv, spawn_sibling(arena, "tuckbox-docker"));
	strings_split(arena, &argv, "docker build", " ");
	add_flag(arena, &argv, "tag", name);
	add_flag(arena, &argv, "platform",
	         job->arch == architecture_native() ? NULL : job->arch->name);
	add_flag(arena, &argv, "file", options->file);
	add_flag(arena, &argv, "target", options->target);
	add_flag(arena, &argv, "network", options->network);
	add_flag(arena, &argv, "pull", options->pull ? "true" : NULL);
	add_flag(arena, &argv, "no-cache", options->no_cache ? "true" : NULL);
	for (size_t i = 0; i < options->arguments.count; i++)
		add_flag(arena, &argv, "build-arg", options->arguments.items[i]);
	strings_add(arena, &argv, "--");
	strings_add(arena, &argv, dir);
	if (tool_run((struct spawn){ .argv = argv.items }, TOOL_SHOWN, "tuckbox", err) < 0)
		return error_wrap(err, "build %s", name);
	return catalog_describe(arena, job->paths, name, LIST_ADD(arena, &job->made), err);
}
