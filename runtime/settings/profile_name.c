/* profile_name.c - a key of the settings that names a profile. */
#include "settings/profile_file.h"

int profile_parse_name(const struct inifile_entry *entry, void *field, struct error *err)
{
	if (!*entry->value)
		return error_set(err, ERROR_INVALID,
		                 "write the name of a profile, such as default");
	if (profile_names_file(entry->value))
		return inifile_path(entry, field, err);
	return inifile_text(entry, field, err);
}
