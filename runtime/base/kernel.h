/* kernel.h - whether the running kernel is new enough. */
#pragma once

#include "base/error.h"

#define OLDEST_KERNEL "5.15"

/* Fails with ERROR_UNSUPPORTED, naming both versions, on a kernel before OLDEST_KERNEL. */
int kernel_check_version(struct error *err);
