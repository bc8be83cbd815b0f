/* attach.h - carrying the streams of a container's main command. */
#pragma once

#include "docker/container/store.h"
#include "sandbox/daemon.h"
#include "sandbox/pump.h"

/* `link` comes from control_attach. Returns the container's exit code when it has
 * exited, and 0 when the caller types streams->detach_keys or goes away. */
int attach_relay(const struct container *container, struct daemon_link *link,
                 const struct streams *streams, struct error *err);
