/* flags.c - scanning a command line as Go's pflag does. */
#include "docker/cli/flags.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"

enum { LIST_FILE_MAX_BYTES = 1 << 20 };

struct scanner {
	struct arena *arena;
	const struct flag *const *tables;
	char *const *next;
	json_t *out;
};

static const struct flag help_flag = { "help", 'h', FLAG_SWITCH, "Help", "", NULL };

static bool is_called(const struct flag *flag, const char *name, size_t size, char letter)
{
	if (letter)
		return flag->letter == letter;
	return flag->name && strncmp(flag->name, name, size) == 0 && !flag->name[size];
}

static const struct flag *find(const struct scanner *scanner, const char *name, size_t size,
                               char letter)
{
	for (size_t i = 0; i < FLAG_TABLES && scanner->tables[i]; i++)
		for (const struct flag *flag = scanner->tables[i]; flag->path; flag++)
			if (is_called(flag, name, size, letter))
				return flag;
	return is_called(&help_flag, name, size, letter) ? &help_flag : NULL;
}

static int store(const struct scanner *scanner, const struct flag *flag, const char *value,
                 struct error *err)
{
	if (flag_store(scanner->arena, flag, value, scanner->out, err) == 0)
		return 0;
	if (flag->letter)
		return error_wrap(err, "invalid argument \"%.300s\" for \"-%c, --%s\" flag", value,
		                  flag->letter, flag->name);
	return error_wrap(err, "invalid argument \"%.300s\" for \"--%s\" flag", value, flag->name);
}

static int scan_long(struct scanner *scanner, const char *name, struct error *err)
{
	size_t size = strcspn(name, "=");
	const struct flag *flag = find(scanner, name, size, 0);

	if (!flag)
		return error_set(err, ERROR_INVALID, "unknown flag: --%.*s", (int)size, name);
	if (name[size])
		return store(scanner, flag, name + size + 1, err);
	if (flag->kind == FLAG_SWITCH)
		return store(scanner, flag, "true", err);
	if (!*scanner->next)
		return error_set(err, ERROR_INVALID, "flag needs an argument: --%s", name);
	return store(scanner, flag, *scanner->next++, err);
}

/* -it, -m 1g, -m1g, -m=1g, -itm1g */
static int scan_letters(struct scanner *scanner, const char *letters, struct error *err)
{
	for (const char *at = letters; *at; at++) {
		const struct flag *flag = find(scanner, NULL, 0, *at);

		if (!flag)
			return error_set(err, ERROR_INVALID, "unknown shorthand flag: '%c' in -%s",
			                 *at, at);
		if (at[1] == '=' && at[2])
			return store(scanner, flag, at + 2, err);
		if (flag->kind != FLAG_SWITCH && (at[1] || *scanner->next))
			return store(scanner, flag, at[1] ? at + 1 : *scanner->next++, err);
		if (flag->kind != FLAG_SWITCH)
			return error_set(err, ERROR_INVALID, "flag needs an argument: '%c' in -%s",
			                 *at, at);
		store(scanner, flag, "true", err);
	}
	return 0;
}

int flags_scan(struct arena *arena, const struct flag *const tables[FLAG_TABLES], char *const *argv,
               bool anywhere, json_t *out, struct strings *words, struct error *err)
{
	struct scanner scanner = { arena, tables, argv, out };

	for (bool ended = false; *scanner.next;) {
		const char *word = *scanner.next++;

		if (ended || word[0] != '-' || !word[1]) {
			strings_add(arena, words, word);
			ended |= !anywhere;
		} else if (strcmp(word, "--") == 0) {
			ended = true;
		} else if ((word[1] == '-' ? scan_long(&scanner, word + 2, err)
		                           : scan_letters(&scanner, word + 1, err)) < 0) {
			return -1;
		}
	}
	return 0;
}

void flags_print(const struct flag *const tables[FLAG_TABLES])
{
	for (size_t i = 0; i < FLAG_TABLES && tables[i]; i++) {
		for (const struct flag *flag = tables[i]; flag->path; flag++) {
			if (!flag->name || !flag->help || !*flag->help)
				continue;
			printf("  %c%c%c --%-20s%s\n", flag->letter ? '-' : ' ',
			       flag->letter ?: ' ', flag->letter ? ',' : ' ', flag->name,
			       flag->help);
		}
	}
}

static int add_line(struct arena *arena, char *line, struct strings *lines, struct error *err)
{
	line += strspn(line, " \t");
	if (!*line || *line == '#')
		return 0;

	size_t name_size = strcspn(line, "=");
	if (!name_size)
		return error_set(err, ERROR_INVALID, "no variable name on line '%.64s'", line);
	if (strcspn(line, " \t") < name_size)
		return error_set(err, ERROR_INVALID, "variable '%.*s' contains whitespaces",
		                 (int)name_size, line);
	strings_add(arena, lines, line);
	return 0;
}

int flags_read_file(struct arena *arena, const char *path, struct strings *lines, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (file_read(AT_FDCWD, path, LIST_FILE_MAX_BYTES, &text, err) < 0)
		return err->errnum == ENOENT ? error_set(err, ERROR_INVALID,
		                                         "open %s: no such file or directory", path)
		                             : -1;

	json_auto_t *valid = memchr(text.data, '\0', text.size) ? NULL : json_string(text.data);
	if (!valid)
		return error_set(err, ERROR_INVALID,
		                 "invalid env file (%s): it is not UTF-8; save it as that", path);

	char *rest = arena_text(arena, file_skip_mark(text.data));
	for (char *line; (line = strsep(&rest, "\r\n"));)
		if (add_line(arena, line, lines, err) < 0)
			return error_wrap(err, "invalid env file (%s)", path);
	return 0;
}
