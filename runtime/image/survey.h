/* survey.h - what a squashfs file says of itself, and what its content shows. */
#pragma once

#include "catalog/metadata.h"

/* Where an image carries its description, below its root. */
#define SURVEY_DESCRIPTION ".tuckbox-image"

/* Fills in all but the name, the path, the digest and the size. */
int survey_image(struct arena *arena, int fd, struct image *out, struct error *err);
