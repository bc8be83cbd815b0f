/* unsaved.h - keeping files on this host while their store cannot take them.
 *
 * They lie in a small directory store of the session's own, which only the one who has the
 * session's daemon lock touches. With them lies their lineage: the snapshot that they were restored
 * from, then each that they have been since. A store whose newest snapshot is none of those has
 * moved on without them. */
#pragma once

#include "snapshot/history.h"

bool unsaved_exists(const struct paths *paths, const char *name);

/* Adds the snapshot of the workspace to `lineage`. */
int unsaved_keep(const struct settings *settings, const char *name, int workspace_fd,
                 struct buffer *lineage, struct error *err);

/* Whether the history's session can take the files of this lineage without losing an update. */
bool unsaved_follows(const struct history *history, const struct buffer *lineage);

/* Moves the kept files, if any, to the history's store. If its session has moved on they become a
 * session of their own, and this fails with a message that names it. */
int unsaved_deliver(struct history *history, const struct settings *settings, struct error *err);
int unsaved_discard(const struct paths *paths, const char *name, struct error *err);

struct unsaved_list {
	struct unsaved_item {
		const char *name;
		struct revision revision;
	} * items;
	size_t count;
};

/* Those that can be read. */
void unsaved_list(struct arena *arena, const struct paths *paths, struct unsaved_list *out);
