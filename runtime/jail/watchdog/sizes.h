/* sizes.h - answering the system calls that tell the machine's size with the sandbox's. */
#pragma once

#include "jail/watchdog/call.h"

int sizes_answer_sysinfo(const struct call *call);
int sizes_answer_affinity(struct call *call);
