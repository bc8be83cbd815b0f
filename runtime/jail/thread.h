/* thread.h - starting init's other threads. See INIT_THREADS. */
#pragma once

#include "base/error.h"

int thread_start(void *(*run)(void *context), void *context, struct error *err);
