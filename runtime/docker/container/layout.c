/* layout.c - from a container's record to an open sandbox, with Docker's defaults. */
#include "docker/container/layout.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "docker/container/fields.h"
#include "docker/container/mounts.h"
#include "docker/container/owner.h"
#include "docker/container/program.h"
#include "docker/container/resources.h"
#include "docker/notation.h"
#include "files/inner_path.h"
#include "sandbox/network.h"
#include "settings/profile.h"

#define UPPER_DIR "files/root"

bool layout_has_files(const struct container *container)
{
	return faccessat(container->dir_fd, UPPER_DIR, F_OK, 0) == 0;
}

static int plan_base(const struct container *container, struct plan *plan, struct error *err)
{
	struct arena *arena = &container->store->arena;
	const struct settings *settings = &container->store->settings;
	const json_t *record = container->record;
	const char *network = document_text(record, "HostConfig.NetworkMode");
	struct strings args = document_strings(arena, record, "Args");
	struct rlimit_settings rlimits = { 0 };
	struct request request = {
		.image = document_text(record, "Image"),
		.net = strcmp(network, "bridge") == 0 ? "outbound" : network,
		.writable = !document_true(record, "HostConfig.ReadonlyRootfs"),
		.tty = document_true(record, "Config.Tty"),
	};

	strings_add(arena, &request.args, document_text(record, "Path"));
	strings_extend(arena, &request.args, &args);
	if (resources_resolve(arena, settings, record, &request.limits, &rlimits, err) < 0 ||
	    plan_make(arena, settings, &request, plan, err) < 0)
		return -1;
	plan->spec.rlimits = rlimits;
	plan->spec.hide_code = true;
	return 0;
}

static void plan_command(const struct container *container, struct plan *plan)
{
	struct arena *arena = &container->store->arena;
	const json_t *config = document_get(container->record, "Config");
	const json_t *console = document_get(container->record, "HostConfig.ConsoleSize");
	const char *workdir = document_text(config, "WorkingDir");
	struct command *command = &plan->command;
	json_auto_t *changes = json_pack("[sss s+]", "HOME", "USER", "LOGNAME",
	                                 "HOSTNAME=", document_text(config, "Hostname"));

	if (!plan->image.recipe)
		json_array_append_new(changes, json_string("LANG"));
	json_array_extend(changes, json_object_get(config, "Env"));
	variables_apply(arena, &command->env, changes);
	command->workdir = *workdir ? inner_path_resolve(arena, workdir) : "/";
	command->timeout_ms = command->output_bytes = LIMIT_NONE;
	command->rows = json_integer_value(json_array_get(console, 0)) ?: command->rows;
	command->columns = json_integer_value(json_array_get(console, 1)) ?: command->columns;
}

static const char *hosts_text(const struct container *container, const char *usual)
{
	struct arena *arena = &container->store->arena;
	struct strings extra = document_strings(arena, container->record, "HostConfig.ExtraHosts");
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_add_text(&text, usual);
	for (size_t i = 0; i < extra.count; i++) {
		int size = (int)strcspn(extra.items[i], ":=");
		buffer_format(&text, "%s %.*s\n", extra.items[i] + size + 1, size, extra.items[i]);
	}
	return arena_text(arena, text.data);
}

/* The image's own accounts stand, so that `useradd -u 1000` works as it does in Docker. */
static void plan_files(const struct container *container, struct plan *plan)
{
	struct arena *arena = &container->store->arena;
	struct inner_files usual = plan->spec.files;

	plan->spec.files = (struct inner_files){ 0 };
	for (size_t i = 0; i < usual.count; i++) {
		struct inner_file file = usual.items[i];
		if (strcmp(file.path, "/etc/hosts") == 0)
			file.text = hosts_text(container, file.text);
		if (!words_have("/etc/passwd /etc/group", file.path))
			*LIST_ADD(arena, &plan->spec.files) = file;
	}
	if (!plan->spec.writable && plan->command.workdir[1])
		*LIST_ADD(arena, &plan->spec.files) =
			(struct inner_file){ .path = plan->command.workdir };
}

static int plan_mounts(const struct container *container, struct spec *spec, struct error *err)
{
	struct arena *arena = &container->store->arena;
	struct mount_points usual = spec->mounts;
	bool shares_files = false;

	spec->mounts = (struct mount_points){ 0 };
	for (size_t i = 0; i < usual.count; i++)
		if (usual.items[i].kind != MOUNT_DISK)
			*LIST_ADD(arena, &spec->mounts) = usual.items[i];
	if (mounts_plan(container, spec, err) < 0)
		return -1;
	profile_pretend_root(arena, &spec->rules);
	for (size_t i = 0; i < spec->mounts.count; i++)
		shares_files |= spec->mounts.items[i].kind == MOUNT_BIND &&
		                !spec->mounts.items[i].read_only;
	if (shares_files)
		profile_guard_host_files(arena, &spec->rules);
	return 0;
}

/* Only a guess, since a name cannot be looked up yet; each command has ids of its own anyway. */
static void plan_usual_user(const struct container *container, struct spec *spec)
{
	const char *user = document_text(container->record, "Config.User");
	const char *group = strchr(user, ':');

	spec->uid = strtoul(user, NULL, 10) & INT32_MAX;
	spec->gid = group ? strtoul(group + 1, NULL, 10) & INT32_MAX : 0;
}

static int plan_container(const struct container *container, bool throwaway, struct plan *plan,
                          struct error *err)
{
	struct store *store = container->store;

	if (plan_base(container, plan, err) < 0)
		return -1;
	plan_command(container, plan);
	plan_files(container, plan);
	plan_usual_user(container, &plan->spec);
	if (plan->spec.writable && !throwaway) {
		plan->spec.upper_dir =
			arena_format(&store->arena, "%s/" UPPER_DIR, container->path);
		if (file_make_dirs(container->dir_fd, UPPER_DIR, 0700, err) < 0)
			return -1;
	}
	if (plan_mounts(container, &plan->spec, err) < 0)
		return -1;
	return network_plan(&store->arena, &store->settings, plan, err);
}

/* apt would change to a user of its own to download, and gives up when it finds that it has not. */
static void ease_apt(int root_fd)
{
	static const char text[] = "APT::Sandbox::User \"root\";\n";
	AUTO_CLOSE int fd = file_open_in_root(root_fd, "/etc/apt/apt.conf.d/00tuckbox",
	                                      O_WRONLY | O_CREAT | O_EXCL, 0644);

	if (fd >= 0 && fchmod(fd, 0644) == 0)
		file_write_fd(fd, text, strlen(text));
}

/* What cannot be made here is reported when a command needs it. */
static int furnish(const struct plan *plan, const struct sandbox *sandbox, struct error *err)
{
	bool online = strcmp(plan->net, "none") != 0;

	if (!plan->command.workdir[1] && !online)
		return 0;
	if (owner_act_as(sandbox, err) < 0)
		return -1;

	AUTO_CLOSE int workdir_fd = owner_make_dirs(sandbox->root_fd, plan->command.workdir);
	if (online)
		ease_apt(sandbox->root_fd);
	owner_leave();
	return 0;
}

int layout_open(const struct container *container, bool throwaway, struct plan *plan,
                struct sandbox *out, struct error *err)
{
	struct store *store = container->store;
	const char *label = arena_format(&store->arena, "container %s", container->name);
	const char *image = document_text(container->record, "Config.Image");

	if (plan_container(container, throwaway, plan, err) < 0 ||
	    sandbox_open(&store->settings, &plan->spec, label, image, out, err) < 0)
		return -1;
	if (sandbox_rename(out, document_text(container->record, "Config.Hostname"), err) < 0)
		return -1;
	return furnish(plan, out, err);
}
