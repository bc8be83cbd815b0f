/* configuration.h - how an image runs, as the "config" object of a container image. */
#pragma once

#include "catalog/metadata.h"

/* Appends the object with the functions of base/json.h. What the image lacks is left out. */
void configuration_emit(struct buffer *out, const char *key, const struct image *image);
