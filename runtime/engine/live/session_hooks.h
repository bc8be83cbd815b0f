/* session_hooks.h - the languages' [files] in a live sandbox.
 *
 * An image may hold several interpreters, and each needs the files of its language. A live sandbox
 * has them all, so that a change of language alone does not replace it. */
#pragma once

#include "contract/spec.h"
#include "settings/paths.h"

/* Adds them to `files`, in the same order whichever language's it has already, and returns them.
 * One whose path is taken by another file is left out. */
struct inner_files session_hooks_add(struct arena *arena, const struct paths *paths,
                                     struct inner_files *files);

struct inner_files session_hooks_without(struct arena *arena, const struct inner_files *files,
                                         const struct inner_files *hooks);
