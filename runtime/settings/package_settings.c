/* package_settings.c - the [packages] section of the settings. */
#include "settings/package_settings.h"

#include "contract/limits.h"

/* Each key is named after a limit, and takes the same values. */
static int parse_limit(const struct inifile_entry *entry, void *field, struct error *err)
{
	struct limits limits = { 0 };
	uint64_t *out = field;

	if (inifile_limit(entry, &limits, err) < 0)
		return -1;
	for (int i = 0; i < LIMIT_COUNT; i++)
		if (limit_in_force(limits.value[i])) {
			*out = limits.value[i];
			return 0;
		}
	return error_set(err, ERROR_INVALID, "an installer needs a limit; write a quantity");
}

const struct package_settings package_settings_standard = {
	.timeout_ms = 600000,
	.disk_bytes = 2ULL << 30,
	.memory_bytes = 2ULL << 30,
	.cache_bytes = 10ULL << 30,
};

const struct inifile_key package_settings_keys[] = {
	{ "timeout", parse_limit, offsetof(struct package_settings, timeout_ms) },
	{ "disk", parse_limit, offsetof(struct package_settings, disk_bytes) },
	{ "memory", parse_limit, offsetof(struct package_settings, memory_bytes) },
	{ "cache", inifile_bytes, offsetof(struct package_settings, cache_bytes) },
	{ 0 },
};
