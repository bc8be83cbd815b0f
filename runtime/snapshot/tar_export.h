/* tar_export.h - from a snapshot to a tar archive. */
#pragma once

#include "snapshot/object_store.h"

/* Writes the pax format. Files belong to the caller, and lose their set-id bits, so that unpacking
 * the archive cannot leave a privileged program on the host. Call it with LC_CTYPE in UTF-8. */
int tar_export(struct object_store *objects, const struct digest *snapshot, int fd,
               struct error *err);
