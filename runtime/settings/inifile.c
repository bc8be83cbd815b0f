/* inifile.c - the lines of an INI file, on their way through inih to a table's parsers. */
#include "settings/inifile.h"

#include <ctype.h>
#include <ini.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/suggest.h"

#define BLANKS " \t\f\v"

enum { MAX_LINE_BYTES = 100 << 10 };

struct reader {
	struct inifile_entry entry;
	char *rest;        /* the lines still to come */
	const char *value; /* of the line that inih has, until inih reports its key */
	const struct inifile_section *sections, *section;
	void *whole, *target;
	bool failed;
	struct error *err;
};

bool inifile_same_name(const char *a, const char *b)
{
	for (; *a && *b; a++, b++)
		if (tolower((unsigned char)*a) != tolower((unsigned char)*b) &&
		    !(strchr("-_", *a) && strchr("-_", *b)))
			return false;
	return *a == *b;
}

const char *inifile_origin(const struct inifile_entry *entry)
{
	return arena_format(entry->arena, "%s:%u", entry->path, entry->line);
}

static char *trim(char *text)
{
	text += strspn(text, BLANKS);
	for (size_t size = strlen(text); size && strchr(BLANKS, text[size - 1]);)
		text[--size] = '\0';
	return text;
}

/* A comment, like a quotation, begins only where a word does. */
static void cut_comment(char *text)
{
	for (char *at = text; (at = strpbrk(at, "#;\"'")); at++) {
		if (at > text && !isblank((unsigned char)at[-1]) && at[-1] != '=')
			continue;
		char *closing = *at == '"' || *at == '\'' ? strchr(at + 1, *at) : NULL;
		if (closing) {
			at = closing;
		} else if ((*at == '#' || *at == ';') && (at == text || at[-1] != '=')) {
			*at = '\0';
			return;
		}
	}
}

static int unquote(char *text, const char **out, struct error *err)
{
	*out = text;
	if (*text != '"' && *text != '\'')
		return 0;
	char *closing = strchr(text + 1, *text);
	if (!closing)
		return error_set(err, ERROR_INVALID, "the closing %c is missing", *text);
	if (!closing[1]) {
		*closing = '\0';
		*out = text + 1;
	}
	return 0;
}

static int open_section(struct reader *reader, char *heading)
{
	char *end = strchr(heading, ']');
	struct error *err = reader->err;

	if (!end || end[1])
		return error_set(err, ERROR_INVALID,
		                 "write a heading as [NAME], alone on its line");
	*end = '\0';
	char *name = trim(heading + 1), *label = name + strcspn(name, BLANKS);
	if (*label)
		*label++ = '\0';
	if (unquote(trim(label), &reader->entry.value, err) < 0)
		return -1;

	struct suggestion nearest = { .typed = name };
	const struct inifile_section *section = reader->sections;
	while (section->name && !inifile_same_name(section->name, name))
		section++;
	if (!section->name) {
		for (section = reader->sections; section->name; section++)
			suggest_offer(&nearest, section->name);
		return error_set(err, ERROR_INVALID, "unknown section [%.64s]; did you mean [%s]?",
		                 name, nearest.best);
	}
	if (*label && !section->open)
		return error_set(err, ERROR_INVALID, "[%s] takes no name", section->name);

	reader->entry.key = section->name;
	reader->section = section;
	reader->target = (char *)reader->whole + section->offset;
	if (section->open)
		reader->target = section->open(&reader->entry, reader->target, err);
	return reader->target ? 0 : -1;
}

static const struct inifile_key *find_key(const struct inifile_section *section, const char *name)
{
	for (const struct inifile_key *key = section->keys; key && key->name; key++)
		if (inifile_same_name(key->name, name))
			return key;
	return NULL;
}

static int unknown_key(const struct reader *reader, const char *name)
{
	const struct inifile_section *section = reader->sections;
	struct suggestion nearest = { .typed = name };

	for (; section->name; section++)
		if (find_key(section, name))
			return error_set(reader->err, ERROR_INVALID, "'%s' belongs under [%s]",
			                 name, section->name);
	section = reader->section;
	if (!section)
		return error_set(reader->err, ERROR_INVALID,
		                 "'%.64s' needs a heading above it, such as [%s]", name,
		                 reader->sections->name);
	for (const struct inifile_key *key = section->keys; key && key->name; key++)
		suggest_offer(&nearest, key->name);
	error_set(reader->err, ERROR_INVALID, "unknown key '%.64s' in [%s]", name, section->name);
	return nearest.best ? error_remedy(reader->err, "did you mean '%s'?", nearest.best) : -1;
}

static int set_key(struct reader *reader, const char *name, char *value)
{
	const struct inifile_key *key = reader->section ? find_key(reader->section, name) : NULL;
	struct inifile_entry *entry = &reader->entry;

	if (!key && !(reader->section && reader->section->other))
		return unknown_key(reader, name);
	entry->key = key ? key->name : arena_text(entry->arena, name);
	/* A value may begin with a comment's sign, as the colour #fff does. */
	bool glued = (*value == '#' || *value == ';') && isalnum((unsigned char)value[1]);
	cut_comment(value + glued);

	inifile_parser *parse = key ? key->parse : reader->section->other;
	void *field = (char *)reader->target + (key ? key->offset : 0);
	if (unquote(trim(value), &entry->value, reader->err) < 0 ||
	    parse(entry, field, reader->err) < 0)
		return error_wrap(reader->err, "%.64s", entry->key);
	return 0;
}

static int on_pair(void *context, const char *section, const char *name, const char *value)
{
	struct reader *reader = context;
	char *text = arena_text(reader->entry.arena, reader->value + strspn(reader->value, BLANKS));

	(void)section, (void)value;
	reader->value = NULL;
	reader->failed = set_key(reader, name, text) < 0;
	return !reader->failed;
}

/* Text copied from a web page has no-break spaces. Those after a quotation mark stay. */
static void replace_no_break_spaces(char *line)
{
	char *from = line + strcspn(line, "\xc2\"'"), *to = from;

	while (*from && *from != '"' && *from != '\'') {
		bool found = strncmp(from, "\xc2\xa0", 2) == 0;
		*to++ = found ? ' ' : *from;
		from += found ? 2 : 1;
	}
	memmove(to, from, strlen(from) + 1);
}

/* Ends at LF, CRLF or CR. */
static char *take_line(struct reader *reader)
{
	char *line = reader->rest, *end = line + strcspn(line, "\r\n");

	reader->rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
	*end = '\0';
	reader->entry.line++;
	/* Concatenated files can have a byte order mark at the start of any line. */
	while (strncmp(line, "\xef\xbb\xbf", 3) == 0)
		line += 3;
	replace_no_break_spaces(line);
	return line + strspn(line, BLANKS);
}

/* inih gets the line without its value: as distributions build it, it would cut the value at 200
 * bytes, and find comments inside quotes. */
static int pass_key(struct reader *reader, const char *line, char *out, size_t capacity)
{
	size_t size = strcspn(line, "=:");

	if (strlen(line) > MAX_LINE_BYTES)
		return error_set(reader->err, ERROR_INVALID, "the line is longer than %d bytes",
		                 MAX_LINE_BYTES);
	if (line[size] && size + 2 >= capacity)
		return error_set(reader->err, ERROR_INVALID, "the key is longer than %zu bytes",
		                 capacity - 3);
	size += line[size] != '\0';
	snprintf(out, capacity - 1, "%.*s", (int)size, line);
	reader->value = line + size;
	return 0;
}

/* Headings are taken out here, since inih passes over an empty section and cuts a long name. */
static char *next_line(char *out, int size, void *context)
{
	struct reader *reader = context;

	while (*reader->rest && !reader->failed && !reader->value) {
		char *line = take_line(reader);
		if (*line == '[') {
			char *end = strchr(line, ']');
			if (end)
				cut_comment(end + 1);
			line = arena_text(reader->entry.arena, trim(line));
			reader->failed = open_section(reader, line) < 0;
		} else if (*line && *line != '#' && *line != ';') {
			reader->failed = pass_key(reader, line, out, (size_t)size) < 0;
			return reader->failed ? NULL : out;
		}
	}
	return NULL;
}

static int check_encoding(const char *text, size_t size, struct error *err)
{
	bool marked = size >= 2 && (!memcmp(text, "\xff\xfe", 2) || !memcmp(text, "\xfe\xff", 2));

	if (marked || (size >= 2 && !text[0] != !text[1]))
		return error_set(err, ERROR_INVALID, "the file is in UTF-16; save it as UTF-8");
	if (memchr(text, '\0', size))
		return error_set(err, ERROR_INVALID,
		                 "the file holds a NUL byte, so it is not text");
	return 0;
}

int inifile_parse(struct arena *arena, const char *path, const char *text, size_t size,
                  const struct inifile_section *sections, void *whole, struct error *err)
{
	AUTO_ARENA struct arena scratch = { 0 };
	struct reader reader = {
		.entry = { .arena = arena, .path = arena_text(arena, path) },
		.rest = arena_copy(&scratch, text, size),
		.sections = sections,
		.whole = whole,
		.err = err,
	};

	if (check_encoding(reader.rest, size, err) < 0)
		return error_wrap(err, "%s:1", path);
	int stopped = ini_parse_stream(next_line, &reader, on_pair, &reader);
	if (!stopped && !reader.failed)
		return 0;
	if (!reader.failed)
		error_set(err, ERROR_INVALID,
		          "expected KEY = VALUE, a [heading] or a # comment; to go on with a list, "
		          "repeat its key");
	/* To callers ERROR_NOT_FOUND means that this file is missing, not one that it names. */
	if (err->kind == ERROR_NOT_FOUND)
		err->kind = ERROR_INVALID;
	return error_wrap(err, "%s:%u", path, reader.entry.line);
}

int inifile_read(struct arena *arena, const char *path, const struct inifile_section *sections,
                 void *whole, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (file_read(AT_FDCWD, path, INIFILE_MAX_BYTES, &text, err) == 0)
		return inifile_parse(arena, path, text.data, text.size, sections, whole, err);
	/* A dangling link is an error: its owner believes that the file is in force. */
	if ((err->errnum == ENOENT || err->errnum == ENOTDIR) &&
	    lstat(path, &(struct stat){ 0 }) < 0)
		err->kind = ERROR_NOT_FOUND;
	return -1;
}
