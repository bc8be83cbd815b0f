/* subcommand.h - choosing a subcommand from a table, with its options, operands and --help. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/options.h"

#define ANY_OPERANDS SIZE_MAX

/* The first member of each row of a program's table. The rest of the row is the program's own. */
struct subcommand {
	const char *name, *operands, *help;
	size_t min_operands, max_operands;
	const char *example;              /* what follows the name, or NULL */
	const struct option_row *options; /* or NULL */
	const char *alias;                /* or NULL */
};

struct subcommands {
	const char *parent; /* such as "tuckbox image" */
	const char *about, *examples, *manual;
	const void *rows;
	size_t row_size, count;
};

#define SUBCOMMAND_ROWS(table)                                                                     \
	.rows = (table), .row_size = sizeof(*(table)), .count = ARRAY_SIZE(table)

/* Returns the row, or NULL and the nearest name in `err`. */
const void *subcommand_find(const struct subcommands *table, const char *name, struct error *err);
void subcommand_print_overview(const struct subcommands *table, FILE *out);

/* `argv` is what follows the parent's words; options may stand before the name. Sets the options in
 * `target`, leaves the operands in out->words, and returns the row. Or prints the help or the
 * mistake, and returns NULL with the exit code. */
const void *subcommand_parse(struct arena *arena, const struct subcommands *table,
                             char *const *argv, void *target, struct arguments *out,
                             int *exit_code);
