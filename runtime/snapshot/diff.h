/* diff.h - what differs between two snapshots. */
#pragma once

#include "snapshot/reader.h"

enum change { CHANGE_ADDED, CHANGE_REMOVED, CHANGE_MODIFIED };

/* `path` ends in a slash if it is a directory. */
typedef void diff_sink(void *context, enum change change, const struct buffer *path);

/* Reports, in order, each path whose presence, kind, mode or content differs. Times do not count.
 * The content of large files is compared by name, so it is not read. */
int diff_snapshots(struct reader *from, struct reader *to, diff_sink *sink, void *context,
                   struct error *err);
