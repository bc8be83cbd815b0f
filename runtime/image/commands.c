/* commands.c - what each subcommand of `tuckbox image` does. */
#include "image/commands.h"

#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/json.h"
#include "catalog/reference.h"
#include "contract/report.h"
#include "image/archive/archive.h"
#include "image/build.h"
#include "image/bundle.h"
#include "image/debian.h"
#include "image/derive.h"
#include "image/export.h"
#include "image/import.h"
#include "image/listing.h"
#include "image/step_cache.h"
#include "image/store.h"
#include "image/sweep.h"

static int print_made(const struct invocation *call, struct error *err)
{
	return listing_print(&call->job.made, call->json, err);
}

static int print_names(const struct invocation *call, const char *verb, const struct strings *names,
                       struct error *err)
{
	AUTO_BUFFER struct buffer out = { 0 };

	emit_open(&out, NULL, '[');
	for (size_t i = 0; i < names->count; i++)
		if (call->json)
			emit_text(&out, NULL, names->items[i]);
		else
			printf("%s %s\n", verb, names->items[i]);
	emit_close(&out, ']');
	return call->json ? report_json(&out, err) : 0;
}

/* An image for another machine must not take the place of the one that runs here. */
static const char *choose_name(const struct invocation *call, const char *usual, struct error *err)
{
	const struct job *job = &call->job;
	const char *suffix = reference_suffix(usual);

	if (call->name)
		usual = call->name;
	else if (job->arch != architecture_native() && *suffix != '@')
		usual = arena_format(job->arena, "%s%c%s", usual, *suffix ? '-' : ':',
		                     job->arch->name);
	return reference_normalise(job->arena, usual, err);
}

static int build_directory(struct invocation *call, struct error *err)
{
	if (call->words.count > 1 || call->from_host || call->job.slim)
		return error_set(err, ERROR_INVALID,
		                 "a Dockerfile is built alone, and without --from-host or --slim");
	if (dockerfile_build(&call->job, call->words.items[0], call->name, &call->dockerfile, err) <
	    0)
		return -1;
	if (!call->dockerfile.quiet || call->json)
		return print_made(call, err);
	printf("sha256:%s\n", call->job.made.items[0].digest);
	return 0;
}

int command_build(struct invocation *call, struct error *err)
{
	struct job *job = &call->job;
	size_t count = call->words.count;
	struct recipe *recipes = arena_alloc(job->arena, count * sizeof(*recipes));

	if (dockerfile_build_is_meant(job, call->words.items[0], &call->dockerfile))
		return build_directory(call, err);
	if (call->name && count > 1)
		return error_set(err, ERROR_INVALID,
		                 "--name is for one image; build them one by one");
	if (call->from_host && job->arch != architecture_native())
		return error_set(err, ERROR_INVALID,
		                 "--from-host packs this machine's programs, which are not for %s; "
		                 "leave out one of the options",
		                 job->arch->name);
	if (call->from_host && job->slim)
		return error_set(err, ERROR_INVALID,
		                 "--slim trims Debian's packages, and --from-host uses none; "
		                 "leave out one of the options");
	/* All recipes are read first, so that a mistake shows before any slow build. */
	for (size_t i = 0; i < count; i++)
		if (recipe_load(job->arena, job->paths, call->words.items[i], &recipes[i], err) < 0)
			return -1;
	for (size_t i = 0; i < count; i++) {
		const char *name = choose_name(call, recipes[i].image.recipe, err);
		if (!name)
			return -1;
		if ((call->from_host ? build_from_host : build_from_debian)(job, &recipes[i], name,
		                                                            err) < 0)
			return error_wrap(err, "build %s", name);
	}
	return print_made(call, err);
}

/* The v6 of linux/arm/v6. */
static const char *variant_of(const char *platform)
{
	const char *last = platform ? strrchr(platform, '/') : NULL;

	return last && last[1] == 'v' ? last + 1 : NULL;
}

int command_pull(struct invocation *call, struct error *err)
{
	const char *typed = call->words.items[0];
	const char *bare = strncmp(typed, "docker://", 9) == 0 ? typed + 9 : typed;
	const char *reference = reference_normalise(call->job.arena, bare, err);
	const char *name = reference ? choose_name(call, reference, err) : NULL;

	call->job.variant = variant_of(call->arch);
	if (!name || import_pull(&call->job, reference, name, err) < 0)
		return -1;
	return print_made(call, err);
}

int command_import(struct invocation *call, struct error *err)
{
	const char *typed = call->words.items[1];
	const char *name = typed ? reference_normalise(call->job.arena, typed, err) : NULL;

	call->job.variant = variant_of(call->arch);
	if ((typed && !name) || import_image(&call->job, call->words.items[0], name, err) < 0)
		return -1;
	return print_made(call, err);
}

int command_derive(struct invocation *call, struct error *err)
{
	struct job *job = &call->job;
	const char **words = call->words.items;
	struct derivation derivation = { .layers = { words + 2, call->words.count - 2 } };
	AUTO_BUFFER struct buffer text = { 0 };
	struct image base;

	for (size_t i = 0; i < call->tags.count; i++) {
		const char *name = reference_normalise(job->arena, call->tags.items[i], err);
		if (!name)
			return -1;
		strings_add(job->arena, &derivation.names, name);
	}
	if (strcmp(words[0], "scratch") != 0) {
		if (catalog_describe(job->arena, job->paths, words[0], &base, err) < 0)
			return -1;
		derivation.base = &base;
	}
	if (file_read(AT_FDCWD, words[1], METADATA_MAX_BYTES, &text, err) < 0 ||
	    metadata_parse(job->arena, text.data, &derivation.description, err) < 0)
		return error_wrap(err, "%s", words[1]);
	return derive_image(job, &derivation, err) < 0 ? -1 : print_made(call, err);
}

int command_archive(struct invocation *call, struct error *err)
{
	struct job *job = &call->job;
	const char *number = call->to_fd ?: "1";
	int fd = *number - '0';

	if (fd < 1 || fd > 9 || number[1])
		return error_set(err, ERROR_INVALID, "--to-fd takes a number from 1 to 9");
	if (isatty(fd) || (call->json && fd == STDOUT_FILENO))
		return error_set(err, ERROR_INVALID,
		                 "an archive is not for a terminal, nor for the stdout of --json; "
		                 "redirect it, or use --to-fd");
	for (size_t i = 0; i < call->words.count; i++)
		if (catalog_describe(job->arena, job->paths, call->words.items[i],
		                     LIST_ADD(job->arena, &job->made), err) < 0)
			return -1;
	if (archive_save(job, &job->made, fd, err) < 0)
		return -1;
	return call->json ? print_made(call, err) : 0;
}

int command_export(struct invocation *call, struct error *err)
{
	struct job *job = &call->job;
	struct image *image = LIST_ADD(job->arena, &job->made);
	const char *path = call->words.items[1];

	if (call->json && export_is_stdout(path))
		return error_set(err, ERROR_INVALID,
		                 "the image and --json cannot share stdout; name a file");
	if (catalog_describe(job->arena, job->paths, call->words.items[0], image, err) < 0)
		return -1;
	if (export_image(job->paths, image, !call->no_layers, path, err) < 0)
		return error_wrap(err, "export %s", image->name);
	return call->json ? print_made(call, err) : 0;
}

int command_tag(struct invocation *call, struct error *err)
{
	struct job *job = &call->job;
	const char *name = reference_normalise(job->arena, call->words.items[1], err);

	if (!name || image_store_tag(job->arena, job->paths, call->words.items[0], name,
	                             LIST_ADD(job->arena, &job->made), err) < 0)
		return -1;
	return call->json ? print_made(call, err) : 0;
}

int command_ls(struct invocation *call, struct error *err)
{
	struct images images;

	if (catalog_list(call->job.arena, call->job.paths, &images, err) < 0)
		return -1;
	return listing_print(&images, call->json, err);
}

/* As rm(1) does, it goes on after a failure. */
int command_rm(struct invocation *call, struct error *err)
{
	struct strings removed = { 0 };
	int status = 0;

	for (size_t i = 0; i < call->words.count; i++) {
		struct error failure;
		if (image_store_remove(call->job.arena, call->job.paths, call->words.items[i],
		                       &removed, &failure) == 0)
			continue;
		if (status < 0)
			report_line("%s", err->text);
		*err = failure;
		status = -1;
	}
	if (status < 0 && call->json)
		return -1;
	return print_names(call, "removed", &removed, err) < 0 ? -1 : status;
}

int command_verify(struct invocation *call, struct error *err)
{
	for (size_t i = 0; i < call->words.count; i++) {
		struct image image;
		if (catalog_describe(call->job.arena, call->job.paths, call->words.items[i], &image,
		                     err) < 0)
			return -1;
		if (bundle_copy_image(&image, -1, err) < 0)
			return error_wrap(err, "image '%s'", image.name);
	}
	return print_names(call, "verified", &call->words, err);
}

int command_prune(struct invocation *call, struct error *err)
{
	const struct paths *paths = call->job.paths;
	AUTO_CLOSE int store_fd = image_store_lock(paths, LOCK_EX, err);

	if (store_fd < 0 || sweep_store(paths, store_fd, "", err) < 0 ||
	    debian_forget_lists(paths, err) < 0)
		return -1;
	step_cache_trim(paths, 0);
	return call->json ? command_ls(call, err) : 0;
}
