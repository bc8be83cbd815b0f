/* display.h - printing layers of packages. */
#pragma once

#include "catalog/catalog.h"
#include "package/layer_store.h"

enum { SHORT_KEY_SIZE = 12 };

/* `images` gives names to their images. */
int display_json(const struct stored_layers *layers, const struct images *images,
                 struct error *err);
void display_table(const struct stored_layers *layers, const struct images *images);

/* One "NAME VERSION" for each package that was installed. */
void display_versions(const struct stored_layers *layers);
