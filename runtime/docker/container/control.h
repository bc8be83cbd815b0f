/* control.h - what the command line and the Engine API can do to a container. */
#pragma once

#include "docker/container/monitor_protocol.h"
#include "sandbox/sandbox.h"

/* Sends a request to the monitor, which is started if need be, and leaves `link` connected for what
 * follows the answer. `passed_fd` may be -1. */
int control_open(const struct container *container, enum container_message type,
                 const struct container_request *request, int passed_fd, struct daemon_link *link,
                 struct error *err);

/* Sends a request and hangs up. Returns 0 if there was nothing to do, and else 1. A monitor that is
 * stuck is killed if the request would end the container anyway. */
int control_request(const struct container *container, enum container_message type,
                    const struct container_request *request, struct error *err);

/* What the container wrote up to `since_ns` is in its log, and the rest follows on `link`. */
int control_attach(const struct container *container, uint32_t streams, struct daemon_link *link,
                   int64_t *since_ns, struct error *err);

/* `link` is NULL, or is attached to the container. */
int control_start(const struct container *container, struct daemon_link *link, struct error *err);

/* CONTAINER_STOP or CONTAINER_RESTART. Where `signal` or `seconds` is "", the container's own
 * applies. */
int control_stop(const struct container *container, enum container_message type, const char *signal,
                 const char *seconds, struct error *err);

/* The two halves of a stop, for stopping many containers at once. */
int control_stop_begin(const struct container *container, int64_t grace_ms,
                       struct daemon_link *link, struct error *err);
int control_stop_finish(struct daemon_link *link, struct error *err);

int control_kill(const struct container *container, const char *signal, struct error *err);
int control_remove(const struct container *container, bool force, struct error *err);
int control_pause(const struct container *container, bool paused, struct error *err);
int control_rename(const struct container *container, const char *name, struct error *err);

/* Begins to wait for a container. Returns its exit code if that is known already, and otherwise
 * connects `link`, from which control_exit_code then takes it. */
int control_wait(struct store *store, const char *reference, enum wait_until until,
                 struct daemon_link *link, struct error *err);
int control_exit_code(struct daemon_link *link, struct error *err);

/* Gets a channel of the caller's own to the container's sandbox, and `main`, the command that the
 * container runs. Returns the connection to the monitor; a sandbox that was opened for a stopped
 * container lasts until that is closed. Close the sandbox's root first: the container does not
 * start again until then. */
int control_borrow(const struct container *container, bool even_if_stopped, struct sandbox *out,
                   struct command *main, struct error *err);

/* Deletes the locks and sockets of monitors that were killed. */
void control_sweep(struct store *store);
