/* setup.h - running a recipe's script with the programs of the image, and none of the host's.
 *
 * The script is root in a sandbox with no network, whose root is the image's directory. For another
 * architecture the root is a read-only twin of the image that this machine can execute, and the
 * script starts in the image's directory below it, so no emulator is needed. */
#pragma once

#include "image/job.h"

/* Gives a new tree the directories that setup_run mounts on, and the owner that the script has. */
int setup_prepare(const char *root, struct error *err);

/* Runs dpkg on what debian_download put in `debs`, in a tree that has the essential packages. */
int setup_install(struct job *job, const char *debs, const char *root, struct error *err);

/* `tools` is `root` itself, or the twin. */
int setup_run(struct job *job, const char *script, const char *root, const char *tools,
              const struct strings *env, struct error *err);

/* The path of a copy of `script` that script_clean has made, or `script` if that would be no
 * different. NULL on failure. */
const char *setup_clean_script(struct job *job, const char *script, struct error *err);
