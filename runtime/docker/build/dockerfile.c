/* dockerfile.c - from the text of a Dockerfile to its instructions. */
#include "docker/build/dockerfile.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "docker/container/fields.h"
#include "docker/words.h"

#define BLANKS " \t"

static const struct syntax {
	const char *keyword;
	const char *flags; /* NULL if what begins with dashes is an argument */
	bool has_heredocs;
} syntaxes[] = {
	{ "ADD", "chmod chown link", true },
	{ "COPY", "chmod chown from link", true },
	{ "RUN", "", true },
	{ "FROM", .flags = "platform" },
	{ .keyword = "ARG" },
	{ .keyword = "CMD" },
	{ .keyword = "ENTRYPOINT" },
	{ .keyword = "ENV" },
	{ .keyword = "EXPOSE" },
	{ .keyword = "LABEL" },
	{ .keyword = "MAINTAINER" },
	{ .keyword = "SHELL" },
	{ .keyword = "STOPSIGNAL" },
	{ .keyword = "USER" },
	{ .keyword = "VOLUME" },
	{ .keyword = "WORKDIR" },
};

struct parser {
	struct arena *arena;
	struct strings lines;
	size_t next;
};

bool step_is(const struct step *step, const char *keyword)
{
	return strcmp(step->keyword, keyword) == 0;
}

const char *step_flag(const struct step *step, const char *name)
{
	size_t size = strlen(name);

	for (size_t i = step->flags.count; i-- > 0;)
		if (strncmp(step->flags.items[i], name, size) == 0 &&
		    step->flags.items[i][size] == '=')
			return step->flags.items[i] + size + 1;
	return NULL;
}

int dockerfile_lines(struct arena *arena, const char *data, size_t size, struct strings *out,
                     struct error *err)
{
	if (size && memchr(data, '\0', size))
		return error_set(err, ERROR_INVALID,
		                 "it holds NUL bytes, as UTF-16 does; save it as UTF-8");

	const char *text = file_skip_mark(arena_copy(arena, size ? data : "", size));
	const char *ends = strchr(text, '\n') ? "\n" : "\r";
	while (*text) {
		size_t whole = strcspn(text, ends), kept = whole;
		while (kept && text[kept - 1] == '\r')
			kept--;
		strings_add(arena, out, arena_copy(arena, text, kept));
		text += whole + (text[whole] != '\0');
	}
	return 0;
}

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, BLANKS);
}

static size_t trimmed_size(const char *text)
{
	size_t size = strlen(text);

	while (size && isblank((unsigned char)text[size - 1]))
		size--;
	return size;
}

/* Directives are the comments of the form NAME=VALUE at the very top. Only `escape` would change
 * how the rest is read. */
static int check_directives(const struct parser *parser, struct error *err)
{
	for (size_t i = 0; i < parser->lines.count; i++) {
		const char *line = skip_blanks(parser->lines.items[i]), *sign = strchr(line, '=');
		if (*line != '#' || !sign)
			break;

		const char *name = skip_blanks(line + 1);
		if (strncasecmp(name, "escape", 6) == 0 && skip_blanks(name + 6) == sign &&
		    *skip_blanks(sign + 1) != '\\')
			return fields_refuse(err, "line %zu: the escape directive", i + 1);
	}
	return 0;
}

/* Passes over blank lines and comments, and returns whether a line is left. */
static bool find_content(struct parser *parser)
{
	while (parser->next < parser->lines.count &&
	       strchr("#", *skip_blanks(parser->lines.items[parser->next])))
		parser->next++;
	return parser->next < parser->lines.count;
}

static const char *join_lines(struct parser *parser)
{
	AUTO_BUFFER struct buffer text = { 0 };

	for (bool goes_on = true; goes_on && find_content(parser);) {
		const char *line = parser->lines.items[parser->next++];
		size_t size = trimmed_size(line);

		goes_on = line[size - 1] == '\\' && (size < 2 || line[size - 2] != '\\');
		buffer_add(&text, line, size - goes_on);
	}

	const char *start = skip_blanks(text.data ?: "");
	return arena_copy(parser->arena, start, trimmed_size(start));
}

static int take_flags(struct arena *arena, const struct syntax *syntax, struct step *step,
                      struct error *err)
{
	while (syntax->flags && strncmp(step->arguments, "--", 2) == 0) {
		size_t size = strcspn(step->arguments, BLANKS);
		const char *flag = arena_copy(arena, step->arguments + 2, size - 2);
		const char *name = arena_copy(arena, flag, strcspn(flag, "="));

		step->arguments = skip_blanks(step->arguments + size);
		if (!*flag)
			break;
		if (!words_have(syntax->flags, name))
			return fields_refuse(err, "%s --%.64s", step->keyword, name);
		if (!strchr(flag, '=') && strcmp(name, "link") != 0)
			return error_set(err, ERROR_INVALID, "write --%s=VALUE", name);
		strings_add(arena, &step->flags, flag);
	}
	return 0;
}

/* `word` may be [DIGITS]<<[-]NAME, with NAME quoted or not. */
static int take_heredoc(struct parser *parser, struct step *step, const char *word,
                        struct error *err)
{
	const char *name = word + strspn(word, "0123456789");
	AUTO_BUFFER struct buffer body = { 0 };

	if (strncmp(name, "<<", 2) != 0)
		return 0;

	bool strips_tabs = name[2] == '-';
	name = skip_blanks(name + 2 + strips_tabs);
	if (!*name || strchr(name, '<'))
		return 0;

	struct heredoc heredoc = { .marker = word, .is_quoted = strpbrk(name, "'\"\\") != NULL };
	if (!(heredoc.name = words_expand(parser->arena, name, &(struct strings){ 0 }, err)))
		return -1;
	while (parser->next < parser->lines.count) {
		const char *line = parser->lines.items[parser->next++];

		line += strips_tabs ? strspn(line, "\t") : 0;
		if (strcmp(line, heredoc.name) == 0) {
			heredoc.body = arena_text(parser->arena, body.data ?: "");
			*LIST_ADD(parser->arena, &step->heredocs) = heredoc;
			return 0;
		}
		buffer_format(&body, "%s\n", line);
	}
	return error_set(err, ERROR_INVALID,
	                 "the here-document has no end; add a line with only %.64s", heredoc.name);
}

static int take_heredocs(struct parser *parser, struct step *step, struct error *err)
{
	/* A shell also takes a space before the name, unless << is a shift in arithmetic. */
	bool may_have_space = step_is(step, "RUN") && !strstr(step->arguments, "((");
	struct strings words = { 0 };

	words_split(parser->arena, step->arguments, &words);
	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i];

		if (may_have_space && words_have("<< <<-", word) && i + 1 < words.count)
			word = arena_format(parser->arena, "%s %s", word, words.items[++i]);
		if (take_heredoc(parser, step, word, err) < 0)
			return -1;
	}
	return 0;
}

static int parse_step(struct parser *parser, struct step *step, struct error *err)
{
	const struct syntax *syntax = syntaxes;

	step->text = join_lines(parser);

	size_t size = strcspn(step->text, BLANKS);
	char *keyword = arena_copy(parser->arena, step->text, size);
	for (char *letter = keyword; *letter; letter++)
		*letter = (char)toupper((unsigned char)*letter);
	step->keyword = keyword;
	step->arguments = skip_blanks(step->text + size);
	if (step_is(step, "HEALTHCHECK") || step_is(step, "ONBUILD"))
		return fields_refuse(err, "%s", keyword);
	if (strstr(keyword, "\xc2\xa0"))
		return error_set(err, ERROR_INVALID,
		                 "it has a no-break space; type an ordinary one");
	while (!step_is(step, syntax->keyword))
		if (++syntax == syntaxes + ARRAY_SIZE(syntaxes))
			return error_set(err, ERROR_INVALID, "unknown instruction: %.64s", keyword);
	if (take_flags(parser->arena, syntax, step, err) < 0)
		return -1;
	if (!*step->arguments)
		return error_set(err, ERROR_INVALID, "%s requires at least one argument", keyword);
	return syntax->has_heredocs ? take_heredocs(parser, step, err) : 0;
}

int dockerfile_parse(struct arena *arena, const char *data, size_t size, struct dockerfile *out,
                     struct error *err)
{
	struct parser parser = { .arena = arena };
	bool has_stage = false;

	*out = (struct dockerfile){ 0 };
	if (dockerfile_lines(arena, data, size, &parser.lines, err) < 0 ||
	    check_directives(&parser, err) < 0)
		return -1;
	while (find_content(&parser)) {
		if (out->count == DOCKERFILE_MAX_STEPS)
			return error_set(err, ERROR_INVALID, "it has more than %d instructions",
			                 DOCKERFILE_MAX_STEPS);

		struct step *step = LIST_ADD(arena, out);
		step->line = (unsigned)parser.next + 1;
		if (parse_step(&parser, step, err) < 0)
			return error_wrap(err, "line %u", step->line);
		has_stage |= step_is(step, "FROM");
		if (!has_stage && !step_is(step, "ARG"))
			return error_set(err, ERROR_INVALID, "line %u: %s comes before any FROM",
			                 step->line, step->keyword);
	}
	return has_stage ? 0 : error_set(err, ERROR_INVALID, "it has no FROM instruction");
}
