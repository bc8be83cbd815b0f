/* control.h - what can be done to a container. Both doors come through here. */
#pragma once

#include "docker/container/monitor_protocol.h"
#include "sandbox/sandbox.h"

/* Gives an order to the holder, which is started if need be. `passed_fd` may be -1. Returns the
 * connection, for those orders that have more to follow. */
int control_open(const struct container *container, enum hold_message type,
                 const struct hold_order *order, int passed_fd, struct error *err);

/* Gives an order and hangs up. Returns 0 if there was nothing to do, and else 1. */
int control_order(const struct container *container, enum hold_message type,
                  const struct hold_order *order, struct error *err);

/* HOLD_ATTACH. What the container wrote up to `since_ns` is in its log, and the rest follows on the
 * connection. */
int control_attach(const struct container *container, const struct hold_order *order,
                   int64_t *since_ns, struct error *err);

/* HOLD_START, on a connection that is open already. */
int control_start_on(int channel, struct error *err);

/* HOLD_STOP or HOLD_RESTART. Where `signal` or `seconds` is "", the container's own holds. */
int control_stop(const struct container *container, enum hold_message type, const char *signal,
                 const char *seconds, struct error *err);
int control_kill(const struct container *container, const char *signal, struct error *err);
int control_remove(const struct container *container, bool force, struct error *err);

/* Begins to wait for a container. Returns its exit code if that is known already, and otherwise
 * sets `channel`, from which control_exit_code then takes it. */
int control_wait(struct store *store, const char *reference, enum wait_until until, int *channel,
                 struct error *err);
int control_exit_code(int channel, struct error *err);

/* Gets a channel of the caller's own to the container's sandbox, and `main`, the command that the
 * container runs. Returns the connection to the holder; a sandbox that was opened for a stopped
 * container lasts until that is closed. */
int control_borrow(const struct container *container, bool even_if_stopped, struct sandbox *out,
                   struct command *main, struct error *err);
