/* package_settings.h - the [packages] section of the settings. */
#pragma once

#include <stdint.h>

#include "settings/inifile.h"

struct package_settings {
	/* The budget of one installation, which the limits and ceilings of runs do not touch. */
	uint64_t timeout_ms, disk_bytes, memory_bytes;
	uint64_t cache_bytes; /* all layers together */
};

extern const struct package_settings package_settings_standard;
extern const struct inifile_key package_settings_keys[];
