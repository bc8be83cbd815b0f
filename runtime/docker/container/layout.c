/* layout.c - from a container to an open sandbox, with Docker's defaults. */
#include "docker/container/layout.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/overlay.h"
#include "docker/container/capabilities.h"
#include "docker/container/mounts.h"
#include "docker/container/owner.h"
#include "docker/container/resources.h"
#include "files/inner_path.h"

#define UPPER_DIR "files/root"

int layout_check_store(const struct store *store, struct error *err)
{
	return overlay_check_upper(store->path, err) < 0 ? error_remedy(err, PATHS_MOVE_CONTAINERS)
	                                                 : 0;
}

bool layout_has_files(const struct container *container)
{
	return faccessat(container->dir_fd, UPPER_DIR, F_OK, 0) == 0;
}

/* Whether `path` is `other`, or a directory above it. */
static bool leads_to(const char *path, const char *other)
{
	size_t size = strlen(path);

	return strncmp(path, other, size) == 0 && (!other[size] || other[size] == '/');
}

/* Whether `top` has anything below `path` besides the working directory. In doubt, it has. */
static bool has_writes(struct arena *arena, const char *top, const char *path, const char *workdir)
{
	AUTO_CLOSEDIR DIR *dir = file_open_dir(AT_FDCWD, arena_format(arena, "%s%s", top, path));

	if (!dir)
		return errno != ENOENT;
	for (struct dirent *entry; (entry = file_next_entry(dir));) {
		const char *below = arena_format(arena, "%s/%s", path, entry->d_name);
		if (!leads_to(below, workdir) || has_writes(arena, top, below, workdir))
			return true;
	}
	return false;
}

bool layout_has_writes(const struct container *container)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *root = arena_format(&arena, "%s/" UPPER_DIR "/files", container->path);
	bool found = has_writes(&arena, root, "",
	                        inner_path_resolve(&arena, container->config.process.workdir));

	for (size_t i = 0; i < container->mounts.count && !found; i++) {
		const char *source = container->mounts.items[i].source;
		found = leads_to(container->path, source) && has_writes(&arena, source, "", "");
	}
	return found;
}

static void request_environment(struct arena *arena, struct strings env, struct request *request)
{

	strings_add(arena, &request->env, arena_format(arena, "HOSTNAME=%s", request->hostname));
	for (size_t i = 0; i < env.count; i++)
		strings_add(arena, strchr(env.items[i], '=') ? &request->env : &request->unset_env,
		            env.items[i]);
}

static void request_hosts(struct arena *arena, struct strings extra, struct request *request)
{

	for (size_t i = 0; i < extra.count; i++) {
		int size = (int)strcspn(extra.items[i], ":=");
		strings_add(arena, &request->hosts,
		            arena_format(arena, "%s %.*s", extra.items[i] + size + 1, size,
		                         extra.items[i]));
	}
}

static int request_devices(struct arena *arena, const json_t *devices, struct request *request,
                           struct error *err)
{
	for (size_t i = 0; i < json_array_size(devices); i++) {
		const json_t *device = json_array_get(devices, i);
		const char *host = document_text(device, "PathOnHost");
		const char *path = document_text(device, "PathInContainer");
		const char *rights = document_text(device, "CgroupPermissions");

		if (*rights && !(strchr(rights, 'r') && strchr(rights, 'w')))
			return error_set(err, ERROR_UNSUPPORTED,
			                 "--device %s: tuckbox cannot hold a device to '%s'; write "
			                 "rw or rwm",
			                 host, rights);
		strings_add(arena, &request->devices,
		            arena_format(arena, "%s:%s", host, *path ? path : host));
	}
	return 0;
}

/* A name cannot be looked up before the root is mounted. Each command gets its real ids later. */
static struct user_ids guess_user(const char *user)
{
	const char *group = strchr(user, ':');

	return (struct user_ids){ strtoul(user, NULL, 10) & INT32_MAX,
		                  group ? strtoul(group + 1, NULL, 10) & INT32_MAX : 0 };
}

static int plan_container(const struct container *container, bool throwaway, struct plan *plan,
                          struct error *err)
{
	struct arena *arena = &container->store->arena;
	const struct settings *settings = &container->store->settings;
	const struct container_config *config = &container->config;
	const struct process_config *process = &config->process;
	const struct user_ids user = guess_user(process->user);
	struct request request = {
		.layout = LAYOUT_BARE,
		.image = container->image_id,
		.image_label = config->image,
		.args = container_argv(arena, container),
		.user = &user,
		.hostname = config->hostname,
		.workdir = *process->workdir ? process->workdir : NULL,
		.net = strcmp(config->network, "bridge") == 0 ? "outbound" : config->network,
		.writable = !config->read_only,
		.tty = process->tty,
		.rows = process->rows,
		.columns = process->columns,
		.ignore_ceilings = true, /* resources_resolve applies them */
	};

	request_environment(arena, process->env, &request);
	request_hosts(arena, config->extra_hosts, &request);
	if (resources_resolve(arena, settings, config, &request.limits, &request.rlimits, err) <
	            0 ||
	    request_devices(arena, config->devices, &request, err) < 0 ||
	    capabilities_dropped(config, &request.dropped_capabilities, err) < 0 ||
	    container_port_requests(arena, container, &request.publish, err) < 0 ||
	    mounts_request(container, &request, err) < 0)
		return -1;
	request.limits.value[LIMIT_TIMEOUT] = request.limits.value[LIMIT_OUTPUT] = LIMIT_NONE;
	if (request.writable && !throwaway) {
		request.upper_dir = arena_format(arena, "%s/" UPPER_DIR, container->path);
		if (layout_check_store(container->store, err) < 0 ||
		    file_make_dirs(container->dir_fd, UPPER_DIR, 0700, err) < 0)
			return -1;
	}
	return plan_make(arena, settings, &request, plan, err);
}

int layout_open(const struct container *container, bool throwaway, struct plan *plan,
                struct instance *out, struct error *err)
{
	struct store *store = container->store;

	if (plan_container(container, throwaway, plan, err) < 0)
		return -1;
	if (instance_open_offline(&store->settings, plan, SANDBOX_CONTAINER, out, err) < 0)
		return -1;
	return owner_make_workdir(&out->sandbox, plan->command.workdir, err);
}
