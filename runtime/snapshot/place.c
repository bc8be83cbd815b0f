/* place.c - positions in a tree of any depth. */
#include "snapshot/place.h"

#include <fcntl.h>
#include <string.h>

const struct place *place_keep(struct arena *arena, const struct place *place)
{
	size_t size = strlen(place->name) + 1;
	struct place *copy = arena_alloc(arena, sizeof(*copy) + size);

	*copy = *place;
	copy->name = memcpy(copy + 1, place->name, size);
	return copy;
}

const char *place_path(const struct place *place, struct buffer *out)
{
	size_t size = 0;

	out->size = 0;
	if (!place->parent) {
		buffer_add_text(out, ".");
		return out->data;
	}
	for (const struct place *at = place; at->parent; at = at->parent)
		size += strlen(at->name) + 1;

	char *end = buffer_reserve(out, size) + size;
	for (const struct place *at = place; at->parent; at = at->parent) {
		size_t length = strlen(at->name);
		*--end = '/';
		memcpy(end -= length, at->name, length);
	}
	buffer_commit(out, size - 1);
	return out->data;
}

int place_blame(const struct place *place, struct error *err)
{
	enum { SHOWN_BYTES = 200 };
	AUTO_BUFFER struct buffer path = { 0 };

	place_path(place, &path);
	if (path.size > SHOWN_BYTES)
		return error_wrap(err, "...%s", path.data + path.size - SHOWN_BYTES);
	return error_wrap(err, "%s", path.data);
}

static int step(struct dir_cursor *cursor, const char *name, const struct place *to,
                struct error *err)
{
	int fd = openat(cursor->at ? cursor->fd : cursor->top_fd, name,
	                O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return error_errno(err, "enter directory %s", to->name);
	close_slot(&cursor->fd);
	cursor->fd = fd;
	cursor->at = to->depth ? to : NULL;
	return 0;
}

int dir_cursor_move(struct dir_cursor *cursor, const struct place *place, struct error *err)
{
	AUTO_BUFFER struct buffer stack = { 0 };

	/* Both climb until they meet, and the cursor then walks down where `place` came up. */
	while (place != cursor->at && (place->depth || cursor->at)) {
		if (!cursor->at || place->depth > cursor->at->depth) {
			buffer_add(&stack, &place, sizeof(place));
			place = place->parent;
		} else if (step(cursor, "..", cursor->at->parent, err) < 0) {
			return -1;
		}
	}
	while (stack.size) {
		stack.size -= sizeof(place);
		memcpy(&place, stack.data + stack.size, sizeof(place));
		if (step(cursor, place->name, place, err) < 0)
			return -1;
	}
	return cursor->at ? cursor->fd : cursor->top_fd;
}

void dir_cursor_close(struct dir_cursor *cursor)
{
	close_slot(&cursor->fd);
}
