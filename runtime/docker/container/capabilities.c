/* capabilities.c - which of its default capabilities a container's root keeps. */
#include "docker/container/capabilities.h"

#include <strings.h>
#include <sys/capability.h>

#include "contract/spec.h"
#include "docker/container/fields.h"

#define EVERY_CAPABILITY UINT64_MAX

/* Docker takes a name in any letter case, with or without its prefix. */
static int parse(const char *name, uint64_t *bits, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *prefix = strncasecmp(name, "cap_", 4) == 0 ? "" : "cap_";
	cap_value_t value;

	if (strcasecmp(name, "ALL") == 0)
		*bits = EVERY_CAPABILITY;
	else if (cap_from_name(arena_format(&arena, "%s%s", prefix, name), &value) == 0)
		*bits = 1ULL << value;
	else
		return error_set(err, ERROR_INVALID, "unknown capability: \"%.100s\"", name);
	return 0;
}

int capabilities_dropped(const struct container_config *config, uint64_t *out, struct error *err)
{
	uint64_t bits = 0;

	*out = 0;
	for (size_t i = 0; i < config->cap_drop.count; i++) {
		if (parse(config->cap_drop.items[i], &bits, err) < 0)
			return -1;
		*out |= bits;
	}
	for (size_t i = 0; i < config->cap_add.count; i++) {
		const char *name = config->cap_add.items[i];
		if (parse(name, &bits, err) < 0)
			return -1;
		if (bits & ~SPEC_ROOT_CAPABILITIES)
			return fields_refuse(err, "--cap-add %.100s (HostConfig.CapAdd)", name);
		*out &= ~bits;
	}
	return 0;
}
