/* create.c - from the body of a create call, and an image, to a container's record. */
#include "docker/container/create.h"

#include <arpa/inet.h>
#include <limits.h>
#include <string.h>

#include "catalog/architecture.h"
#include "catalog/catalog.h"
#include "docker/container/fields.h"
#include "docker/container/mounts.h"
#include "docker/container/program.h"
#include "docker/container/resources.h"
#include "docker/notation.h"

#define HOST_NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define STANDARD_PATH "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

enum { STANDARD_SHM_BYTES = 64 << 20 };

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
	if (config)
		document_set(config, "HostConfig.ConsoleSize",
		             json_pack("[ii]",
		                       (uint16_t)json_integer_value(json_array_get(console, 0)),
		                       (uint16_t)json_integer_value(json_array_get(console, 1))));
	return config;
}

static void fall_back(json_t *config, const char *path, json_t *value)
{
	if (document_is_zero(document_get(config, path)))
		document_set(config, path, value);
	else
		json_decref(value);
}

static void inherit(struct arena *arena, const struct image *image, json_t *config)
{
	struct strings entrypoint = document_strings(arena, config, "Entrypoint");
	struct strings asked = document_strings(arena, config, "Env"), env = { 0 };

	/* An entry point of the caller's also drops the image's command, and "" is none at all. */
	if (!entrypoint.count) {
		fall_back(config, "Cmd", document_list(&image->cmd));
		fall_back(config, "Entrypoint", document_list(&image->entrypoint));
	} else if (entrypoint.count == 1 && !*entrypoint.items[0]) {
		document_set(config, "Entrypoint", json_null());
	}
	fall_back(config, "User", document_string(image->user ?: ""));
	fall_back(config, "WorkingDir", document_string(image->workdir ?: ""));

	strings_extend(arena, &env, &asked);
	for (size_t i = 0; i < image->env.count; i++)
		variable_offer(arena, &env, image->env.items[i]);
	variable_offer(arena, &env, STANDARD_PATH);
	document_set(config, "Env", document_list(&env));
}

static void complete(struct arena *arena, const char *id, json_t *config)
{
	static const char *const optional[] = { "ExposedPorts", "NetworkDisabled", "StopSignal" };
	const char *network = document_text(config, "HostConfig.NetworkMode");

	if (document_true(config, "NetworkDisabled"))
		network = "none";
	else if (!*network || strcmp(network, "default") == 0)
		network = "bridge";
	document_set(config, "HostConfig.NetworkMode", json_string(network));
	fall_back(config, "Hostname", json_string(arena_copy(arena, id, SHORT_ID_SIZE)));
	fall_back(config, "HostConfig.ShmSize", json_integer(STANDARD_SHM_BYTES));
	fall_back(config, "HostConfig.LogConfig.Type", json_string("json-file"));
	fall_back(config, "HostConfig.RestartPolicy.Name", json_string("no"));
	for (size_t i = 0; i < ARRAY_SIZE(optional); i++)
		if (document_is_zero(json_object_get(config, optional[i])))
			json_object_del(config, optional[i]);
	if (document_is_zero(document_get(config, "Healthcheck.Test")))
		json_object_del(config, "Healthcheck");
	if (json_object_get(config, "StopTimeout") == json_null())
		json_object_del(config, "StopTimeout");
}

static bool is_host_name(const char *text, size_t size)
{
	return size && size <= HOST_NAME_MAX && strspn(text, HOST_NAME_BYTES) >= size;
}

static int check_hosts(struct arena *arena, const json_t *record, struct error *err)
{
	const char *hostname = document_text(record, "Config.Hostname");
	struct strings extra = document_strings(arena, record, "HostConfig.ExtraHosts");
	struct in6_addr parsed;

	if (!is_host_name(hostname, strlen(hostname)))
		return error_set(err, ERROR_INVALID, "invalid hostname: %.100s", hostname);
	for (size_t i = 0; i < extra.count; i++) {
		const char *item = extra.items[i];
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

static int check_record(struct store *store, const json_t *record, struct error *err)
{
	const char *workdir = document_text(record, "Config.WorkingDir");
	const char *signal = document_text(record, "Config.StopSignal");
	struct rlimit_settings rlimits = { 0 };
	struct limits limits;
	uint64_t log_bytes;

	if (!*document_text(record, "Path"))
		return error_set(err, ERROR_INVALID, "no command specified");
	if (*workdir && *workdir != '/')
		return error_set(
			err, ERROR_INVALID,
			"the working directory '%.400s' is invalid, it needs to be an absolute "
			"path",
			workdir);
	if (document_integer(record, "HostConfig.ShmSize") < 0)
		return error_set(err, ERROR_INVALID, "SHM size can not be less than 0");
	if ((*signal && signal_parse(signal, err) < 0) ||
	    check_hosts(&store->arena, record, err) < 0 ||
	    variables_check(document_get(record, "Config.Env"), err) < 0 ||
	    resources_log_bytes(&store->settings, record, &log_bytes, err) < 0)
		return -1;
	return resources_resolve(&store->arena, &store->settings, record, &limits, &rlimits, err);
}

static json_t *new_record(struct arena *arena, const char *id, const struct image *image,
                          json_t *config)
{
	json_t *host = json_incref(json_object_get(config, "HostConfig"));
	json_t *words = json_array();

	json_object_del(config, "HostConfig");
	json_array_extend(words, json_object_get(config, "Entrypoint"));
	json_array_extend(words, json_object_get(config, "Cmd"));

	json_t *program = json_incref(json_array_get(words, 0)) ?: json_string("");
	json_array_remove(words, 0);
	json_t *state = json_pack("{ss sb sb sb sb sb si si ss ss ss}", "Status", "created",
	                          "Running", 0, "Paused", 0, "Restarting", 0, "OOMKilled", 0,
	                          "Dead", 0, "Pid", 0, "ExitCode", 0, "Error", "", "StartedAt",
	                          TIME_NEVER, "FinishedAt", TIME_NEVER);
	return json_pack("{ss ss so so so ss ss si ss ss so s[] sO s{s{} ss s{}}}", "Id", id,
	                 "Created", time_format(time_now_ns()).text, "Path", program, "Args", words,
	                 "State", state, "Image", arena_format(arena, "sha256:%s", image->digest),
	                 "Name", "", "RestartCount", 0, "Driver", "overlayfs", "Platform", "linux",
	                 "HostConfig", host, "Mounts", "Config", config, "NetworkSettings", "Ports",
	                 "IPAddress", "", "Networks");
}

static const char *invent_name(struct arena *arena, const char *id)
{
	static const char *const manners[] = { "brisk", "calm",  "deft",  "eager", "fond", "glad",
		                               "hardy", "jolly", "keen",  "lucid", "mild", "neat",
		                               "plain", "quiet", "sober", "tidy" };

	return arena_format(arena, "%s_%.8s", manners[(id[8] + id[9]) & 15], id);
}

static int set_name(struct arena *arena, json_t *record, const char *name, struct error *err)
{
	/* One that nobody named, and that is left to run its course, is not kept for ever. */
	document_set(record, "Tuckbox.Expires", json_boolean(!*name));
	name = *name ? name + (*name == '/') : invent_name(arena, document_text(record, "Id"));
	if (!name_is_valid(name))
		return error_set(err, ERROR_INVALID,
		                 "Invalid container name (%.300s), only " NAME_RULE " are allowed",
		                 name);
	document_set(record, "Name", json_sprintf("/%s", name));
	return 0;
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
	json_auto_t *config = read_body(body, err);
	const char *id = id_new(arena);
	struct image image = { 0 };

	if (!config || platform_check(platform, err) < 0 ||
	    find_image(store, document_text(config, "Image"), &image, err) < 0)
		return -1;
	inherit(arena, &image, config);
	complete(arena, id, config);

	json_auto_t *record = new_record(arena, id, &image, config);
	if (set_name(arena, record, name, err) < 0 || check_record(store, record, err) < 0 ||
	    mounts_resolve(store, record, err) < 0 || container_add(store, record, out, err) < 0)
		return -1;
	if (document_true(record, "HostConfig.AutoRemove") ||
	    catalog_pin(&store->settings.paths, &image, out->path, err) == 0)
		return 0;
	container_delete(out, false, &(struct error){ 0 });
	return -1;
}
