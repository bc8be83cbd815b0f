/* skeleton.h - the topmost layer of the root: the spec's small files, and the mount points. */
#pragma once

#include "jail/jail.h"

/* SPEC_CODE_DIR, below the generated files. */
static inline const char *skeleton_code_dir(const struct jail *jail)
{
	return jail->spec->hide_code ? "code" : &SPEC_CODE_DIR[1];
}

/* Mounts the stage's "generated", a file system that only the jail and its callers write to, and
 * fills generated/root. */
int skeleton_build(struct jail *jail, struct error *err);

/* Writes a new host name to the skeleton's /etc/hostname and /etc/hosts, if it has them. */
void skeleton_rename(struct jail *jail, const char *hostname);

/* Takes this sandbox's code out of the generated files. Returns whether an heir can use
 * them. */
bool skeleton_restore(const struct jail *jail);
