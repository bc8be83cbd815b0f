/* options.h - command lines: options anywhere before "--", as --name VALUE or --name=VALUE. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/suggest.h"

/* The type of the field that an option sets: const char *, struct strings or bool. */
enum option_kind { OPTION_TEXT, OPTION_LIST, OPTION_SWITCH };

/* A table of these ends with a NULL name. */
struct option_row {
	const char *name;
	const char *value_name; /* NULL for a switch */
	const char *help;
	enum option_kind kind;
	size_t offset; /* of the field in the target */
	char letter;   /* -n VALUE, or 0 */
};

struct option_group {
	const struct option_row *rows;
	void *target;
};

/* Starts zeroed. Every command takes --json, and --help or -h. */
struct arguments {
	struct strings words; /* what is no option, such as "-", "-1" or "-- a comment" */
	struct strings rest;  /* what follows "--" */
	bool json, help;      /* set even if the scan fails */
};

/* `argv` ends in NULL and does not begin with the program's name. Values point into it. */
int options_scan(struct arena *arena, char *const *argv, const struct option_group *groups,
                 size_t group_count, struct arguments *out, struct error *err);

/* Sets one field. Keeps `value`, not a copy; a switch takes NULL, "true" or "false". */
int options_set(struct arena *arena, const struct option_row *row, void *target, const char *value,
                struct error *err);

/* Appends `rest` to `words`, then fails with `usage` unless there are `min` to `max` of them. */
int options_expect(struct arena *arena, struct arguments *arguments, size_t min, size_t max,
                   const char *usage, struct error *err);

/* Fails with "unknown WHAT 'typed'", and the best name if it is near. */
int options_unknown(const char *what, const struct suggestion *suggestion, struct error *err);

/* One line of --help for each row, on stdout. */
void options_print(const struct option_row *rows);
