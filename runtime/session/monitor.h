/* monitor.h - the life of a holder. engine/monitor_client.h has its protocol. */
#pragma once

#include "settings/settings.h"

/* Serves `caller_fd` and all who come later, and returns when the holder is no longer needed. Fails
 * only before it has begun. Owns both descriptors once it has. */
int hold_session(const struct settings *settings, const char *name, int seat_fd, int caller_fd,
                 struct error *err);
