/* network_settings.c - the [network] section of the settings. */
#include "settings/network_settings.h"

#include "settings/destination.h"

static int parse_ranges(const struct inifile_entry *entry, void *field, struct error *err)
{
	struct destinations ranges = { 0 };

	if (destinations_parse(entry->arena, entry->value, &ranges, err) < 0)
		return -1;
	for (size_t i = 0; i < ranges.count; i++)
		if (ranges.items[i].name[0])
			return error_set(err, ERROR_INVALID,
			                 "'%s' is a name; write an address or a range, as in "
			                 "10.1.0.0/16",
			                 ranges.items[i].name);
	return inifile_words(entry, field, err);
}

const struct network_settings network_settings_standard = { 0 };

const struct inifile_key network_settings_keys[] = {
	{ "open", parse_ranges, offsetof(struct network_settings, open) },
	{ 0 },
};
