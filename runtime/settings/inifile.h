/* inifile.h - reading an INI file into a struct, by tables of its sections and keys.
 *
 * Names match in any letter case, with - for _. Quotes around a value, and a comment after it, are
 * taken off. A key may repeat: lists grow, and otherwise the last value holds. Every error gives
 * FILE:LINE and the key, and for an unknown name the nearest valid one. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/units.h"

enum { INIFILE_MAX_BYTES = 1 << 20 };

/* One KEY = VALUE line, or the heading [KEY VALUE]. The texts last as long as the arena. */
struct inifile_entry {
	struct arena *arena;
	const char *key, *value;
	const char *path;
	unsigned line;
};

/* `field` is the struct of the section plus the key's offset. */
typedef int inifile_parser(const struct inifile_entry *entry, void *field, struct error *err);

/* A table of keys, or of sections, ends with a NULL name. */
struct inifile_key {
	const char *name;
	inifile_parser *parse;
	size_t offset;
};

struct inifile_section {
	const char *name;
	const struct inifile_key *keys; /* may be NULL */
	size_t offset;                  /* of its struct within the whole */
	inifile_parser *other;          /* takes every key that is not in `keys`, with the struct */
	/* Makes this a section with a name, as [route NAME] is. It gets what lies at `offset`, and
	 * returns the struct that the keys fill, or NULL on failure. The name may be "". */
	void *(*open)(const struct inifile_entry *heading, void *field, struct error *err);
};

/* A file that does not exist is ERROR_NOT_FOUND. */
int inifile_read(struct arena *arena, const char *path, const struct inifile_section *sections,
                 void *whole, struct error *err);
int inifile_parse(struct arena *arena, const char *path, const char *text, size_t size,
                  const struct inifile_section *sections, void *whole, struct error *err);

bool inifile_same_name(const char *a, const char *b);

/* FILE:LINE, for a mistake that shows only later. */
const char *inifile_origin(const struct inifile_entry *entry);

/* Parsers, each with the type of its field. */
inifile_parser inifile_text;     /* const char *; an empty value gives NULL */
inifile_parser inifile_path;     /* const char *; may start with ~/ or from the file's directory */
inifile_parser inifile_switch;   /* bool: yes, no, true, false, on, off, 1, 0 */
inifile_parser inifile_count;    /* uint64_t */
inifile_parser inifile_bytes;    /* uint64_t; a bare number is MiB */
inifile_parser inifile_ms;       /* uint64_t; a bare number is seconds */
inifile_parser inifile_item;     /* struct strings: adds the value; an empty one clears the list */
inifile_parser inifile_words;    /* the same for each word between spaces or commas */
inifile_parser inifile_command;  /* the same, but only spaces part the words */
inifile_parser inifile_variable; /* for `other`, struct strings: adds KEY=VALUE */
inifile_parser inifile_limit;    /* struct limits: the limit that the key names */

/* For a parser of a quantity that has bounds of its own. */
int inifile_within(const struct inifile_entry *entry, enum unit unit, uint64_t min, uint64_t max,
                   uint64_t *out, struct error *err);

/* Fills the first LIMIT_COUNT rows of a table with the keys of the limits. */
void inifile_limit_keys(struct inifile_key *keys, inifile_parser *parse, size_t offset);

/* The index of the value among `names`, which end with NULL, or an error that lists them. */
int inifile_choice(const struct inifile_entry *entry, const char *const *names, struct error *err);
