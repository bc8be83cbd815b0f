/* recipe.h - how to build an image: a recipe.ini, with all that it inherits. */
#pragma once

#include "catalog/metadata.h"
#include "settings/paths.h"

struct recipe {
	struct image image;     /* recipe, suite, language, and how it runs by default */
	const char *version_of; /* the package whose version is the language's, or NULL */
	struct strings packages;
	struct strings setups;       /* absolute paths of scripts, the base's first */
	struct strings slim_scripts; /* the same, for --slim */
	struct strings host_scripts; /* the same, for --from-host */
};

/* `typed` is the path of a recipe or of its folder if it has a slash, ends in .ini or is "."; else
 * the name of one in the user's rootfs folder, or of a shipped one, or a language's other name. */
int recipe_load(struct arena *arena, const struct paths *paths, const char *typed,
                struct recipe *out, struct error *err);
