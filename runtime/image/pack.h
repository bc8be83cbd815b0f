/* pack.h - making a squashfs file of a directory, and checking one that someone else made. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Both paths are absolute. Links are stored, never followed; every file comes to belong to root. */
int pack_directory(const char *dir, const char *file, struct error *err);

/* Whether the squashfs has blocks of the size and the method that pack_directory uses. */
bool pack_has_usual_blocks(int fd);

/* As pack_directory, but smaller, much slower to make, and slower at a cold start. */
int pack_directory_tightly(const char *dir, const char *file, struct error *err);

/* Reads every file in it, in a confined process. */
int pack_check(int fd, struct error *err);
