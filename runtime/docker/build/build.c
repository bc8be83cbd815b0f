/* build.c - the stages of a Dockerfile, their arguments, and the order of their steps. */
#include "docker/build/build.h"

#include <string.h>

#include "catalog/reference.h"
#include "docker/build/context.h"
#include "docker/build/finish.h"
#include "docker/build/steps.h"
#include "docker/container/create.h"
#include "docker/container/fields.h"
#include "docker/container/images.h"
#include "docker/container/program.h"
#include "docker/notation.h"
#include "docker/words.h"
#include "image/step_cache.h"

/* A FROM and the steps up to the next. */
struct section {
	const struct step *first, *end;
	const char *source, *name, *platform; /* the last two may be "" */
	bool is_needed;
	struct stage stage;
};

struct build {
	struct builder builder;
	struct dockerfile file;
	struct strings globals; /* the arguments before the first FROM, as NAME=VALUE */
	struct strings pulled;
	struct {
		struct section *items;
		size_t count;
	} sections;
};

static int fail_at(const struct step *step, struct error *err)
{
	return error_wrap(err, "Dockerfile: line %u", step->line);
}

/* --build-arg comes first, then the default, and then the value from before the first FROM. */
static int declare_arguments(const struct build *build, const struct step *step,
                             struct instruction_target *config, struct error *err)
{
	struct strings variables = instruction_variables(config);
	struct arena *arena = config->arena;
	struct strings words = { 0 };

	words_split(arena, step->arguments, &words);
	for (size_t i = 0; i < words.count; i++) {
		char *standard = arena_text(arena, words.items[i]);
		const char *name = strsep(&standard, "=");
		const char *value = words_value(&build->builder.request->arguments, name);

		if (!*name)
			return error_set(err, ERROR_INVALID, "ARG needs a name before the '='");
		if (!value && standard && !(value = words_expand(arena, standard, &variables, err)))
			return -1;
		if (!value && !(value = words_value(&build->globals, name)))
			continue;

		const char *assignment = arena_format(arena, "%s=%s", name, value);
		plan_set_variable(arena, &config->arguments, assignment);
		if (!words_value(&config->image->env, name))
			strings_add(arena, &variables, assignment);
	}
	return 0;
}

static struct strings platform_arguments(struct arena *arena)
{
	static const char *const sides[] = { "BUILD", "TARGET" };
	const char *arch = architecture_native()->oci;
	const char *variant = strcmp(arch, "arm") == 0 ? "v7" : "";
	struct strings list = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		strings_add(arena, &list,
		            arena_format(arena, "%sPLATFORM=linux/%s", sides[i], arch));
		strings_add(arena, &list, arena_format(arena, "%sOS=linux", sides[i]));
		strings_add(arena, &list, arena_format(arena, "%sARCH=%s", sides[i], arch));
		strings_add(arena, &list, arena_format(arena, "%sVARIANT=%s", sides[i], variant));
	}
	return list;
}

/* Among the sections before `end`. */
static struct section *find_section(const struct build *build, const struct section *end,
                                    const char *name)
{
	for (struct section *section = build->sections.items; *name && section < end; section++)
		if (strcasecmp(section->name, name) == 0)
			return section;
	return NULL;
}

static int add_section(struct build *build, const struct step *step, struct error *err)
{
	struct arena *arena = build->builder.arena;
	struct section *section = LIST_ADD(arena, &build->sections);
	struct strings words = { 0 };

	words_split(arena, step->arguments, &words);
	if (words.count != 1 && (words.count != 3 || strcasecmp(words.items[1], "AS") != 0))
		return error_set(err, ERROR_INVALID, "write FROM IMAGE, or FROM IMAGE AS NAME");
	section->first = step;
	section->name = words.count == 3 ? words.items[2] : "";
	if (!(section->source = words_expand(arena, words.items[0], &build->globals, err)) ||
	    !(section->platform =
	              words_expand(arena, step_flag(step, "platform") ?: "", &build->globals, err)))
		return -1;
	if (find_section(build, section, section->name))
		return error_set(err, ERROR_INVALID, "two stages are called %.64s", section->name);
	return 0;
}

static int divide(struct build *build, struct error *err)
{
	struct arena *arena = build->builder.arena;
	struct instruction_target config = { arena, &(struct image){ 0 },
		                             .arguments = platform_arguments(arena) };

	for (size_t i = 0; i < build->file.count; i++) {
		const struct step *step = &build->file.items[i];

		build->globals = config.arguments;
		if (step_is(step, "FROM") && add_section(build, step, err) < 0)
			return fail_at(step, err);
		if (build->sections.count)
			build->sections.items[build->sections.count - 1].end = step + 1;
		else if (declare_arguments(build, step, &config, err) < 0)
			return fail_at(step, err);
	}
	return 0;
}

/* The earlier section that --from names or numbers, or NULL. */
static struct section *find_copied(const struct build *build, const struct section *section,
                                   const char *from)
{
	int64_t index;

	if (integer_parse(from, &index) && index >= 0 && index < section - build->sections.items)
		return &build->sections.items[index];
	return find_section(build, section, from);
}

static const char *from_flag(const struct build *build, const struct step *step, struct error *err)
{
	return words_expand(build->builder.arena, step_flag(step, "from") ?: "", &build->globals,
	                    err);
}

static int mark_needed(struct build *build, struct section *target, struct error *err)
{
	target->is_needed = true;
	for (size_t i = build->sections.count; i-- > 0;) {
		const struct section *section = &build->sections.items[i];

		for (const struct step *step = section->first;
		     section->is_needed && step < section->end; step++) {
			const char *from = from_flag(build, step, err);
			if (!from)
				return fail_at(step, err);

			struct section *used =
				step == section->first
					? find_section(build, section, section->source)
					: find_copied(build, section, from);
			if (used)
				used->is_needed = true;
		}
	}
	return 0;
}

/* What a registry has under the name of a recipe's image is not a newer one. */
static int find_base(struct build *build, const char *name, struct image *out, struct error *err)
{
	struct builder *builder = &build->builder;
	const struct job *job = &builder->job;
	bool found = catalog_find(job->arena, job->paths, name, out, err) == 0;

	if (!found && err->kind != ERROR_NOT_FOUND)
		return -1;
	if (!found ||
	    (builder->request->pull && !out->recipe && !strings_has(&build->pulled, name))) {
		if (builder_say(builder, err, "Pulling %s", name) < 0)
			return -1;

		json_auto_t *lines = images_pull(builder->store, name,
		                                 builder->request->streams.output_fds[1], err);
		if (!lines || catalog_find(job->arena, job->paths, name, out, err) < 0)
			return -1;
		strings_add(job->arena, &build->pulled, name);
	}
	return catalog_pin(job->paths, out, job->dir, err);
}

static int stage_of_image(struct build *build, const char *name, struct stage *out,
                          struct error *err)
{
	struct image *base = arena_alloc(build->builder.arena, sizeof(*base));

	*out = (struct stage){ .image.arch = architecture_native()->name };
	if (strcmp(name, "scratch") == 0)
		return 0;
	if (!*name)
		return error_set(err, ERROR_INVALID, "the image's name is blank; is an ARG unset?");
	if (find_base(build, name, base, err) < 0)
		return -1;
	out->base = base;
	out->image = *base;
	out->image.created_s = 0;
	out->image.comment = NULL;
	out->state = sha256_of(base->digest, SHA256_HEX_SIZE);
	return 0;
}

static int begin_stage(struct build *build, struct section *section, struct error *err)
{
	const struct section *parent = find_section(build, section, section->source);
	struct arena *arena = build->builder.arena;
	struct stage *stage = &section->stage;
	struct strings *lists[] = { &stage->layers,        &stage->config.arguments,
		                    &stage->image.env,     &stage->image.labels,
		                    &stage->image.volumes, &stage->image.ports };

	if (platform_check(section->platform, err) < 0)
		return -1;
	if (parent)
		*stage = parent->stage;
	else if (stage_of_image(build, section->source, stage, err) < 0)
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		const struct strings inherited = *lists[i];

		*lists[i] = (struct strings){ 0 };
		strings_extend(arena, lists[i], &inherited);
	}
	stage->config.arena = arena;
	stage->config.image = &stage->image;
	stage->config.has_set_cmd = false;
	variable_offer(arena, &stage->image.env, PROGRAM_DEFAULT_PATH);
	return 0;
}

static int copy_files(struct build *build, struct section *section, const struct step *step,
                      struct error *err)
{
	const char *name = from_flag(build, step, err);
	struct stage image;

	if (!name)
		return -1;
	if (!step_flag(step, "from"))
		return step_copy(&build->builder, &section->stage, step, NULL, err);

	struct section *from = find_copied(build, section, name);
	if (!from && find_section(build, build->sections.items + build->sections.count, name))
		return error_set(err, ERROR_INVALID, "the stage %.64s must come before this one",
		                 name);
	if (!from && stage_of_image(build, name, &image, err) < 0)
		return -1;
	return step_copy(&build->builder, &section->stage, step, from ? &from->stage : &image, err);
}

static int take_step(struct build *build, struct section *section, const struct step *step,
                     struct error *err)
{
	struct builder *builder = &build->builder;
	struct stage *stage = &section->stage;

	if (step_is(step, "FROM"))
		return begin_stage(build, section, err);
	if (step_is(step, "ARG"))
		return declare_arguments(build, step, &stage->config, err);
	if (step_is(step, "RUN"))
		return step_run(builder, stage, step, err);
	if (step_is(step, "COPY") || step_is(step, "ADD"))
		return copy_files(build, section, step, err);
	if (instruction_apply(&stage->config, step->text, err) < 0)
		return -1;
	return step_is(step, "WORKDIR") ? step_make_workdir(builder, stage, err) : 0;
}

/* Returns the stage that becomes the image, or NULL. */
static struct stage *build_stages(struct build *build, struct error *err)
{
	const char *name = build->builder.request->target;
	struct section *end = build->sections.items + build->sections.count;
	struct section *target = *name ? find_section(build, end, name) : end - 1;

	if (!target)
		error_set(err, ERROR_INVALID, "target stage \"%.64s\" could not be found", name);
	if (!target || mark_needed(build, target, err) < 0)
		return NULL;
	strings_add(build->builder.arena, &build->globals,
	            arena_format(build->builder.arena, "TARGETSTAGE=%s",
	                         *target->name ? target->name : "default"));
	for (struct section *section = build->sections.items; section <= target; section++)
		for (const struct step *step = section->first;
		     section->is_needed && step < section->end; step++)
			if (builder_say(&build->builder, err, "Step %td/%td : %s",
			                step - build->file.items + 1,
			                target->end - build->file.items, step->text) < 0 ||
			    take_step(build, section, step, err) < 0) {
				fail_at(step, err);
				return NULL;
			}
	return &target->stage;
}

static int read_options(struct builder *builder, struct strings *names, struct error *err)
{
	const struct build_request *request = builder->request;
	const char *network = request->network;

	builder->net = !*network || words_have("default bridge", network) ? "outbound" : network;
	if (builder->net == network && !words_have("none host", network))
		return fields_refuse(err, "--network %.100s", network);
	for (size_t i = 0; i < request->tags.count; i++) {
		const char *name = reference_normalise(builder->arena, request->tags.items[i], err);
		if (!name)
			return error_wrap(err, "invalid reference format");
		if (strchr(name, '@'))
			return error_set(err, ERROR_INVALID,
			                 "a tag cannot contain a digest: %.300s", name);
		strings_add(builder->arena, names, name);
	}
	return platform_check(request->platform, err);
}

static const char *build_and_store(struct build *build, struct error *err)
{
	struct builder *builder = &build->builder;
	const struct strings *labels = &builder->request->labels;
	struct strings names = { 0 };
	struct stage *stage;

	if (read_options(builder, &names, err) < 0 ||
	    context_open(builder, &build->file, err) < 0 || divide(build, err) < 0 ||
	    !(stage = build_stages(build, err)))
		return NULL;
	for (size_t i = 0; i < labels->count; i++)
		plan_set_variable(builder->arena, &stage->image.labels, labels->items[i]);

	const char *digest = finish_image(builder, stage, &names, err);
	if (digest && builder->request->on_image)
		builder->request->on_image(builder->request->streams.context, digest);
	if (digest)
		builder_say(builder, err, "Successfully built %.12s", digest);
	for (size_t i = 0; digest && i < names.count; i++)
		builder_say(builder, err, "Successfully tagged %s",
		            images_full_name(builder->arena, names.items[i], err));
	return digest;
}

const char *build_dockerfile(struct store *store, const struct build_request *request,
                             const char *dir, struct error *err)
{
	const struct paths *paths = &store->settings.paths;
	struct build build = { .builder = {
				       .store = store,
				       .arena = &store->arena,
				       .request = request,
				       .job = { &store->arena, paths, dir,
		                                .arch = architecture_native() },
				       .context.top_fd = -1,
			       } };

	/* A build that was interrupted could not do this at its end. */
	step_cache_trim(paths, STEP_CACHE_MAX_BYTES);

	const char *digest = build_and_store(&build, err);
	close_slot(&build.builder.context.top_fd);
	step_cache_trim(paths, STEP_CACHE_MAX_BYTES);
	return digest;
}
