/* export.h - writing an image to a file that appears whole or not at all. */
#pragma once

#include "catalog/catalog.h"

bool export_is_stdout(const char *path);

/* `path` may be "-", a pipe or a device. Installs signal handlers. */
int export_image(const struct paths *paths, const struct image *image, bool with_layers,
                 const char *path, struct error *err);
