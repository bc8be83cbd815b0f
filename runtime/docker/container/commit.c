/* commit.c - an image from a container's image, its changed files and its configuration. */
#include "docker/container/commit.h"

#include <string.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/tree.h"
#include "docker/container/control.h"
#include "docker/container/fields.h"
#include "docker/container/images.h"
#include "docker/container/program.h"
#include "docker/files/image_root.h"
#include "docker/instruction.h"
#include "sandbox/changes.h"

/* In the container's directory. One commit at a time has a flock on it. */
#define WORK_DIR "commit"
#define CHANGES_DIR "changes"

static void add_members(struct arena *arena, const json_t *object, struct strings *out)
{
	const char *key;
	json_t *value;

	json_object_foreach ((json_t *)object, key, value) {
		if (json_is_string(value))
			plan_set_variable(
				arena, out,
				arena_format(arena, "%s=%s", key, json_string_value(value)));
		else if (!strings_has(out, key))
			strings_add(arena, out, arena_text(arena, key));
	}
}

static const char *text_or(struct arena *arena, const char *text, const char *otherwise)
{
	return *text ? arena_text(arena, text) : otherwise;
}

/* The lists point into `config`. */
static void take_config(struct arena *arena, const json_t *config, struct image *image)
{
	struct strings env = document_strings(arena, config, "Env");
	struct strings entrypoint = document_strings(arena, config, "Entrypoint");
	struct strings cmd = document_strings(arena, config, "Cmd");

	variables_apply(arena, &image->env, &env);
	if (entrypoint.count)
		image->entrypoint = entrypoint;
	if (entrypoint.count || cmd.count)
		image->cmd = cmd;
	image->user = text_or(arena, document_text(config, "User"), image->user);
	image->workdir = text_or(arena, document_text(config, "WorkingDir"), image->workdir);
	image->stop_signal =
		text_or(arena, document_text(config, "StopSignal"), image->stop_signal);
	add_members(arena, json_object_get(config, "Labels"), &image->labels);
	add_members(arena, json_object_get(config, "ExposedPorts"), &image->ports);
	add_members(arena, json_object_get(config, "Volumes"), &image->volumes);
}

static int apply_changes(struct arena *arena, const struct strings *changes, struct image *image,
                         struct error *err)
{
	struct instruction_target target = { .arena = arena, .image = image };
	struct strings lines = { 0 };

	for (size_t i = 0; i < changes->count; i++)
		strings_split(arena, &lines, changes->items[i], "\r\n");
	for (size_t i = 0; i < lines.count; i++) {
		const char *line = lines.items[i] + strspn(lines.items[i], " \t");
		if (*line && *line != '#' && instruction_apply(&target, line, err) < 0)
			return -1;
	}
	return 0;
}

static int save_changes(const struct container *container, const struct plan *plan, int dir_fd,
                        struct error *err)
{
	AUTO_CLOSE int monitor = -1; /* declared first, so that it is closed last */
	AUTO_SANDBOX struct sandbox sandbox = SANDBOX_NONE;
	struct command main;

	monitor = control_borrow(container, true, &sandbox, &main, err);
	if (monitor < 0 || sandbox_freeze(&sandbox, true, err) < 0)
		return -1;
	return changes_save(&container->store->settings, &plan->spec, &sandbox, dir_fd, CHANGES_DIR,
	                    LIMIT_NONE, err);
}

/* Also removes what a commit that was killed has left. */
static int open_work_dir(const struct container *container, struct error *err)
{
	if (file_make_dirs(container->dir_fd, WORK_DIR, 0700, err) < 0)
		return -1;

	AUTO_CLOSE int fd = openat(container->dir_fd, WORK_DIR, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0)
		return error_errno(err, "lock %s/" WORK_DIR, container->path);
	return tree_remove(fd, CHANGES_DIR, err) < 0 ? -1 : take_fd(&fd);
}

static const char *store_image(const struct container *container, const struct plan *plan,
                               const struct image *image, const struct strings *names,
                               struct error *err)
{
	struct store *store = container->store;
	const char *path =
		arena_format(&store->arena, "%s/" WORK_DIR "/" CHANGES_DIR, container->path);
	const struct strings layers = { &path, !container->config.read_only };
	AUTO_CLOSE int dir_fd = open_work_dir(container, err);
	const char *id = NULL;

	if (dir_fd < 0)
		return NULL;
	if (!layers.count || save_changes(container, plan, dir_fd, err) == 0)
		id = images_derive(store, container->image_id, &layers, image, names, err);
	tree_remove(dir_fd, CHANGES_DIR, &(struct error){ 0 });
	return id;
}

const char *commit_container(const struct container *container,
                             const struct commit_request *request, struct error *err)
{
	struct arena *arena = &container->store->arena;
	json_auto_t *inspected = container_to_inspect(container);
	json_auto_t *asked = fields_check(container_fields, request->config, err);
	struct strings names = { 0 };
	struct plan plan;

	if (!asked || (*request->name && !images_full_name(arena, request->name, err)) ||
	    image_root_plan(container, &plan, err) < 0)
		return NULL;
	if (*request->name)
		strings_add(arena, &names, request->name);

	const struct image *base = &plan.image;
	struct image image = { .language = base->language,
		               .version = base->version,
		               .recipe = base->recipe,
		               .suite = base->suite,
		               .arch = base->arch,
		               .author = text_or(arena, request->author, NULL),
		               .comment = text_or(arena, request->comment, NULL) };
	take_config(arena, json_object_get(inspected, "Config"), &image);
	take_config(arena, asked, &image);
	if (apply_changes(arena, &request->changes, &image, err) < 0)
		return NULL;
	return store_image(container, &plan, &image, &names, err);
}
