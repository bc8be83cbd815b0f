/* setup.c - running a recipe's script with the programs of the image, and none of the host's. */
#include "image/setup.h"

#include <libgen.h>
#include <string.h>

#include "base/file.h"
#include "base/script.h"
#include "base/tree.h"
#include "image/tool.h"
#include "sandbox/install_policy.h"
#include "sandbox/instance.h"

#define RECIPE_DIR "/mnt/recipe"
#define DOWNLOADS_DIR "/mnt/downloads"
#define FOREIGN_ROOT "/mnt/image"

static const struct mount_point scratch_mounts[] = {
	{ .kind = MOUNT_DISK, .target = "/tmp", .mode = 01777 },
	{ .kind = MOUNT_DISK, .target = "/dev/shm", .mode = 01777 },
	{ .kind = MOUNT_DISK, .target = "/mnt", .mode = 0755 },
};

const char *setup_clean_script(struct job *job, const char *script, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 }, clean = { 0 };

	if (file_read(AT_FDCWD, script, REQUEST_MAX_CODE_BYTES, &text, err) < 0 ||
	    script_check(text.data, text.size, err) < 0)
		return NULL;
	script_clean(text.data, text.size, &clean);
	if (clean.size == text.size)
		return script;

	const char *copy = job_path(job, "script");
	if (file_replace(copy, clean.data, clean.size, err) < 0)
		return NULL;
	if (chmod(copy, 0755) == 0)
		return copy;
	error_errno(err, "set the mode of %s", copy);
	return NULL;
}

static void add_bind(struct arena *arena, struct request *request, const char *source,
                     const char *target, bool read_only)
{
	*LIST_ADD(arena, &request->mounts) = (struct mount_point){
		.kind = MOUNT_BIND, .source = source, .target = target, .read_only = read_only
	};
}

static int request_script(struct job *job, const char *script, const struct strings *env,
                          struct request *request, struct error *err)
{
	struct arena *arena = job->arena;
	const char *inner_path = arena_format(arena, RECIPE_DIR "%s", strrchr(script, '/'));
	const char *clean = setup_clean_script(job, script, err);

	if (!clean)
		return -1;
	add_bind(arena, request, dirname(arena_text(arena, script)), RECIPE_DIR, true);
	if (clean != script)
		add_bind(arena, request, clean, inner_path, true);
	strings_split(arena, &request->args, "/bin/bash -eu", " ");
	strings_add(arena, &request->args, inner_path);
	strings_split(arena, &request->env, "HOME=/tmp LANG=C.UTF-8 RECIPE=" RECIPE_DIR, " ");
	strings_add(arena, &request->env, arena_format(arena, "ARCH=%s", job->arch->name));
	strings_extend(arena, &request->env, env);
	return 0;
}

static void request_root(struct arena *arena, const char *root, const char *tools,
                         struct request *request)
{
	request->layout = LAYOUT_BARE;
	request->root_dir = tools;
	/* A script that mistakes the twin for the image must fail, not change the twin. */
	request->writable = strcmp(root, tools) == 0;
	for (size_t i = 0; i < ARRAY_SIZE(scratch_mounts); i++)
		*LIST_ADD(arena, &request->mounts) = scratch_mounts[i];
	if (request->writable)
		return;
	add_bind(arena, request, root, FOREIGN_ROOT, false);
	request->workdir = FOREIGN_ROOT;
}

static int run_plan(const struct settings *settings, const struct plan *plan,
                    enum tool_output output, struct error *err)
{
	AUTO_INSTANCE struct instance instance = INSTANCE_NONE;
	struct transcript transcript = { .output = output };
	struct streams streams = STREAMS_NONE;
	struct result result;

	streams.sink = transcript_add;
	streams.context = &transcript;
	if (instance_open(settings, plan, SANDBOX_RUN, &instance, err) < 0 ||
	    instance_run(&instance, &plan->command, &streams, NULL, &result, err) < 0)
		return -1;

	const char *reason = transcript_finish(&transcript);
	int limit = result_limit(&result);
	if (result.status == STATUS_OK)
		return 0;
	if (limit >= 0)
		return install_policy_explain(settings, &plan->limits, limit, "the script", err);
	return error_set(err, ERROR_SYSTEM, "it ended with status %d%s%s", result.exit_code,
	                 *reason ? ": " : "", reason);
}

/* With `debs`, the script is the installer of those. */
static int run_script(struct job *job, const char *script, const char *root, const char *tools,
                      const struct strings *env, const char *debs, struct error *err)
{
	struct settings settings;
	struct plan plan;

	if (settings_load(job->arena, &settings, err) < 0)
		return -1;

	struct request request = install_policy_request(job->arena, &settings);
	request.merge_output = true;
	request_root(job->arena, root, tools, &request);
	if (request_script(job, script, env, &request, err) < 0)
		return -1;
	if (debs) {
		add_bind(job->arena, &request, debs, DOWNLOADS_DIR, true);
		strings_add(job->arena, &request.args, "install");
	}
	if (plan_make(job->arena, &settings, &request, &plan, err) < 0)
		return -1;
	/* dpkg syncs its database a dozen times for each package, and the tree is only a draft. */
	*LIST_ADD(job->arena, &plan.spec.rules) =
		(struct rule){ RULE_ERRNO, 0, "fsync fdatasync sync syncfs", "tuckbox" };
	return run_plan(&settings, &plan, debs ? TOOL_FLEETING : TOOL_SHOWN, err);
}

int setup_run(struct job *job, const char *script, const char *root, const char *tools,
              const struct strings *env, struct error *err)
{
	if (run_script(job, script, root, tools, env, NULL, err) < 0)
		return error_wrap(err, "run %s", script);
	return 0;
}

int setup_install(struct job *job, const char *debs, const char *root, struct error *err)
{
	const char *script = spawn_sibling(job->arena, "rootfs/base/install-packages");
	const char *variable = "DOWNLOADS=" DOWNLOADS_DIR;

	if (run_script(job, script, root, root, &(struct strings){ &variable, 1 }, debs, err) < 0)
		return error_wrap(err, "run dpkg");
	return 0;
}

/* In a user namespace that lacks the id, programs run as the caller and nothing need change. */
static int set_owner(void *context, const struct tree_entry *entry, struct error *err)
{
	const uint32_t *id = context;

	if (fchownat(entry->dir_fd, entry->name, *id, *id, AT_SYMLINK_NOFOLLOW) < 0 &&
	    errno != EINVAL)
		return error_errno(err, "change the owner of %s", entry->name);
	return 0;
}

int setup_prepare(const char *root, struct error *err)
{
	static const char *const mount_points[] = { "dev", "mnt", "proc", "tmp" };
	AUTO_ARENA struct arena arena = { 0 };
	struct settings settings;
	const struct tree_visitor visitor = { .enter = set_owner,
		                              .context = &settings.pool.root_uid };

	for (size_t i = 0; i < ARRAY_SIZE(mount_points); i++)
		if (file_make_dirs(AT_FDCWD, arena_format(&arena, "%s/%s", root, mount_points[i]),
		                   0755, err) < 0)
			return -1;
	if (chmod(arena_format(&arena, "%s/tmp", root), 01777) < 0)
		return error_errno(err, "set the mode of %s/tmp", root);
	if (geteuid() != 0)
		return 0;
	/* Root's programs have an id of their own. A tree that it owns needs no idmapped mount,
	 * which overlays and network file systems lack. */
	return settings_load(&arena, &settings, err) < 0 ? -1
	                                                 : tree_walk(AT_FDCWD, root, &visitor, err);
}
