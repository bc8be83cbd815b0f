/* diff.h - the changes as a unified diff on stdout, in colour if that is a terminal. */
#pragma once

#include "here/changes.h"

/* What is summed up gets a line at the end. With `as_text`, no file is taken for binary. */
int diff_print(const struct project *project, const struct changes *changes, bool as_text,
               struct error *err);
