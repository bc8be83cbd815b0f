/* installer.h - how one kind of package is installed: packages.ini, in tuckbox-packages(7). */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"

struct installer {
	const char *name;
	const char *script;   /* its path on the host */
	const char *pattern;  /* that a spec must match */
	const char *example;  /* of specs */
	const char *errors;   /* matches the lines of output that give a reason */
	struct strings files; /* the names of the lists that it takes */
	bool incremental;     /* it can add to the layer of a smaller set */
	struct strings env;   /* for the runs that use its layer */

	/* Where the host's settings are, and which of them name what. */
	struct strings settings_files, sections;
	struct strings index, extra_index, no_index, folders, ca, proxy, no_proxy, passed;
	const char *no_files; /* NAME=VALUE: with this variable, no settings file is read */
	const char *scope_suffix;
	struct strings folder_suffixes; /* of the files that a folder offers */
	struct strings links;           /* the `places` of package/page.h */
};

int installer_load(struct arena *arena, const char *dir, struct installer *out, struct error *err);

/* Refuses whatever is neither a package with an optional version nor one of its lists. */
int installer_check(const struct installer *installer, const char *spec, struct error *err);

/* The lines of `output` that say why it failed, as one line. */
const char *installer_reason(struct arena *arena, const struct installer *installer,
                             const char *output);
