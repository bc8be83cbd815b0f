/* context.h - a build's context, its Dockerfile and its .dockerignore, however they were given. */
#pragma once

#include "docker/build/dockerfile.h"
#include "docker/build/stage.h"

/* Sets builder->context, whose descriptor the caller closes, even after a failure. */
int context_open(struct builder *builder, struct dockerfile *out, struct error *err);
