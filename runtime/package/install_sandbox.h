/* install_sandbox.h - the sandbox in which an installer's script runs.
 *
 * It has the image and the layers below the new one, no network, and nothing of the owner's
 * profiles, files or variables. The script fills INSTALL_LAYER_DIR as if that were the root.
 * For dpkg, and to add to a smaller set, the root itself is writable, and its changes are kept. */
#pragma once

#include "engine/package_layer.h"
#include "package/layer_store.h"
#include "sandbox/instance.h"

#define INSTALL_LAYER_DIR "/layer"
#define INSTALL_DOWNLOADS_DIR "/downloads"

struct install_sandbox {
	struct arena *arena;
	const struct settings *settings;
	const struct package_order *order;
	const struct installer *installer;
	const struct stored_layer *smaller; /* the set that it adds to, or NULL */
	struct plan plan;
	struct strings env; /* of its steps */
	struct instance instance;
};

/* `downloads` is the host directory of Debian's packages, or NULL. The first five fields are set.
 */
int install_sandbox_open(struct install_sandbox *sandbox, const char *downloads, struct error *err);
void install_sandbox_set_variable(struct install_sandbox *sandbox, const char *name,
                                  const char *value);

/* Runs `SCRIPT STEP`, with the specs for the step "install", and appends its stdout to `answer`.
 * Its stderr is progress. A failure gives the installer's reason. */
int install_sandbox_run(struct install_sandbox *sandbox, const char *step, struct buffer *answer,
                        struct error *err);

/* Copies the layer's files to `name` in a host directory. */
int install_sandbox_copy_out(struct install_sandbox *sandbox, int dir_fd, const char *name,
                             struct error *err);
