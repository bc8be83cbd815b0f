/* layout.c - from a container's record to an open sandbox, with Docker's defaults. */
#include "docker/container/layout.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "docker/container/mounts.h"
#include "docker/container/owner.h"
#include "docker/container/resources.h"

#define UPPER_DIR "files/root"

bool layout_has_files(const struct container *container)
{
	return faccessat(container->dir_fd, UPPER_DIR, F_OK, 0) == 0;
}

static void request_environment(struct arena *arena, const json_t *config, struct request *request)
{
	struct strings env = document_strings(arena, config, "Env");

	strings_add(arena, &request->env, arena_format(arena, "HOSTNAME=%s", request->hostname));
	for (size_t i = 0; i < env.count; i++)
		strings_add(arena, strchr(env.items[i], '=') ? &request->env : &request->unset_env,
		            env.items[i]);
}

static void request_hosts(struct arena *arena, const json_t *record, struct request *request)
{
	struct strings extra = document_strings(arena, record, "HostConfig.ExtraHosts");

	for (size_t i = 0; i < extra.count; i++) {
		int size = (int)strcspn(extra.items[i], ":=");
		strings_add(arena, &request->hosts,
		            arena_format(arena, "%s %.*s", extra.items[i] + size + 1, size,
		                         extra.items[i]));
	}
}

/* Only a guess, since a name cannot be looked up yet; each command has ids of its own anyway. */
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
	const json_t *record = container->record;
	const json_t *console = document_get(record, "HostConfig.ConsoleSize");
	const char *network = document_text(record, "HostConfig.NetworkMode");
	const char *workdir = document_text(record, "Config.WorkingDir");
	const struct user_ids user = guess_user(document_text(record, "Config.User"));
	struct strings args = document_strings(arena, record, "Args");
	struct request request = {
		.layout = LAYOUT_BARE,
		.image = document_text(record, "Image"),
		.user = &user,
		.hostname = document_text(record, "Config.Hostname"),
		.workdir = *workdir ? workdir : NULL,
		.net = strcmp(network, "bridge") == 0 ? "outbound" : network,
		.writable = !document_true(record, "HostConfig.ReadonlyRootfs"),
		.tty = document_true(record, "Config.Tty"),
		.rows = (uint32_t)json_integer_value(json_array_get(console, 0)),
		.columns = (uint32_t)json_integer_value(json_array_get(console, 1)),
		.ignore_ceilings = true, /* resources_resolve applies them */
	};

	strings_add(arena, &request.args, document_text(record, "Path"));
	strings_extend(arena, &request.args, &args);
	request_environment(arena, document_get(record, "Config"), &request);
	request_hosts(arena, record, &request);
	if (resources_resolve(arena, settings, record, &request.limits, &request.rlimits, err) <
	            0 ||
	    mounts_request(container, &request, err) < 0)
		return -1;
	request.limits.value[LIMIT_TIMEOUT] = request.limits.value[LIMIT_OUTPUT] = LIMIT_NONE;
	if (request.writable && !throwaway) {
		request.upper_dir = arena_format(arena, "%s/" UPPER_DIR, container->path);
		if (file_make_dirs(container->dir_fd, UPPER_DIR, 0700, err) < 0)
			return -1;
	}
	return plan_make(arena, settings, &request, plan, err);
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
                struct instance *out, struct error *err)
{
	struct store *store = container->store;

	if (plan_container(container, throwaway, plan, err) < 0)
		return -1;
	plan->image.name = document_text(container->record, "Config.Image");
	if (instance_open_offline(&store->settings, plan, SANDBOX_CONTAINER, out, err) < 0)
		return -1;
	return furnish(plan, &out->sandbox, err);
}
