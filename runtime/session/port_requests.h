/* port_requests.h - a monitor's answers to engine/session_ports.h. */
#pragma once

#include "sandbox/clients.h"
#include "sandbox/instance.h"

/* Answers every MONITOR_PORTS among the clients. `instance` may be closed. */
void port_requests_serve(const struct settings *settings, struct instance *instance,
                         struct clients *clients);
