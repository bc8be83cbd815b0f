/* package_layer.h - a cached layer of packages, and the order to make one.
 *
 * In the image's directory under paths.images/layers:
 *
 *     KEY.ini       the record, which is written last; its mtime tells when it was last used
 *     KEY.list      what was asked for and what was installed, which no run needs
 *     KEY.retry     a layer that is to be remade: its mtime is when that last took long to fail
 *     DIGEST.sqsh   the files, which the records of larger sets may name too
 *
 * An exported image brings these along, so they are no more trusted than it is. */
#pragma once

#include "contract/wire.h"
#include "settings/paths.h"

#define PACKAGE_PROGRAM "tuckbox-package"
#define INSTALLER_FILE "packages.ini"

/* In format 1 a record has one file, and Debian's packages were only unpacked. */
enum { PACKAGE_LAYER_FORMAT = 2 };

/* Each is a mount, and a run may have two sets and an image. */
enum { PACKAGE_LAYER_MAX_FILES = (SPEC_MAX_LAYERS - 1) / 2 };

struct package_layer {
	uint64_t format;
	const char *installer; /* such as pip */
	/* The digests of its squashfs files, the topmost first. All but that one were made for a
	 * smaller set. */
	struct strings files;
	struct strings paths; /* of those */
	struct strings env;
};

const char *package_layer_dir(struct arena *arena, const struct paths *paths,
                              const char *image_digest);

/* The name of the layer for order->specs, or for some of them. Neither their order nor a repeat
 * makes another; `specs` is left sorted and distinct. */
struct package_order;
const char *package_layer_key(struct arena *arena, const struct package_order *order,
                              struct strings *specs);

/* Whether it is to be made again, when that is possible. */
bool package_layer_is_outdated(const struct package_layer *layer);

/* A record that is missing, or whose file is, is ERROR_NOT_FOUND. */
int package_layer_read(struct arena *arena, const char *dir, const char *key,
                       struct package_layer *out, struct error *err);

/* `tuckbox-package install` gets a PACKAGE_ORDER on this channel, and answers with PACKAGE_DONE or
 * an error. It must lead a process group, and gives up at end of file. */
enum { PACKAGE_CHANNEL_FD = 3 };
enum { PACKAGE_ORDER = 1, PACKAGE_DONE };

struct package_order {
	const char *key, *image_digest, *image_name;
	const char *base, *kind;   /* in the key: what it lies on, and whose packages these are */
	const char *installer_dir; /* that of a language; NULL for Debian's packages */
	struct strings layers;     /* what the new one will lie on, the image last */
	struct strings specs;      /* a file is one entry: its name, a newline and its text */
};

void package_order_wire(struct wire *wire, struct package_order *order);
