/* options.c - scanning a command line against tables. */
#include "base/options.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

struct scan {
	struct arena *arena;
	char *const *next;
	const struct option_group *groups;
	size_t group_count;
};

/* Code and negative numbers can begin with a dash as well. */
static bool looks_like_option(const char *word)
{
	if (word[0] != '-')
		return false;
	if (word[1] != '-')
		return isalpha((unsigned char)word[1]) && strcspn(word, " \t\n(;") == strlen(word);
	return isalpha((unsigned char)word[2]) && strcspn(word, " \t\n(;") >= strcspn(word, "=");
}

static bool is_named(const struct option_row *row, const char *name)
{
	if (name[1] != '-')
		return row->letter == name[1];
	return strcmp(row->name, name + 2) == 0;
}

static int apply(struct scan *scan, const struct option_row *row, void *target, const char *value,
                 struct error *err)
{
	if (!value && row->kind != OPTION_SWITCH) {
		if (!*scan->next || strcmp(*scan->next, "--") == 0)
			return error_set(err, ERROR_INVALID, "--%s needs a value: --%s %s",
			                 row->name, row->name, row->value_name);
		value = *scan->next++;
	}
	return options_set(scan->arena, row, target, value, err);
}

static int take_option(struct scan *scan, const char *word, struct error *err)
{
	size_t size = word[1] == '-' ? strcspn(word, "=") : 2;
	const char *name = arena_copy(scan->arena, word, size);
	const char *value = word[size] ? word + size + (word[size] == '=') : NULL;

	for (size_t i = 0; i < scan->group_count; i++)
		for (const struct option_row *row = scan->groups[i].rows; row->name; row++)
			if (is_named(row, name) && (name[1] == '-' || !value || row->value_name))
				return apply(scan, row, scan->groups[i].target, value, err);

	struct suggestion nearest = { .typed = word[1] == '-' ? name : word };
	suggest_offer(&nearest, "--json");
	suggest_offer(&nearest, "--help");
	for (size_t i = 0; i < scan->group_count; i++)
		for (const struct option_row *row = scan->groups[i].rows; row->name; row++)
			suggest_offer(&nearest, arena_format(scan->arena, "--%s", row->name));
	return options_unknown("option", &nearest, err);
}

int options_scan(struct arena *arena, char *const *argv, const struct option_group *groups,
                 size_t group_count, struct arguments *out, struct error *err)
{
	struct scan scan = { arena, argv, groups, group_count };
	struct error later;
	int status = 0;

	/* Goes on past a mistake, since a later --json says how to report it. */
	for (const char *word; (word = *scan.next++) && strcmp(word, "--") != 0;) {
		if (strcmp(word, "--json") == 0)
			out->json = true;
		else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
			out->help = true;
		else if (!looks_like_option(word))
			strings_add(arena, &out->words, word);
		else
			status |= take_option(&scan, word, status ? &later : err);
	}
	if (scan.next[-1])
		while (*scan.next)
			strings_add(arena, &out->rest, *scan.next++);
	return status;
}

int options_set(struct arena *arena, const struct option_row *row, void *target, const char *value,
                struct error *err)
{
	void *field = (char *)target + row->offset;

	if (row->kind == OPTION_TEXT)
		*(const char **)field = value;
	else if (row->kind == OPTION_LIST)
		strings_add(arena, field, value);
	else if (!value || strcmp(value, "true") == 0 || strcmp(value, "false") == 0)
		*(bool *)field = !value || value[0] == 't';
	else
		return error_set(err, ERROR_INVALID, "--%s takes no value", row->name);
	return 0;
}

int options_expect(struct arena *arena, struct arguments *arguments, size_t min, size_t max,
                   const char *usage, struct error *err)
{
	strings_extend(arena, &arguments->words, &arguments->rest);
	arguments->rest = (struct strings){ 0 };
	if (arguments->words.count < min)
		return error_set(err, ERROR_INVALID, "too few arguments; usage: %s", usage);
	if (arguments->words.count > max)
		return error_set(err, ERROR_INVALID, "unexpected argument '%.64s'; usage: %s",
		                 arguments->words.items[max], usage);
	return 0;
}

int options_unknown(const char *what, const struct suggestion *suggestion, struct error *err)
{
	error_set(err, ERROR_INVALID, "unknown %s '%.64s'", what, suggestion->typed);
	if (suggestion->best && suggestion->distance <= (strlen(suggestion->typed) + 1) / 2)
		return error_remedy(err, "did you mean '%s'?", suggestion->best);
	return error_remedy(err, "see --help");
}

void options_print(const struct option_row *rows)
{
	enum { HELP_COLUMN = 28 };

	for (const struct option_row *row = rows; row->name; row++) {
		int used = row->letter ? printf("  -%c, ", row->letter) : printf("  ");
		used += printf("--%s %s", row->name, row->value_name ? row->value_name : "");
		printf("%*s%s\n", used < HELP_COLUMN ? HELP_COLUMN - used : 1, "", row->help);
	}
}
