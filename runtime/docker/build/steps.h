/* steps.h - the instructions that change a stage's files. Each uses the cache, and fills it. */
#pragma once

#include "docker/build/dockerfile.h"
#include "docker/build/stage.h"

int step_run(struct builder *builder, struct stage *stage, const struct step *step,
             struct error *err);

/* COPY and ADD. `from` is NULL for the context. */
int step_copy(struct builder *builder, struct stage *stage, const struct step *step,
              struct stage *from, struct error *err);

/* Creates the stage's working directory. */
int step_make_workdir(struct builder *builder, struct stage *stage, struct error *err);
