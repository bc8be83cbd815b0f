/* loopback.h - the sandbox's own network. */
#pragma once

#include "jail/jail.h"

/* Moves the jail to a network that has only loopback, unless the spec asks for the host's. */
int loopback_create(struct jail *jail, struct error *err);
