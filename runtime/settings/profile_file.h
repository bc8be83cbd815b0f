/* profile_file.h - what one profile's file says, without what it inherits. */
#pragma once

#include "settings/profile.h"

struct profile_file {
	struct profile own;
	const char *parent, *parent_origin; /* or NULL */
};

/* `path` is absolute. */
int profile_file_read(struct arena *arena, const char *path, struct profile_file *out,
                      struct error *err);
