/* finish.h - from the last stage of a build to a stored image with its names. */
#pragma once

#include "docker/build/stage.h"

/* `names` are normalised. Returns the digest, or NULL. */
const char *finish_image(struct builder *builder, const struct stage *stage,
                         const struct strings *names, struct error *err);
