/* stage.c - the layers of a stage: opening, adding, reusing and merging them. */
#include "docker/build/stage.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "docker/files/inside.h"
#include "image/archive/layer.h"
#include "image/derive.h"
#include "image/pack.h"
#include "image/step_cache.h"
#include "sandbox/changes.h"
#include "sandbox/install_policy.h"

/* Changes whenever a step would give another result. Older entries are then never found. */
#define KEY_VERSION "2"

int builder_say(const struct builder *builder, struct error *err, const char *fmt, ...)
{
	AUTO_FREE char *line = NULL;
	va_list args;

	va_start(args, fmt);
	int size = vasprintf(&line, fmt, args);
	va_end(args);
	if (size < 0)
		abort();
	line[size] = '\n';
	if (streams_write(&builder->request->streams, 0, line, (size_t)size + 1) < 0)
		return error_errno(err, "show the build's progress");
	return 0;
}

void stage_key_add(struct sha256 *key, const char *text)
{
	sha256_add(key, text, strlen(text) + 1);
}

void stage_key_add_list(struct sha256 *key, const struct strings *texts)
{
	sha256_add(key, &texts->count, sizeof(texts->count));
	for (size_t i = 0; i < texts->count; i++)
		stage_key_add(key, texts->items[i]);
}

struct sha256 stage_key(const struct stage *stage, const char *keyword)
{
	struct sha256 key = sha256_start();

	stage_key_add(&key, KEY_VERSION);
	stage_key_add(&key, stage->state.text);
	stage_key_add(&key, keyword);
	return key;
}

/* A step that runs again may give other files, so the new state stands for this very file. That
 * also names it, since the keeper takes a layer's name to stand for its content. */
static int push_layer(struct builder *builder, struct stage *stage, const struct sha256_hex *key,
                      const char *file, struct sha256_hex *state, struct error *err)
{
	struct stat info;

	if (stat(file, &info) < 0)
		return error_errno(err, "examine %s", file);

	const char *identity =
		arena_format(builder->arena, "%s %ju %jd.%ld", key->text, (uintmax_t)info.st_ino,
	                     (intmax_t)info.st_mtime, (long)info.st_mtim.tv_nsec);
	*state = sha256_of(identity, strlen(identity));
	if (!info.st_size)
		return 0;

	const char *path =
		arena_format(builder->arena, "%s/%s.sqsh", builder->job.dir, state->text);
	strings_add(builder->arena, &stage->layers, path);
	return rename(file, path) < 0 ? error_errno(err, "create %s", path) : 0;
}

int stage_reuse(struct builder *builder, struct stage *stage, const struct sha256_hex *key,
                struct error *err)
{
	const char *file = job_path(&builder->job, "step");

	if (builder->request->no_cache || !step_cache_get(builder->job.paths, key, file))
		return 0;
	if (push_layer(builder, stage, key, file, &stage->state, err) < 0 ||
	    builder_say(builder, err, " ---> Using cache") < 0)
		return -1;
	return 1;
}

/* Returns the path of a squashfs, or of an empty file if nothing was changed. */
static const char *pack_changes(struct builder *builder, const struct plan *plan,
                                const struct sandbox *sandbox, struct error *err)
{
	const char *parent, *file = job_path(&builder->job, "step");
	AUTO_CLOSE int parent_fd = job_open_directory(&builder->job, "changes", &parent, err);

	if (parent_fd < 0 || changes_save(&builder->store->settings, &plan->spec, sandbox,
	                                  parent_fd, "root", LIMIT_NONE, err) < 0)
		return NULL;

	const char *root = arena_format(builder->arena, "%s/root", parent);
	int status =
		rmdir(root) == 0 ? file_replace(file, "", 0, err) : pack_directory(root, file, err);
	return status < 0 || tree_remove(AT_FDCWD, parent, err) < 0 ? NULL : file;
}

int stage_commit(struct builder *builder, struct stage *stage, const struct sha256_hex *key,
                 const struct plan *plan, const struct sandbox *sandbox, struct error *err)
{
	const char *file = pack_changes(builder, plan, sandbox, err);

	if (!file || step_cache_put(builder->job.paths, key, file, err) < 0)
		return -1;
	return push_layer(builder, stage, key, file, &stage->state, err);
}

static struct request request_layers(const struct builder *builder, const struct stage *stage)
{
	static const struct user_ids root = { 0, 0 };
	struct arena *arena = builder->arena;
	struct request request = install_policy_request(arena, &builder->store->settings);

	request.layout = stage->base ? LAYOUT_BARE : LAYOUT_HOST;
	request.image_label = "(build)";
	request.user = &root;
	request.net = "none";
	request.writable = true;
	strings_add(arena, &request.args, "true");
	for (size_t i = stage->layers.count; i-- > 0;)
		strings_add(arena, &request.layers, stage->layers.items[i]);
	strings_add(arena, &request.layers, stage->base ? stage->base->path : builder->empty_layer);
	if (stage->base)
		request.image = arena_format(arena, "sha256:%s", stage->base->digest);
	return request;
}

static int open_files(const struct builder *builder, const struct request *request,
                      struct plan *plan, struct sandbox *out, struct error *err)
{
	const struct settings *settings = &builder->store->settings;

	if (plan_make(builder->arena, settings, request, plan, err) < 0)
		return -1;
	plan->spec.files = (struct inner_files){ 0 };
	plan->spec.mounts = (struct mount_points){ 0 };
	return sandbox_open(settings, &plan->spec, SANDBOX_RUN, plan->image.name, out, err);
}

static json_t *apply_layers(const void *context, const struct sandbox *sandbox, struct error *err)
{
	const struct strings *layers = context;
	struct unpack_budget budget = unpack_budget_start(BUDGET_MAX_BYTES);
	struct layer_target target = { .root_fd = sandbox->root_fd, .budget = &budget };

	for (size_t i = 0; i < layers->count; i++)
		if (derive_apply_layer(&target, layers->items[i], err) < 0)
			return NULL;
	return json_object();
}

static off_t size_of(const char *path)
{
	struct stat info;

	return stat(path, &info) < 0 ? 0 : info.st_size;
}

/* The base and the merged layer take two places. Below those that must go, a layer is taken along
 * unless it is over twice as large as the rest together, so no large one is packed many times. */
static size_t count_kept(const struct strings *layers)
{
	size_t kept = layers->count;

	for (off_t merged_bytes = 0; kept > 0; kept--) {
		off_t bytes = size_of(layers->items[kept - 1]);
		if (kept <= SPEC_MAX_LAYERS - 2 && bytes > 2 * merged_bytes)
			break;
		merged_bytes += bytes;
	}
	return kept;
}

/* Replays the upper layers in a sandbox on the lower ones, and saves that as one layer. */
static int merge_layers(struct builder *builder, struct stage *stage, struct error *err)
{
	const struct strings all = stage->layers;
	const size_t kept = count_kept(&all);
	const struct strings upper = { all.items + kept, all.count - kept };
	const struct inside_task task = { .work = apply_layers, .context = &upper };
	AUTO_SANDBOX struct sandbox sandbox = SANDBOX_NONE;
	struct sha256_hex name;
	struct plan plan;

	stage->layers = (struct strings){ 0 };
	strings_extend(builder->arena, &stage->layers, &(struct strings){ all.items, kept });

	struct request request = request_layers(builder, stage);
	/* Each step has kept within the limit, which together they may pass. */
	if (limit_in_force(request.limits.value[LIMIT_DISK]))
		request.limits.value[LIMIT_DISK] *= upper.count;
	if (open_files(builder, &request, &plan, &sandbox, err) < 0)
		return -1;

	json_auto_t *done = inside_sandbox(&task, &sandbox, err);
	const char *file = done ? pack_changes(builder, &plan, &sandbox, err) : NULL;
	return file ? push_layer(builder, stage, &stage->state, file, &name, err) : -1;
}

/* A root with no layer under it cannot be writable. */
static int make_empty_layer(struct builder *builder, struct error *err)
{
	const char *dir = job_directory(&builder->job, "empty", err);

	builder->empty_layer = arena_format(builder->arena, "%s/empty.sqsh", builder->job.dir);
	return dir ? pack_directory(dir, builder->empty_layer, err) : -1;
}

int stage_request(struct builder *builder, struct stage *stage, struct request *out,
                  struct error *err)
{
	if (!stage->base && !builder->empty_layer && make_empty_layer(builder, err) < 0)
		return -1;
	if (stage->layers.count >= SPEC_MAX_LAYERS && merge_layers(builder, stage, err) < 0)
		return error_wrap(err, "merge the layers of earlier steps");
	*out = request_layers(builder, stage);
	return 0;
}

int stage_open_files(struct builder *builder, struct stage *stage, struct plan *plan,
                     struct sandbox *out, struct error *err)
{
	struct request request;

	if (stage_request(builder, stage, &request, err) < 0)
		return -1;
	return open_files(builder, &request, plan, out, err);
}
