/* install_sandbox.h - the sandbox in which an installer's script runs.
 *
 * It has the image and the layers below the new one, no network, and nothing of the owner's
 * profiles, files or variables. The script fills WORKSHOP_LAYER as if that were the root. */
#pragma once

#include "engine/package_layer.h"
#include "package/installer.h"
#include "sandbox/plan.h"
#include "sandbox/sandbox.h"

#define WORKSHOP_LAYER "/layer"
#define WORKSHOP_DOWNLOADS "/downloads"

struct workshop {
	struct arena *arena;
	const struct settings *settings;
	const struct package_order *order;
	const struct installer *installer;
	struct plan plan;
	struct sandbox sandbox;
};

/* `downloads` is a host directory to show read-only, or NULL. The first four fields are set. */
int workshop_open(struct workshop *workshop, const char *downloads, struct error *err);
void workshop_set_variable(struct workshop *workshop, const char *name, const char *value);

/* Runs `SCRIPT STEP`, with the specs for the step "install", and appends its stdout to `answer`.
 * Its stderr is progress. A failure gives the installer's reason. */
int workshop_run(struct workshop *workshop, const char *step, struct buffer *answer,
                 struct error *err);

/* Copies the layer's files to `name` in a host directory. */
int workshop_copy_out(struct workshop *workshop, int dir_fd, const char *name, struct error *err);
