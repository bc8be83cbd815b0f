/* entry.h - one file of a snapshot, and its record in a page. */
#pragma once

#include <limits.h>
#include <sys/types.h>
#include <time.h>

#include "snapshot/format.h"
#include "snapshot/place.h"

enum entry_kind {
	ENTRY_DIRECTORY = 'd',
	ENTRY_FILE = 'f',
	ENTRY_SYMLINK = 'l',
	ENTRY_FIFO = 'p',
	ENTRY_HARD_LINK = 'h', /* another name for an earlier entry */
};

enum {
	ENTRY_INLINE_MAX_BYTES = 64 << 10, /* a file up to this size lies in its record */
	SNAPSHOT_MAX_ENTRIES = 1 << 22,
};

struct entry {
	enum entry_kind kind;
	struct place place;
	bool linked; /* hard links may refer to it, by how many such entries came before it */
	mode_t mode; /* the permission bits */
	struct timespec mtime;
	uint64_t size;    /* ENTRY_FILE, holes included */
	uint32_t number;  /* ENTRY_FILE: how many chunks it has. ENTRY_HARD_LINK: which entry */
	const char *data; /* a small file's runs, or a link's target; no NUL follows */
	size_t data_size;
};

/* 0 for sockets and devices, which are not saved. */
enum entry_kind entry_kind_of(mode_t mode);

/* S_IFDIR and so on. A hard link counts as a regular file. */
mode_t entry_file_type(enum entry_kind kind);

/* The entry as a further name of the linked one with this number. */
struct entry entry_hard_link(const struct entry *entry, uint32_t number);

/* Whether it is a file whose content belongs in its record. */
bool entry_is_small(const struct entry *entry);

void entry_write(struct buffer *page, const struct entry *entry);

/* Checks all that can be checked of one record alone. Leaves place.parent unset; the name is
 * copied to `name`, and the data points into the page. */
int entry_read(struct cursor *page, char name[NAME_MAX + 1], struct entry *out, struct error *err);
