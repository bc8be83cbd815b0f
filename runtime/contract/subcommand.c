/* subcommand.c - the one dispatcher of tuckbox's command lines. */
#include "contract/subcommand.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "contract/report.h"

static const struct subcommand *row_at(const struct subcommands *table, size_t index)
{
	return (const void *)((const char *)table->rows + index * table->row_size);
}

const void *subcommand_find(const struct subcommands *table, const char *name, struct error *err)
{
	struct suggestion nearest = { .typed = name };
	const char *group = strchr(table->parent, ' ');
	char what[64];

	for (size_t i = 0; i < table->count; i++) {
		const struct subcommand *row = row_at(table, i);
		if (strcmp(row->name, name) == 0 || (row->alias && strcmp(row->alias, name) == 0))
			return row;
		suggest_offer(&nearest, row->name);
	}
	snprintf(what, sizeof(what), "%s command", group ?: "");
	options_unknown(what + 1, &nearest, err);
	return NULL;
}

static const char *synopsis(struct arena *arena, const struct subcommand *row)
{
	return row->operands ? arena_format(arena, "%s %s", row->name, row->operands) : row->name;
}

void subcommand_print_overview(const struct subcommands *table, FILE *out)
{
	AUTO_ARENA struct arena arena = { 0 };
	size_t width = 0;

	fprintf(out, "Usage: %s COMMAND [ARG...]\n\n%s\n\nCommands:\n", table->parent,
	        table->about);
	for (size_t i = 0; i < table->count; i++)
		width = MAX(width, strlen(synopsis(&arena, row_at(table, i))));
	for (size_t i = 0; i < table->count; i++)
		fprintf(out, "  %-*s  %s\n", (int)width, synopsis(&arena, row_at(table, i)),
		        row_at(table, i)->help);
	fprintf(out, "\nExamples:\n%s\nEach command takes --help. See %s.\n", table->examples,
	        table->manual);
}

static void print_help(const struct subcommands *table, const struct subcommand *row,
                       const char *usage)
{
	printf("Usage: %s [OPTION...]\n\n%c%s.\n\nOptions:\n", usage, toupper(row->help[0]),
	       row->help + 1);
	if (row->options)
		options_print(row->options);
	options_print((struct option_row[]){ { .name = "json", .help = "print JSON" }, { 0 } });
	if (row->example)
		printf("\nExample:\n  %s %s %s\n", table->parent, row->name, row->example);
	printf("\nSee %s.\n", table->manual);
}

/* The name may follow an option's value, so a first scan must know the options of every row. */
static int scan_for_name(struct arena *arena, const struct subcommands *table, char *const *argv,
                         struct arguments *seen, struct error *err)
{
	struct {
		struct option_row *items;
		size_t count;
	} all = { 0 };
	const char *discarded;

	for (size_t i = 0; i < table->count; i++)
		for (const struct option_row *row = row_at(table, i)->options; row && row->name;
		     row++) {
			struct option_row *copy = LIST_ADD(arena, &all);
			*copy = *row;
			copy->kind = row->kind == OPTION_LIST ? OPTION_TEXT : row->kind;
			copy->offset = 0;
		}
	return options_scan(arena, argv, &(struct option_group){ all.items, &discarded },
	                    all.count > 0, seen, err);
}

static const struct subcommand *choose(struct arena *arena, const struct subcommands *table,
                                       char *const *argv, struct arguments *seen, struct error *err)
{
	int status = scan_for_name(arena, table, argv, seen, err);

	if (seen->words.count && strcmp(seen->words.items[0], "help") == 0)
		seen->help = true;
	else if (seen->words.count)
		return subcommand_find(table, seen->words.items[0], err);
	else if (status == 0)
		error_set(err, ERROR_INVALID, "name a command; see `%s --help`", table->parent);
	return NULL;
}

const void *subcommand_parse(struct arena *arena, const struct subcommands *table,
                             char *const *argv, void *target, struct arguments *out, int *exit_code)
{
	struct arguments seen = { 0 };
	struct error err;
	const struct subcommand *row = choose(arena, table, argv, &seen, &err);
	const char *usage =
		row ? arena_format(arena, "%s %s", table->parent, synopsis(arena, row)) : NULL;

	*exit_code = 0;
	*out = (struct arguments){ 0 };
	if (seen.help && row) {
		print_help(table, row, usage);
	} else if (seen.help) {
		subcommand_print_overview(table, stdout);
	} else if (row && options_scan(arena, argv, &(struct option_group){ row->options, target },
	                               row->options != NULL, out, &err) == 0) {
		memmove(out->words.items, out->words.items + 1,
		        out->words.count-- * sizeof(char *));
		if (options_expect(arena, out, row->min_operands, row->max_operands, usage, &err) ==
		    0)
			return row;
	}
	if (!seen.help)
		*exit_code = report_failure(&err, seen.json);
	return NULL;
}
