/* package_layer.h - a cached layer of packages, and the order to make one.
 *
 * In the image's directory under paths.images/layers:
 *
 *     KEY.ini       the record, which is written last; its mtime tells when it was last used
 *     KEY.list      what was asked for and what was installed, which no run needs
 *     DIGEST.sqsh   the files
 *
 * An exported image brings these along, so they are no more trusted than it is. */
#pragma once

#include "contract/wire.h"
#include "settings/paths.h"

#define PACKAGE_PROGRAM "tuckbox-package"
#define INSTALLER_FILE "packages.ini"

enum { PACKAGE_LAYER_FORMAT = 1 };

struct package_layer {
	const char *installer; /* such as pip */
	const char *file;      /* its digest */
	struct strings env;
	const char *path; /* of the squashfs file */
};

const char *package_layer_dir(struct arena *arena, const struct paths *paths,
                              const char *image_digest);

/* A record that is missing, or whose file is, is ERROR_NOT_FOUND. */
int package_layer_read(struct arena *arena, const char *dir, const char *key,
                       struct package_layer *out, struct error *err);

/* `tuckbox-package install` gets a PACKAGE_ORDER on this channel, and answers with PACKAGE_DONE or
 * an error. It must lead a process group, and gives up at end of file. */
enum { PACKAGE_CHANNEL_FD = 3 };
enum { PACKAGE_ORDER = 1, PACKAGE_DONE };

struct package_order {
	const char *key, *image_digest, *image_name;
	const char *installer_dir; /* that of a language; NULL for Debian's packages */
	struct strings layers;     /* what the new one will lie on, the image last */
	struct strings specs;      /* a file is one entry: its name, a newline and its text */
};

void package_order_wire(struct wire *wire, struct package_order *order);
