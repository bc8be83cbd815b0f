/* entry.c - one file of a snapshot, and its record in a page. */
#include "snapshot/entry.h"

#include <string.h>
#include <sys/stat.h>

static const struct {
	enum entry_kind kind;
	mode_t type;
} file_types[] = {
	{ ENTRY_DIRECTORY, S_IFDIR },
	{ ENTRY_FILE, S_IFREG },
	{ ENTRY_SYMLINK, S_IFLNK },
	{ ENTRY_FIFO, S_IFIFO },
};

enum entry_kind entry_kind_of(mode_t mode)
{
	for (size_t i = 0; i < ARRAY_SIZE(file_types); i++)
		if (file_types[i].type == (mode & S_IFMT))
			return file_types[i].kind;
	return 0;
}

mode_t entry_file_type(enum entry_kind kind)
{
	for (size_t i = 0; i < ARRAY_SIZE(file_types); i++)
		if (file_types[i].kind == kind)
			return file_types[i].type;
	return S_IFREG;
}

struct entry entry_hard_link(const struct entry *entry, uint32_t number)
{
	return (struct entry){ .kind = ENTRY_HARD_LINK,
		               .place = entry->place,
		               .mode = entry->mode,
		               .mtime = entry->mtime,
		               .number = number };
}

bool entry_is_small(const struct entry *entry)
{
	return entry->kind == ENTRY_FILE && entry->size && entry->size <= ENTRY_INLINE_MAX_BYTES;
}

void entry_write(struct buffer *page, const struct entry *entry)
{
	size_t name_size = strlen(entry->place.name);

	format_add_number(page, entry->kind, 1);
	format_add_number(page, entry->linked, 1);
	format_add_number(page, entry->mode, 2);
	format_add_number(page, entry->place.depth, 4);
	format_add_number(page, (uint64_t)entry->mtime.tv_sec, 8);
	format_add_number(page, (uint64_t)entry->mtime.tv_nsec, 4);
	format_add_number(page, entry->size, 8);
	format_add_number(page, entry->number, 4);
	format_add_number(page, name_size, 1);
	buffer_add(page, entry->place.name, name_size);
	format_add_number(page, entry->data_size, 4);
	buffer_add(page, entry->data, entry->data_size);
}

static bool has_valid_name(const struct entry *entry, size_t size)
{
	const char *name = entry->place.name;

	if (entry->place.depth == 0)
		return size == 0 && entry->kind == ENTRY_DIRECTORY;
	return size && strcspn(name, "/") == size && strcmp(name, ".") != 0 &&
	       strcmp(name, "..") != 0;
}

static bool suits_its_kind(const struct entry *entry)
{
	bool bare = !entry->size && !entry->data_size;

	switch (entry->kind) {
	case ENTRY_FILE:
		return entry->size <= INT64_MAX;
	case ENTRY_SYMLINK:
		return !entry->size && !entry->number && entry->data_size &&
		       entry->data_size < PATH_MAX && !memchr(entry->data, '\0', entry->data_size);
	case ENTRY_DIRECTORY:
		return bare && !entry->number && !entry->linked;
	case ENTRY_FIFO:
		return bare && !entry->number;
	case ENTRY_HARD_LINK:
		return bare && !entry->linked;
	}
	return false;
}

int entry_read(struct cursor *page, char name[NAME_MAX + 1], struct entry *out, struct error *err)
{
	*out = (struct entry){ .kind = (enum entry_kind)cursor_number(page, 1),
		               .place.name = name };

	uint64_t flags = cursor_number(page, 1);
	out->linked = flags;
	out->mode = (mode_t)cursor_number(page, 2);
	out->place.depth = (uint32_t)cursor_number(page, 4);
	out->mtime.tv_sec = (time_t)cursor_number(page, 8);
	uint64_t nanoseconds = cursor_number(page, 4);
	out->mtime.tv_nsec = (long)nanoseconds;
	out->size = cursor_number(page, 8);
	out->number = (uint32_t)cursor_number(page, 4);
	size_t name_size = (size_t)cursor_number(page, 1);
	const char *name_bytes = cursor_bytes(page, name_size);
	out->data_size = (size_t)cursor_number(page, 4);
	out->data = cursor_bytes(page, out->data_size);
	if (page->broken)
		return format_damaged(err, "a page ends inside a record");

	*(char *)mempcpy(name, name_bytes, name_size) = '\0';
	if (!has_valid_name(out, name_size))
		return format_damaged(err, "a record has an impossible name");
	if (flags > 1 || out->mode > ALLPERMS || nanoseconds >= 1000000000 || !suits_its_kind(out))
		return format_damaged(err, "a record has impossible fields");
	return 0;
}
