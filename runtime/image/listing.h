/* listing.h - images as a table for people, or as JSON. */
#pragma once

#include "catalog/catalog.h"

int listing_print(const struct images *images, bool json, struct error *err);
