/* model.h - a container and an exec as C types, and their JSON form.
 *
 * The JSON is what `docker inspect` prints and what is stored. Only model.c knows its names. */
#pragma once

#include "base/error.h"
#include "catalog/metadata.h"
#include "contract/ports.h"
#include "contract/record.h"
#include "docker/document.h"
#include "docker/names.h"

enum { STREAM_IN = 1 << 0, STREAM_OUT = 1 << 1, STREAM_ERR = 1 << 2 };

/* A container's main command, or an exec. A text that was not given is "". */
struct process_config {
	struct strings cmd, env;
	const char *user, *workdir;
	const char *detach_keys; /* of an exec */
	bool tty;
	bool attach[3];         /* stdin, stdout, stderr */
	uint16_t rows, columns; /* 0 if not given */
};

/* In Docker's units. 0 and -1 both mean no limit. */
struct resources {
	int64_t memory_bytes, nano_cpus, cpu_period_us, cpu_quota_us, cpu_shares, pids;
	int64_t read_bps, write_bps; /* the lowest of those given for any device */
	const char *disk_size, *log_max_size, *log_max_files;
	struct ulimits {
		struct ulimit {
			const char *name;
			int64_t soft, hard;
		} * items;
		size_t count;
	} ulimits;
};

/* It does not change once the container exists. */
struct container_config {
	struct process_config process;
	struct resources resources;
	const char *image; /* as the user wrote it */
	const char *hostname, *network, *log_driver, *stop_signal;
	struct strings entrypoint, extra_hosts, cap_add, cap_drop;
	json_t *labels, *devices;
	bool has_entrypoint; /* the create call gave one, if only an empty list */
	int64_t shm_bytes, stop_timeout_s;
	bool open_stdin, stdin_once, auto_remove, read_only, network_disabled;
};

struct container_mount {
	const char *type; /* bind, volume or tmpfs */
	const char *name; /* of a volume, and otherwise "" */
	const char *source, *target;
	const char *options; /* between commas */
	bool writable;
};

struct container_state {
	enum sandbox_state status; /* never STATE_IDLE */
	int64_t pid;               /* of the monitor, while the container runs */
	int64_t exit_code;
	int64_t started_ns, finished_ns; /* 0: never */
	const char *error;
	bool oom_killed;
	bool paused;                /* only while it runs */
	struct port_mappings ports; /* those that are published */
};

struct container {
	const char *id, *name, *image_id;
	int64_t created_ns;
	struct container_config config;
	struct container_mounts {
		struct container_mount *items;
		size_t count;
	} mounts;
	struct container_state state;
	bool expires; /* nobody has named, signalled or restarted it */

	/* Owns `labels`, and has the fields of Config and HostConfig that are only shown. */
	json_t *document;

	/* Set by store.h. */
	struct store *store;
	const char *path; /* of its directory */
	int dir_fd;
	bool removed; /* only its exit code and its logs are left, and not for long */
};

/* An exec that was created through the Engine API. */
struct exec_record {
	const char *id;
	struct process_config config;
	bool running, finished;
	int64_t exit_code;
	int64_t pid; /* of the process that carries its streams */
};

static inline bool container_is_running(const struct container *container)
{
	return container->state.status == STATE_RUNNING;
}

/* created, running, paused or exited. */
const char *container_status_name(const struct container *container);

int container_stop_signal(const struct container *container);

/* The entry point followed by the command. */
struct strings container_argv(struct arena *arena, const struct container *container);

/* Both take over the JSON, even on failure. `body` is that of a create call, after fields_check. */
void container_from_body(struct arena *arena, json_t *body, struct container *out);
int container_from_record(struct arena *arena, json_t *record, struct container *out,
                          struct error *err);

/* A record is the inspect document and tuckbox's own fields. A summary is an item of a list. */
json_t *container_to_inspect(const struct container *container);
json_t *container_to_record(const struct container *container);
json_t *container_to_summary(const struct container *container);

/* NetworkSettings.Ports; see port_notation.h. */
json_t *container_port_map(const struct container *container);

/* Adds the ports that are to be published, as --publish takes them. */
int container_port_requests(struct arena *arena, const struct container *container,
                            struct strings *out, struct error *err);

/* Adds the image's labels, exposed ports, volumes and stop signal to those of a new container. */
void container_inherit(struct arena *arena, const struct image *image, struct container *container);

/* Columns of `docker ps`: the command, and a text such as "Up 3 minutes". */
const char *container_command_text(struct arena *arena, const struct container *container);
const char *container_status_text(struct arena *arena, const struct container *container);

/* `config` is the body of an exec call after fields_check, and `size` is [ROWS, COLUMNS]. */
struct process_config process_from_json(struct arena *arena, const json_t *config);
void process_set_console(struct process_config *process, const json_t *size);
uint32_t process_streams(const struct process_config *process);

struct exec_record exec_from_record(struct arena *arena, const json_t *record);
json_t *exec_to_inspect(const struct exec_record *exec, const char *container_id);
json_t *exec_to_record(const struct exec_record *exec, const char *container_id);
