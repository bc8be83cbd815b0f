/* network_settings.h - the [network] section of the settings. */
#pragma once

#include "settings/inifile.h"

struct network_settings {
	struct strings open; /* addresses and ranges that would else be closed; see destination.h */
};

extern const struct network_settings network_settings_standard;
extern const struct inifile_key network_settings_keys[];
