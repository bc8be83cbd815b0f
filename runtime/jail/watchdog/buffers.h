/* buffers.h - the memory behind the programs' descriptors, for the watchdog. */
#pragma once

#include "jail/jail.h"

/* Follows a census, and returns the memory in pipes and sockets. It is dear, so the answer may be
 * an earlier one. `known_bytes` is the sandbox's other memory. It also finds the removed files of
 * a writable root that are still open. */
uint64_t buffers_read(struct jail *jail, uint64_t known_bytes);
