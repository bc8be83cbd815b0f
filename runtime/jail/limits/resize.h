/* resize.h - giving a sandbox that was built ahead of time the memory limit of its run. */
#pragma once

#include "jail/jail.h"

/* Before its first command. A failure fails the jail, since the limit may be only half in force. */
int resize_memory(struct jail *jail, uint64_t bytes, struct error *err);
