/* create.c - from the body of a create call, and an image, to a new container. */
#include "docker/container/create.h"
#include "docker/container/capabilities.h"

#include <arpa/inet.h>
#include <limits.h>
#include <string.h>

#include "catalog/architecture.h"
#include "catalog/catalog.h"
#include "docker/container/fields.h"
#include "docker/container/layout.h"
#include "docker/container/mounts.h"
#include "docker/container/program.h"
#include "docker/container/resources.h"
#include "docker/container/volumes.h"
#include "docker/notation.h"

#define HOST_NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

enum { DEFAULT_SHM_BYTES = 64 << 20 };

int platform_check(const char *platform, struct error *err)
{
	if (!*platform || strcmp(platform, "linux") == 0 ||
	    architecture_find(platform, err) == architecture_native())
		return 0;
	return fields_refuse(err, "the platform %.64s, on this linux/%s host,", platform,
	                     architecture_native()->oci);
}

/* Clients send an endpoint even when they have nothing to say about it. */
static int check_endpoints(const json_t *body, struct error *err)
{
	const char *network, *key;
	json_t *endpoint, *value;

	json_object_foreach (document_get(body, "NetworkingConfig.EndpointsConfig"), network,
	                     endpoint) {
		if (!words_have("default bridge none host", network))
			return fields_refuse(err, "--network %.100s (HostConfig.NetworkMode)",
			                     network);
		json_object_foreach (endpoint, key, value)
			if (!document_is_zero(value))
				return fields_refuse(err, "NetworkingConfig's %.64s", key);
	}
	return 0;
}

static json_t *read_body(const json_t *body, struct error *err)
{
	json_auto_t *asked = json_deep_copy(body);
	json_t *host = json_object_get(asked, "HostConfig");
	json_auto_t *console = json_incref(json_object_get(host, "ConsoleSize"));

	/* dockerode repeats the query in the body. */
	json_object_del(asked, "name");
	json_object_del(asked, "platform");
	json_object_del(asked, "NetworkingConfig");
	json_object_del(host, "ConsoleSize");

	json_t *config =
		check_endpoints(body, err) < 0 ? NULL : fields_check(container_fields, asked, err);
	if (config && console)
		document_set(config, "HostConfig.ConsoleSize", json_incref(console));
	return config;
}

static void inherit(struct arena *arena, const struct image *image, struct container_config *config)
{
	struct process_config *process = &config->process;

	/* An entry point of the caller's also drops the image's command. "" is none at all, and an
	 * empty list is none with the image's command. */
	if (!config->entrypoint.count) {
		config->entrypoint =
			config->has_entrypoint ? config->entrypoint : image->entrypoint;
		process->cmd = process->cmd.count ? process->cmd : image->cmd;
	} else if (config->entrypoint.count == 1 && !*config->entrypoint.items[0]) {
		config->entrypoint = (struct strings){ 0 };
	}
	if (!*process->user && image->user)
		process->user = image->user;
	if (!*process->workdir && image->workdir)
		process->workdir = image->workdir;
	for (size_t i = 0; i < image->env.count; i++)
		variable_offer(arena, &process->env, image->env.items[i]);
	variable_offer(arena, &process->env, PROGRAM_DEFAULT_PATH);
}

static void set_defaults(struct arena *arena, const char *id, struct container_config *config)
{
	if (config->network_disabled)
		config->network = "none";
	else if (!*config->network || strcmp(config->network, "default") == 0)
		config->network = "bridge";
	if (!*config->hostname)
		config->hostname = arena_copy(arena, id, SHORT_ID_SIZE);
	if (!*config->log_driver)
		config->log_driver = "json-file";
	config->shm_bytes = config->shm_bytes ?: DEFAULT_SHM_BYTES;
}

static bool is_host_name(const char *text, size_t size)
{
	return size && size <= HOST_NAME_MAX && strspn(text, HOST_NAME_BYTES) >= size;
}

static int check_hosts(const struct container_config *config, struct error *err)
{
	const char *hostname = config->hostname;
	struct in6_addr parsed;

	if (!is_host_name(hostname, strlen(hostname)))
		return error_set(err, ERROR_INVALID, "invalid hostname: %.100s", hostname);
	for (size_t i = 0; i < config->extra_hosts.count; i++) {
		const char *item = config->extra_hosts.items[i];
		size_t size = strcspn(item, ":=");
		if (!size || !item[size] || strspn(item, HOST_NAME_BYTES) != size ||
		    (!inet_pton(AF_INET, item + size + 1, &parsed) &&
		     !inet_pton(AF_INET6, item + size + 1, &parsed)))
			return error_set(err, ERROR_INVALID,
			                 "invalid --add-host %.300s: it must be NAME:ADDRESS",
			                 item);
	}
	return 0;
}

static int check_config(const struct container *container, struct error *err)
{
	struct store *store = container->store;
	const struct container_config *config = &container->config;
	const char *workdir = config->process.workdir, *signal = config->stop_signal;
	struct strings argv = container_argv(&store->arena, container);
	struct rlimit_settings rlimits = { 0 };
	struct strings ports = { 0 };
	struct limits limits;
	uint64_t log_bytes, dropped;

	if (!argv.count || !*argv.items[0])
		return error_set(err, ERROR_INVALID, "no command specified");
	if (*workdir && *workdir != '/')
		return error_set(
			err, ERROR_INVALID,
			"the working directory '%.400s' is invalid, it needs to be an absolute "
			"path",
			workdir);
	/* With --rm the root may stay in memory, which only the start can tell. */
	if (!config->read_only && !config->auto_remove && layout_check_store(store, err) < 0)
		return -1;
	if (config->shm_bytes < 0)
		return error_set(err, ERROR_INVALID, "SHM size can not be less than 0");
	if ((*signal && signal_parse(signal, err) < 0) || check_hosts(config, err) < 0 ||
	    capabilities_dropped(config, &dropped, err) < 0 ||
	    container_port_requests(&store->arena, container, &ports, err) < 0 ||
	    variables_check(&config->process.env, err) < 0 ||
	    resources_log_bytes(&store->settings, config, &log_bytes, err) < 0)
		return -1;
	return resources_resolve(&store->arena, &store->settings, config, &limits, &rlimits, err);
}

static int set_name(struct container *container, const char *name, struct error *err)
{
	container->expires = !*name;
	container->name = *name ? name + (*name == '/')
	                        : id_default_name(&container->store->arena, container->id);
	return name_check(container->name, err);
}

static int find_image(struct store *store, const char *name, struct image *out, struct error *err)
{
	if (!*name)
		return error_set(err, ERROR_INVALID,
		                 "config cannot be empty in order to create a container");
	if (catalog_find(&store->arena, &store->settings.paths, name, out, err) == 0)
		return 0;
	return err->kind == ERROR_NOT_FOUND ? error_wrap(err, "No such image: %s", name) : -1;
}

int container_create(struct store *store, const json_t *body, const char *name,
                     const char *platform, struct container *out, struct error *err)
{
	struct arena *arena = &store->arena;
	json_t *checked = read_body(body, err);
	struct image image = { 0 };

	if (!checked)
		return -1;
	container_close(out);
	*out = (struct container){ .store = store, .dir_fd = -1 };
	container_from_body(arena, checked, out);
	if (platform_check(platform, err) < 0 ||
	    find_image(store, out->config.image, &image, err) < 0)
		return -1;
	out->id = id_new(arena);
	out->path = arena_format(arena, "%s/%s", store->path, out->id);
	out->image_id = arena_format(arena, "sha256:%s", image.digest);
	out->created_ns = time_now_ns();
	inherit(arena, &image, &out->config);
	container_inherit(arena, &image, out);
	set_defaults(arena, out->id, &out->config);
	if (set_name(out, name, err) < 0 || check_config(out, err) < 0 ||
	    mounts_resolve(out, err) < 0 || container_add(out, err) < 0)
		return -1;
	if ((out->config.auto_remove ||
	     catalog_pin(&store->settings.paths, &image, out->path, err) == 0) &&
	    volumes_prepare(out, err) == 0)
		return 0;
	container_delete(out, false, &(struct error){ 0 });
	return -1;
}
