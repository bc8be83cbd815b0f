/* model.c - reading and writing the JSON form of containers and execs. */
#include "docker/container/model.h"

#include <signal.h>
#include <string.h>

#include "docker/notation.h"
#include "docker/port_notation.h"

enum { RECORD_VERSION = 1, DEFAULT_STOP_TIMEOUT_S = 10 };

/* Ties a member of a struct to its place in a document. A table ends with a NULL path. */
struct binding {
	const char *path;
	enum { BIND_BOOL, BIND_INTEGER, BIND_TIME, BIND_TEXT, BIND_TEXTS } type;
	size_t offset;
};

/* clang-format off */
#define BIND(type, path, member) \
	{ path, _Generic(((struct type *)0)->member, bool: BIND_BOOL, int64_t: BIND_INTEGER, \
	                 const char *: BIND_TEXT, struct strings: BIND_TEXTS), \
	  offsetof(struct type, member) }
/* clang-format on */

static const struct binding process_bindings[] = {
	BIND(process_config, "User", user),
	BIND(process_config, "AttachStdin", attach[0]),
	BIND(process_config, "AttachStdout", attach[1]),
	BIND(process_config, "AttachStderr", attach[2]),
	BIND(process_config, "Tty", tty),
	BIND(process_config, "Env", env),
	BIND(process_config, "Cmd", cmd),
	BIND(process_config, "WorkingDir", workdir),
	{ 0 },
};

/* Only read: the document shows these as they were given. */
static const struct binding given_bindings[] = {
	BIND(container_config, "Config.Image", image),
	BIND(container_config, "Config.OpenStdin", open_stdin),
	BIND(container_config, "Config.StdinOnce", stdin_once),
	BIND(container_config, "Config.NetworkDisabled", network_disabled),
	BIND(container_config, "Config.StopSignal", stop_signal),
	BIND(container_config, "Config.StopTimeout", stop_timeout_s),
	BIND(container_config, "HostConfig.AutoRemove", auto_remove),
	BIND(container_config, "HostConfig.ReadonlyRootfs", read_only),
	BIND(container_config, "HostConfig.ExtraHosts", extra_hosts),
	BIND(container_config, "HostConfig.CapAdd", cap_add),
	BIND(container_config, "HostConfig.CapDrop", cap_drop),
	BIND(container_config, "HostConfig.Memory", resources.memory_bytes),
	BIND(container_config, "HostConfig.NanoCpus", resources.nano_cpus),
	BIND(container_config, "HostConfig.CpuPeriod", resources.cpu_period_us),
	BIND(container_config, "HostConfig.CpuQuota", resources.cpu_quota_us),
	BIND(container_config, "HostConfig.CpuShares", resources.cpu_shares),
	BIND(container_config, "HostConfig.PidsLimit", resources.pids),
	BIND(container_config, "HostConfig.StorageOpt.size", resources.disk_size),
	BIND(container_config, "HostConfig.LogConfig.Config.max-size", resources.log_max_size),
	BIND(container_config, "HostConfig.LogConfig.Config.max-file", resources.log_max_files),
	{ 0 },
};

static const struct binding container_bindings[] = {
	BIND(container, "Id", id),
	{ "Created", BIND_TIME, offsetof(struct container, created_ns) },
	BIND(container, "Image", image_id),
	BIND(container, "Config.Hostname", config.hostname),
	BIND(container, "Config.Entrypoint", config.entrypoint),
	BIND(container, "HostConfig.NetworkMode", config.network),
	BIND(container, "HostConfig.LogConfig.Type", config.log_driver),
	BIND(container, "HostConfig.ShmSize", config.shm_bytes),
	BIND(container, "State.Paused", state.paused),
	BIND(container, "State.OOMKilled", state.oom_killed),
	BIND(container, "State.Pid", state.pid),
	BIND(container, "State.ExitCode", state.exit_code),
	BIND(container, "State.Error", state.error),
	{ "State.StartedAt", BIND_TIME, offsetof(struct container, state.started_ns) },
	{ "State.FinishedAt", BIND_TIME, offsetof(struct container, state.finished_ns) },
	{ 0 },
};

static const struct binding mount_bindings[] = {
	BIND(container_mount, "Type", type),          BIND(container_mount, "Source", source),
	BIND(container_mount, "Destination", target), BIND(container_mount, "Mode", options),
	BIND(container_mount, "RW", writable),        { 0 },
};

static const struct binding ulimit_bindings[] = {
	BIND(ulimit, "Name", name),
	BIND(ulimit, "Soft", soft),
	BIND(ulimit, "Hard", hard),
	{ 0 },
};

static const struct binding exec_bindings[] = {
	BIND(exec_record, "ID", id),
	BIND(exec_record, "Running", running),
	BIND(exec_record, "ExitCode", exit_code),
	BIND(exec_record, "Pid", pid),
	BIND(exec_record, "DetachKeys", config.detach_keys),
	{ 0 },
};

static const char *const status_names[] = {
	[STATE_RUNNING] = "running", [STATE_CREATED] = "created", [STATE_EXITED] = "exited"
};

/* An integer that is missing keeps the value that it had. */
static void decode(struct arena *arena, const json_t *document, const struct binding *row,
                   void *object)
{
	for (; row->path; row++) {
		const json_t *value = document_get(document, row->path);
		const char *text = json_string_value(value) ?: "";
		void *member = (char *)object + row->offset;

		if (row->type == BIND_BOOL)
			*(bool *)member = json_is_true(value);
		else if (row->type == BIND_INTEGER && json_is_integer(value))
			*(int64_t *)member = json_integer_value(value);
		else if (row->type == BIND_TIME)
			*(int64_t *)member = time_of(text);
		else if (row->type == BIND_TEXT)
			*(const char **)member = arena_text(arena, text);
		for (size_t i = 0; row->type == BIND_TEXTS && i < json_array_size(value); i++)
			strings_add(arena, member,
			            arena_text(arena,
			                       json_string_value(json_array_get(value, i)) ?: ""));
	}
}

static json_t *encode_member(const struct binding *row, const void *member)
{
	const int64_t *number = member;

	switch (row->type) {
	case BIND_BOOL:
		return json_boolean(*(const bool *)member);
	case BIND_INTEGER:
		return json_integer(*number);
	case BIND_TIME:
		return json_string(*number ? time_format(*number).text : TIME_NEVER);
	case BIND_TEXT:
		return document_string(*(const char *const *)member);
	default:
		return document_list(member);
	}
}

static json_t *encode(json_t *document, const struct binding *row, const void *object)
{
	for (; row->path; row++)
		document_set(document, row->path,
		             encode_member(row, (const char *)object + row->offset));
	return document;
}

void process_set_console(struct process_config *process, const json_t *size)
{
	if (!json_is_array(size))
		return;
	process->rows = (uint16_t)json_integer_value(json_array_get(size, 0));
	process->columns = (uint16_t)json_integer_value(json_array_get(size, 1));
}

static json_t *encode_console(const struct process_config *process)
{
	return json_pack("[ii]", process->rows, process->columns);
}

struct process_config process_from_json(struct arena *arena, const json_t *config)
{
	struct process_config process = { 0 };

	decode(arena, config, process_bindings, &process);
	return process;
}

uint32_t process_streams(const struct process_config *process)
{
	return (process->attach[0] ? STREAM_IN : 0) | (process->attach[1] ? STREAM_OUT : 0) |
	       (process->attach[2] ? STREAM_ERR : 0);
}

static int64_t lowest_rate(const json_t *rates)
{
	int64_t lowest = 0;

	for (size_t i = 0; i < json_array_size(rates); i++) {
		int64_t rate = document_integer(json_array_get(rates, i), "Rate");
		if (rate > 0 && (!lowest || rate < lowest))
			lowest = rate;
	}
	return lowest;
}

static void decode_container(struct arena *arena, json_t *document, struct container *out)
{
	struct container_config *config = &out->config;
	const json_t *host = json_object_get(document, "HostConfig");
	const char *name = document_text(document, "Name");
	json_t *item;
	size_t i;

	out->document = document;
	out->name = arena_text(arena, name + (*name == '/'));
	config->process = process_from_json(arena, json_object_get(document, "Config"));
	config->stop_timeout_s = DEFAULT_STOP_TIMEOUT_S;
	config->has_entrypoint = json_is_array(document_get(document, "Config.Entrypoint"));
	config->labels = document_get(document, "Config.Labels");
	config->devices = json_object_get(host, "Devices");
	config->resources.read_bps = lowest_rate(json_object_get(host, "BlkioDeviceReadBps"));
	config->resources.write_bps = lowest_rate(json_object_get(host, "BlkioDeviceWriteBps"));
	process_set_console(&config->process, json_object_get(host, "ConsoleSize"));
	decode(arena, document, given_bindings, config);
	decode(arena, document, container_bindings, out);
	json_array_foreach (json_object_get(host, "Ulimits"), i, item)
		decode(arena, item, ulimit_bindings, LIST_ADD(arena, &config->resources.ulimits));
	json_array_foreach (json_object_get(document, "Mounts"), i, item) {
		struct container_mount *mount = LIST_ADD(arena, &out->mounts);
		decode(arena, item, mount_bindings, mount);
		mount->name = arena_text(arena, document_text(item, "Name"));
	}
	out->state.status = document_true(document, "State.Running") ? STATE_RUNNING
	                    : out->state.finished_ns                 ? STATE_EXITED
	                                                             : STATE_CREATED;
	out->state.ports = port_map_decode(arena, document_get(document, "NetworkSettings.Ports"));
	out->expires = document_true(document, "Tuckbox.Expires");
}

void container_from_body(struct arena *arena, json_t *body, struct container *out)
{
	static const char *const optional[] = { "ExposedPorts", "NetworkDisabled", "StopSignal" };
	json_t *document = json_pack("{so sO}", "Config", body, "HostConfig",
	                             json_object_get(body, "HostConfig"));

	/* Docker leaves these out unless they are set. */
	json_object_del(body, "HostConfig");
	for (size_t i = 0; i < ARRAY_SIZE(optional); i++)
		if (document_is_zero(json_object_get(body, optional[i])))
			json_object_del(body, optional[i]);
	if (document_is_zero(document_get(body, "Healthcheck.Test")))
		json_object_del(body, "Healthcheck");
	if (json_object_get(body, "StopTimeout") == json_null())
		json_object_del(body, "StopTimeout");
	document_set(document, "HostConfig.RestartPolicy.Name", json_string("no"));
	decode_container(arena, document, out);
}

int container_from_record(struct arena *arena, json_t *record, struct container *out,
                          struct error *err)
{
	int64_t version = document_integer(record, "Tuckbox.Version");

	decode_container(arena, record, out);
	if (version > RECORD_VERSION)
		return error_set(
			err, ERROR_UNSUPPORTED,
			"container %.12s has format %lld, and this tuckbox reads %d; use the "
			"newer tuckbox",
			out->id, (long long)version, RECORD_VERSION);
	if (version < 1)
		return error_set(err, ERROR_SYSTEM, "a container's record is damaged; delete %s",
		                 out->path);
	return 0;
}

const char *container_status_name(const struct container *container)
{
	return container->state.paused ? "paused" : status_names[container->state.status];
}

int container_stop_signal(const struct container *container)
{
	int signal = signal_parse(container->config.stop_signal, &(struct error){ 0 });

	return signal < 0 ? SIGTERM : signal;
}

struct strings container_argv(struct arena *arena, const struct container *container)
{
	struct strings argv = { 0 };

	strings_extend(arena, &argv, &container->config.entrypoint);
	strings_extend(arena, &argv, &container->config.process.cmd);
	return argv;
}

static json_t *encode_arguments(const struct strings *argv)
{
	return argv->count > 1
	               ? document_list(&(struct strings){ argv->items + 1, argv->count - 1 })
	               : json_array();
}

static json_t *encode_mounts(const struct container_mounts *mounts)
{
	json_t *array = json_array();

	for (size_t i = 0; i < mounts->count; i++) {
		const struct container_mount *mount = &mounts->items[i];
		json_t *item = encode(json_object(), mount_bindings, mount);

		document_set(item, "Propagation",
		             json_string(strcmp(mount->type, "bind") == 0 ? "rprivate" : ""));
		if (*mount->name)
			json_object_update_new(
				item, json_pack("{ss ss}", "Name", mount->name, "Driver", "local"));
		json_array_append_new(array, item);
	}
	return array;
}

json_t *container_port_map(const struct container *container)
{
	const json_t *exposed = document_get(container->document, "Config.ExposedPorts");

	return port_map_encode(container_is_running(container) ? exposed : NULL,
	                       &container->state.ports);
}

/* In the host's network a program listens on the host already, so Docker publishes nothing. */
int container_port_requests(struct arena *arena, const struct container *container,
                            struct strings *out, struct error *err)
{
	const json_t *bindings = document_get(container->document, "HostConfig.PortBindings");
	bool takes_all = document_true(container->document, "HostConfig.PublishAllPorts");
	const char *key;
	json_t *value;

	if (strcmp(container->config.network, "host") == 0)
		return 0;
	json_object_foreach (document_get(container->document, "Config.ExposedPorts"), key, value)
		if (takes_all && (strstr(key, "/tcp") || !strchr(key, '/')) &&
		    !json_array_size(json_object_get(bindings, key)))
			strings_add(arena, out, key);
	return port_map_to_requests(arena, bindings, out, err);
}

/* An image's volume may be a relative path, which Docker takes from the root. */
static json_t *configuration_to_inherit(struct arena *arena, struct image image)
{
	const struct strings volumes = image.volumes;

	image.volumes = (struct strings){ 0 };
	for (size_t i = 0; i < volumes.count; i++)
		strings_add(arena, &image.volumes,
		            arena_format(arena, "%s%s", *volumes.items[i] == '/' ? "" : "/",
		                         volumes.items[i]));
	return document_of_configuration(&image);
}

void container_inherit(struct arena *arena, const struct image *image, struct container *container)
{
	static const char *const objects[] = { "Labels", "ExposedPorts", "Volumes" };
	json_t *config = json_object_get(container->document, "Config");
	json_auto_t *given = configuration_to_inherit(arena, *image);

	for (size_t i = 0; i < ARRAY_SIZE(objects); i++) {
		json_t *own = json_object_get(config, objects[i]);
		if (json_is_object(own))
			json_object_update_missing(own, json_object_get(given, objects[i]));
		else
			json_object_set(config, objects[i], json_object_get(given, objects[i]));
	}
	if (!*container->config.stop_signal && image->stop_signal) {
		container->config.stop_signal = arena_text(arena, image->stop_signal);
		json_object_set(config, "StopSignal", json_object_get(given, "StopSignal"));
	}
}

/* The nulls keep the places of what encode() fills in, so that the order is Docker's. */
json_t *container_to_inspect(const struct container *container)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct process_config *process = &container->config.process;
	struct strings argv = container_argv(&arena, container);
	json_t *config = json_deep_copy(json_object_get(container->document, "Config"));
	json_t *host = json_deep_copy(json_object_get(container->document, "HostConfig"));
	json_t *state = json_pack("{ss sb sb sb sn sb}", "Status", container_status_name(container),
	                          "Running", container_is_running(container), "Paused", false,
	                          "Restarting", false, "OOMKilled", "Dead", false);

	json_object_set_new(host, "ConsoleSize", encode_console(process));
	return encode(
		json_pack("{sn sn so so so sn ss+ si ss ss so? so so? s{so ss s{}}}", "Id",
	                  "Created", "Path", document_string(argv.count ? argv.items[0] : ""),
	                  "Args", encode_arguments(&argv), "State", state, "Image", "Name", "/",
	                  container->name, "RestartCount", 0, "Driver", "overlayfs", "Platform",
	                  "linux", "HostConfig", host, "Mounts", encode_mounts(&container->mounts),
	                  "Config", encode(config, process_bindings, process), "NetworkSettings",
	                  "Ports", container_port_map(container), "IPAddress", "", "Networks"),
		container_bindings, container);
}

json_t *container_to_record(const struct container *container)
{
	json_t *record = container_to_inspect(container);

	document_set(
		record, "Tuckbox",
		json_pack("{sb si}", "Expires", container->expires, "Version", RECORD_VERSION));
	return record;
}

const char *container_status_text(struct arena *arena, const struct container *container)
{
	const struct container_state *state = &container->state;

	if (state->status == STATE_CREATED)
		return "Created";
	if (state->status == STATE_RUNNING)
		return arena_format(arena, "Up %s%s", time_since(state->started_ns).text,
		                    state->paused ? " (Paused)" : "");
	return arena_format(arena, "Exited (%d) %s ago", (int)state->exit_code,
	                    time_since(state->finished_ns).text);
}

const char *container_command_text(struct arena *arena, const struct container *container)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct strings argv = container_argv(arena, container);

	buffer_add_text(&text, argv.count ? argv.items[0] : "");
	for (size_t i = 1; i < argv.count; i++)
		buffer_format(&text, strchr(argv.items[i], ' ') ? " '%s'" : " %s", argv.items[i]);
	return arena_text(arena, text.data);
}

json_t *container_to_summary(const struct container *container)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct container_config *config = &container->config;
	json_auto_t *ports = container_port_map(container);

	return json_pack("{ss s[s+] ss ss ss sI so sO? ss ss s{ss} s{s{s{}}} so}", "Id",
	                 container->id, "Names", "/", container->name, "Image", config->image,
	                 "ImageID", container->image_id, "Command",
	                 container_command_text(&arena, container), "Created",
	                 (json_int_t)(container->created_ns / NS_PER_SECOND), "Ports",
	                 port_map_to_summary(ports), "Labels", config->labels, "State",
	                 container_status_name(container), "Status",
	                 container_status_text(&arena, container), "HostConfig", "NetworkMode",
	                 config->network, "NetworkSettings", "Networks", config->network, "Mounts",
	                 encode_mounts(&container->mounts));
}

struct exec_record exec_from_record(struct arena *arena, const json_t *record)
{
	struct exec_record exec = {
		.config = process_from_json(arena, json_object_get(record, "Config")),
		.finished = json_is_integer(json_object_get(record, "ExitCode")),
	};

	process_set_console(&exec.config, document_get(record, "Config.ConsoleSize"));
	decode(arena, record, exec_bindings, &exec);
	return exec;
}

json_t *exec_to_inspect(const struct exec_record *exec, const char *container_id)
{
	const struct process_config *config = &exec->config;
	json_t *shown = encode(json_object(), exec_bindings, exec);

	if (!exec->finished)
		json_object_set_new(shown, "ExitCode", json_null());
	json_object_update_new(shown, json_pack("{s{sb ss so sb ss} sb sb sb sb ss}",
	                                        "ProcessConfig", "tty", config->tty, "entrypoint",
	                                        config->cmd.count ? config->cmd.items[0] : "",
	                                        "arguments", encode_arguments(&config->cmd),
	                                        "privileged", false, "user", config->user,
	                                        "OpenStdin", config->attach[0], "OpenStderr",
	                                        config->attach[2], "OpenStdout", config->attach[1],
	                                        "CanRemove", false, "ContainerID", container_id));
	return shown;
}

json_t *exec_to_record(const struct exec_record *exec, const char *container_id)
{
	json_t *record = exec_to_inspect(exec, container_id);

	document_set(record, "Config", encode(json_object(), process_bindings, &exec->config));
	document_set(record, "Config.ConsoleSize", encode_console(&exec->config));
	return record;
}
