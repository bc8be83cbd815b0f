/* debian.h - fetching Debian's packages as the host's apt would, for any suite and architecture. */
#pragma once

#include "base/arena.h"
#include "settings/paths.h"

struct debian_order {
	const char *suite, *arch;
	struct strings packages; /* NAME or NAME=VERSION */
	const char *installed;   /* a dpkg status file; NULL: nothing, so add the essential ones */
};

/* Whether `spec` is a package to apt, and neither an option, a path nor a pattern. */
int debian_check_package(const char *spec, struct error *err);

/* Puts the .deb files of the packages, and of the dependencies that are not installed, in the
 * empty private directory `dir`. Shows progress on stderr, and fails with apt's reason.
 * rootfs/base/install-packages then installs them, in a sandbox. */
int debian_download(const struct paths *paths, const struct debian_order *order, const char *dir,
                    struct error *err);

/* Deletes the package lists that downloads keep in the cache, but for those in use. */
int debian_forget_lists(const struct paths *paths, struct error *err);
