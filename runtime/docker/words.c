/* words.c - the quotes, escapes and variables of a Dockerfile's instructions. */
#include "docker/words.h"

#include <ctype.h>
#include <string.h>

#include "base/buffer.h"

enum { MAX_NESTING = 32, MAX_EXPANDED_BYTES = 1 << 20 };

struct expansion {
	const char *at;
	const struct strings *variables;
	unsigned depth;
	bool keeps_quotes;
};

void words_split(struct arena *arena, const char *text, struct strings *out)
{
	while (*(text += strspn(text, " \t"))) {
		const char *end = text;

		for (char quote = 0; *end && (quote || !strchr(" \t", *end)); end++) {
			if (*end == '\\' && quote != '\'' && end[1])
				end++;
			else if (*end == quote)
				quote = 0;
			else if (!quote && strchr("'\"", *end))
				quote = *end;
		}
		strings_add(arena, out, arena_copy(arena, text, (size_t)(end - text)));
		text = end;
	}
}

static const char *find_value(const struct strings *variables, const char *name, size_t size)
{
	for (size_t i = variables->count; i-- > 0;) {
		const char *item = variables->items[i];
		if (strncmp(item, name, size) == 0 && item[size] == '=')
			return item + size + 1;
	}
	return NULL;
}

const char *words_value(const struct strings *variables, const char *name)
{
	return find_value(variables, name, strlen(name));
}

/* Passes over a name. Returns its value, or NULL if it is not set. */
static const char *take_name(struct expansion *expansion)
{
	const char *name = expansion->at;

	while (isalnum((unsigned char)*expansion->at) || *expansion->at == '_')
		expansion->at++;
	return find_value(expansion->variables, name, (size_t)(expansion->at - name));
}

static int expand_until(struct expansion *expansion, char end, struct buffer *out,
                        struct error *err);

/* After "${". */
static int expand_braces(struct expansion *expansion, struct buffer *out, struct error *err)
{
	AUTO_BUFFER struct buffer word = { 0 };
	const char *start = expansion->at, *value = take_name(expansion);
	bool has_name = expansion->at != start, has_colon = *expansion->at == ':';
	char sign = expansion->at[has_colon];

	if (!has_name || !sign || !strchr(has_colon ? "+-?" : "+-?}", sign))
		return error_set(err, ERROR_INVALID, "bad substitution at '${%.32s'", start);
	expansion->at += has_colon + 1;
	if (sign != '}' && expand_until(expansion, '}', &word, err) < 0)
		return -1;

	bool is_set = value && (*value || !has_colon);
	if (sign == '?' && !is_set)
		return error_set(err, ERROR_INVALID, "%.*s: %.200s", (int)strcspn(start, ":?"),
		                 start, word.data ?: "it must be set");

	bool takes_word = sign == '+' ? is_set : sign == '-' && !is_set;
	buffer_add_text(out, (takes_word ? word.data : sign == '+' ? NULL : value) ?: "");
	return 0;
}

/* After "$". */
static int expand_variable(struct expansion *expansion, struct buffer *out, struct error *err)
{
	const char *start = expansion->at;

	if (*start == '{') {
		expansion->at++;
		return expand_braces(expansion, out, err);
	}
	const char *value = take_name(expansion);
	buffer_add_text(out, expansion->at == start ? "$" : value ?: "");
	return 0;
}

/* `end` is the closing quote or brace, or NUL. */
static int expand_until(struct expansion *expansion, char end, struct buffer *out,
                        struct error *err)
{
	bool is_quoted = end == '"' || end == '\'' || (!end && expansion->keeps_quotes);
	int status = 0;

	if (++expansion->depth > MAX_NESTING)
		return error_set(err, ERROR_INVALID, "it nests more than %d deep", MAX_NESTING);
	for (char next; status == 0 && (next = *expansion->at++) != end;) {
		if (!next)
			return error_set(err, ERROR_INVALID, "the closing %c is missing", end);
		if (out->size > MAX_EXPANDED_BYTES)
			return error_set(err, ERROR_INVALID, "it expands to more than 1 MiB");
		if (next == '\\' && end != '\'' && *expansion->at &&
		    (!is_quoted || strchr(end ? "\"$\\" : "$\\", *expansion->at)))
			buffer_add(out, expansion->at++, 1);
		else if (next == '$' && end != '\'')
			status = expand_variable(expansion, out, err);
		else if (!is_quoted && (next == '"' || next == '\''))
			status = expand_until(expansion, next, out, err);
		else
			buffer_add(out, &next, 1);
	}
	expansion->depth--;
	return status;
}

static const char *expand_all(struct arena *arena, struct expansion expansion, struct error *err)
{
	AUTO_BUFFER struct buffer out = { 0 };

	if (expand_until(&expansion, '\0', &out, err) < 0)
		return NULL;
	return arena_text(arena, out.size ? out.data : "");
}

const char *words_expand(struct arena *arena, const char *text, const struct strings *variables,
                         struct error *err)
{
	return expand_all(arena, (struct expansion){ text, variables, .keeps_quotes = false }, err);
}

const char *words_expand_body(struct arena *arena, const char *text,
                              const struct strings *variables, struct error *err)
{
	return expand_all(arena, (struct expansion){ text, variables, .keeps_quotes = true }, err);
}
