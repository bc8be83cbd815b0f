/* scratch.h - a directory for work in progress, which no interruption leaves behind. */
#pragma once

#include "settings/paths.h"

/* Returns an exit code. */
typedef int scratch_work(void *context, const char *dir);

/* Calls `work` in a child process, and returns its exit code. However that ends, every process
 * that it started is killed and the directory is removed. A signal that ends the caller does so
 * after that; only after SIGKILL does the directory wait for the next change to the store. */
int scratch_run(const struct paths *paths, scratch_work *work, void *context, struct error *err);
