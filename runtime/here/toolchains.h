/* toolchains.h - the parts of the home directory that the programs on PATH need. */
#pragma once

#include "here/project.h"

/* Adds absolute paths, which need not exist. None is a file of credentials or settings. */
void toolchains_find(struct arena *arena, const struct project *project, const char *path_variable,
                     struct strings *out);

/* Whether `path` is one of those paths, or lies below one. */
bool toolchains_show(const struct strings *shown, const char *path);
