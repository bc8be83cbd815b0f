/* renames.h - letting a program rename a directory of an overlay's lower layer.
 *
 * overlayfs answers such a rename with EXDEV. So each rename comes here first, and the directory is
 * copied up in place, with all below it. The call then goes on in the kernel, which alone decides
 * on it. Copying takes as long as the program likes, so it has a thread of its own. */
#pragma once

#include "jail/watchdog/call.h"

/* Starts the thread. */
int renames_open(struct watchdog *watchdog, struct error *err);

/* Never waits: the thread answers the call. */
int renames_answer(const struct call *call);
