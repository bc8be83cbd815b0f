/* host_settings.h - what the host's own pip, npm, gem or Go would be told by its files.
 *
 * Those tools need not be installed. Their formats are near enough for one reader: KEY = VALUE or
 * KEY: VALUE, with further values on lines that are indented or start with a dash. */
#pragma once

#include "package/installer.h"

struct host_settings {
	struct host_setting {
		const char *key, *value;
		size_t rank; /* 0 outside any section, else its section's place in the list, from 1
		              */
	} * items;
	size_t count;
};

/* Appends the settings in `text`, other than those of a section that is not listed. */
void host_settings_parse(struct arena *arena, const char *text, const struct strings *sections,
                         struct host_settings *out);

/* Reads the installer's files in order. Of A|B it reads the first that exists. */
int host_settings_read(struct arena *arena, const struct installer *installer,
                       struct host_settings *out, struct error *err);

/* The value of a key, or of the variable if `name` is $NAME. NULL if it is unset or empty. The
 * highest rank that has a value wins, and within a rank the last setting. */
const char *host_settings_get(const struct host_settings *settings, const char *name);

/* The value of the first of `names` that has one. */
const char *host_settings_first(const struct host_settings *settings, const struct strings *names);

/* Expands ${NAME}, and a leading ~/. */
const char *host_settings_expand(struct arena *arena, const char *text);
