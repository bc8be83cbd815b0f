/* profile_file.h - what one profile's file says, without what it inherits. */
#pragma once

#include "settings/inifile.h"
#include "settings/profile.h"

struct profile_file {
	struct profile own;
	const char *parent, *parent_origin; /* or NULL */
};

/* Parsers that the settings use too, each with the type of its field. */
inifile_parser profile_parse_name; /* const char *: a profile's name or file */
inifile_parser profile_parse_net;  /* const char *: as --net takes it */
inifile_parser profile_parse_bind; /* struct strings: adds one as --bind takes it */

/* `path` is absolute. */
int profile_file_read(struct arena *arena, const char *path, struct profile_file *out,
                      struct error *err);
