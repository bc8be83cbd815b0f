/* host_path.h - refusing a path of the host that leads through a link which a program made.
 *
 * An earlier run could have made any link of the caller's, through --out, `docker cp` or a bind.
 * One that stays within its directory leads to nothing that such a run could not reach anyway. */
#pragma once

#include "base/error.h"

/* What does not exist passes. The error gives the path to write instead. */
int host_path_check(const char *path, struct error *err);

/* The same, but only for the links that lie below `dir`. */
int host_path_check_below(const char *path, const char *dir, struct error *err);
