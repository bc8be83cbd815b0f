/* reference.h - the names of images, which are Docker's references.
 *
 * A name is kept in its shortest form: docker.io/library/alpine:latest is alpine. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum { REFERENCE_MAX_BYTES = 255 };

/* The shortest form of `typed`, or NULL if that is no name. */
const char *reference_normalise(struct arena *arena, const char *typed, struct error *err);

/* Where ":TAG" or "@sha256:HEX" starts in a normalised name, or its end if it has neither. */
const char *reference_suffix(const char *name);

/* A normalised name as one file name, and back. */
const char *reference_to_file(struct arena *arena, const char *name);
const char *reference_from_file(struct arena *arena, const char *file);
