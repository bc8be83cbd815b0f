/* words.c - the quotes, escapes and variables of a Dockerfile's instructions. */
#include "docker/words.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/buffer.h"

enum { MAX_NESTING = 32, MAX_EXPANDED_BYTES = 1 << 20, MAX_MATCHED_BYTES = 4096 };

struct expansion {
	const char *at;
	const struct strings *variables;
	unsigned depth;
	bool keeps_quotes;
	bool is_pattern; /* the result is for fnmatch, so it keeps its escapes */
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

static bool matches(const char *pattern, const char *text, size_t size)
{
	char part[MAX_MATCHED_BYTES + 1];

	*(char *)mempcpy(part, text, size) = '\0';
	return fnmatch(pattern, part, 0) == 0;
}

/* The size of the shortest or longest part at one end of `text` that matches, or 0. */
static size_t match_end(const char *pattern, const char *text, bool is_suffix, bool is_longest)
{
	size_t whole = strlen(text);

	for (size_t i = 0; i <= whole; i++) {
		size_t size = is_longest ? whole - i : i;
		if (matches(pattern, text + (is_suffix ? whole - size : 0), size))
			return size;
	}
	return 0;
}

static void replace(const char *pattern, const char *text, const char *word, bool replaces_all,
                    struct buffer *out)
{
	AUTO_BUFFER struct buffer start = { 0 };

	buffer_format(&start, "%s*", pattern);
	while (*text && out->size <= MAX_EXPANDED_BYTES) {
		size_t size = fnmatch(start.data, text, 0) == 0
		                      ? match_end(pattern, text, false, true)
		                      : 0;

		buffer_add(out, size ? word : text, size ? strlen(word) : 1);
		text += size ?: 1;
		if (size && !replaces_all)
			break;
	}
	buffer_add_text(out, text);
}

/* At the sign of ${NAME#PATTERN}, ${NAME%PATTERN} or ${NAME/PATTERN/WORD}. It may be doubled. */
static int expand_pattern(struct expansion *expansion, const char *value, struct buffer *out,
                          struct error *err)
{
	AUTO_BUFFER struct buffer pattern = { 0 }, word = { 0 };
	const char sign = *expansion->at++;
	const bool is_doubled = *expansion->at == sign, was_pattern = expansion->is_pattern;

	expansion->at += is_doubled;
	expansion->is_pattern = true;
	if (expand_until(expansion, sign == '/' ? '/' : '}', &pattern, err) < 0)
		return -1;
	expansion->is_pattern = was_pattern;
	if (sign == '/' && expand_until(expansion, '}', &word, err) < 0)
		return -1;
	if (strlen(value) > MAX_MATCHED_BYTES || pattern.size > MAX_MATCHED_BYTES)
		return error_set(err, ERROR_INVALID,
		                 "a pattern and its variable have at most %d bytes",
		                 MAX_MATCHED_BYTES);
	if (sign == '/') {
		replace(pattern.data ?: "", value, word.data ?: "", is_doubled, out);
		return 0;
	}
	size_t cut = match_end(pattern.data ?: "", value, sign == '%', is_doubled);
	buffer_add(out, value + (sign == '#' ? cut : 0), strlen(value) - cut);
	return 0;
}

/* After "${". */
static int expand_braces(struct expansion *expansion, struct buffer *out, struct error *err)
{
	AUTO_BUFFER struct buffer word = { 0 };
	const char *start = expansion->at, *value = take_name(expansion);
	bool has_name = expansion->at != start, has_colon = *expansion->at == ':';
	char sign = expansion->at[has_colon];

	if (has_name && !has_colon && sign && strchr("#%/", sign))
		return expand_pattern(expansion, value ?: "", out, err);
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

/* Docker's only wildcards are * and ?. */
static void add_character(const struct expansion *expansion, char next, bool is_escaped,
                          struct buffer *out)
{
	if (expansion->is_pattern && (is_escaped || next == '[' || next == '\\'))
		buffer_add_text(out, "\\");
	buffer_add(out, &next, 1);
}

/* `end` is the closing quote, brace or slash, or NUL. */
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
			add_character(expansion, *expansion->at++, true, out);
		else if (next == '$' && end != '\'')
			status = expand_variable(expansion, out, err);
		else if (!is_quoted && (next == '"' || next == '\''))
			status = expand_until(expansion, next, out, err);
		else
			add_character(expansion, next, false, out);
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
