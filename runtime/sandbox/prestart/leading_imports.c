/* leading_imports.c - the modules that a script imports before it does anything else. */
#include "sandbox/prestart/leading_imports.h"

#include <string.h>
#include <sys/param.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."
#define BOM "\xef\xbb\xbf"
#define QUOTES "\"\"\""

enum { MAX_READ_BYTES = 16 << 10 };

static bool skip(const char **at, const char *prefix)
{
	if (strncmp(*at, prefix, strlen(prefix)) != 0)
		return false;
	*at += strlen(prefix);
	return true;
}

static const char *take_name(struct arena *arena, const char **at)
{
	*at += strspn(*at, " ");
	const char *name = arena_copy(arena, *at, strspn(*at, NAME_CHARACTERS));

	*at += strlen(name);
	*at += strspn(*at, " ");
	return name;
}

/* Returns whether the statement is an import, and then moves to its end. */
static bool take_import(struct arena *arena, const char **at, struct strings *out)
{
	if (skip(at, "from ")) {
		strings_add(arena, out, take_name(arena, at));
		*at += strspn(*at, NAME_CHARACTERS " ,*");
		if (skip(at, "(")) {
			*at += strspn(*at, NAME_CHARACTERS " ,\r\n");
			return skip(at, ")");
		}
		return true;
	}
	if (!skip(at, "import "))
		return false;
	do {
		strings_add(arena, out, take_name(arena, at));
		if (skip(at, "as "))
			take_name(arena, at);
	} while (skip(at, ","));
	return true;
}

/* The same for Ruby, where a condition can follow. */
static bool take_require(struct arena *arena, const char **at, struct strings *out)
{
	if (!skip(at, "require '") && !skip(at, "require \""))
		return false;
	const char *name = *at, *end = name + strspn(name, NAME_CHARACTERS "/");
	if (*end != name[-1])
		return false;
	*at = end + 1 + strspn(end + 1, " ");
	if (!strchr("#;\r\n", **at))
		return false;
	strings_add(arena, out, arena_copy(arena, name, (size_t)(end - name)));
	return true;
}

static bool take_python_statement(struct arena *arena, const char **at, struct strings *out)
{
	if (!skip(at, QUOTES))
		return take_import(arena, at, out);
	*at += strcspn(*at, "\"\\");
	return skip(at, QUOTES);
}

struct strings leading_imports(struct arena *arena, enum import_syntax syntax, const char *code,
                               size_t size)
{
	const char *at = arena_copy(arena, code, MIN(size, MAX_READ_BYTES));
	struct strings modules = { 0 };

	skip(&at, BOM);
	while (syntax != IMPORTS_UNKNOWN) {
		at += strspn(at, " ;\r\n");
		if (*at == '#')
			at += strcspn(at, "\n");
		else if (!(syntax == IMPORTS_RUBY ? take_require
		                                  : take_python_statement)(arena, &at, &modules))
			break;
	}
	return modules;
}
