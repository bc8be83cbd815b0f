/* attach.h - carrying the streams of a container's main command. */
#pragma once

#include "docker/container/store.h"
#include "sandbox/pump.h"

/* `channel` is the connection that gave HOLD_ATTACH. Returns the container's exit code when it has
 * exited, and 0 when the caller types Ctrl-P Ctrl-Q on a terminal or goes away. */
int attach_relay(const struct container *container, int channel, const struct streams *streams,
                 struct error *err);

/* Writes to stream 0 or 1 of `streams`, as pump_run would. Sets errno. */
int streams_deliver(const struct streams *streams, int stream, const char *data, size_t size);
