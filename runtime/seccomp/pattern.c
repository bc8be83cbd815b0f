/* pattern.c - parsing the names and argument tests of a rule. */
#include "seccomp/pattern.h"

#include <ctype.h>
#include <endian.h>
#include <linux/seccomp.h>
#include <string.h>

struct parser {
	struct arena *arena;
	const struct filter *filter;
	const char *at;
	struct error *err;
};

/* An operator comes before any that is its prefix, as <= before <. */
static const struct comparison {
	const char *sign;
	uint16_t jump;
	bool negated;
} comparisons[] = {
	{ "==", BPF_JEQ, false }, { "!=", BPF_JEQ, true }, { ">=", BPF_JGE, false },
	{ "<=", BPF_JGT, true },  { ">", BPF_JGT, false }, { "<", BPF_JGE, true },
};

static bool take(struct parser *parser, const char *token)
{
	parser->at += strspn(parser->at, " \t");
	if (strncasecmp(parser->at, token, strlen(token)) != 0)
		return false;
	parser->at += strlen(token);
	return true;
}

static char *take_word(struct parser *parser)
{
	const char *start = parser->at + strspn(parser->at, " \t");

	parser->at = start + strcspn(start, " \t,()*&|=!<>-");
	return arena_copy(parser->arena, start, (size_t)(parser->at - start));
}

static int expected(const struct parser *parser, const char *what)
{
	if (!*parser->at)
		return error_set(parser->err, ERROR_INVALID, "expected %s before the line ends",
		                 what);
	return error_set(parser->err, ERROR_INVALID, "expected %s at '%.32s'", what, parser->at);
}

static int parse_term(struct parser *parser, uint32_t *out)
{
	const char *word = take_word(parser);
	char *end;

	if (!*word && *parser->at == '-')
		return error_set(parser->err, ERROR_INVALID,
		                 "a value cannot be negative; write -1 as 0xffffffff");
	if (!*word)
		return expected(parser, "a number or a constant");
	if (!isdigit((unsigned char)*word))
		return syscalls_constant(word, out, parser->err);

	unsigned long long number = strtoull(word, &end, 0);
	if (*end)
		return error_set(parser->err, ERROR_INVALID, "'%.64s' is not a number", word);
	if (number > UINT32_MAX)
		return error_set(
			parser->err, ERROR_INVALID,
			"'%.64s' is too large for 32 bits; test the upper half as argN.high", word);
	*out = (uint32_t)number;
	return 0;
}

static int parse_value(struct parser *parser, uint32_t *out)
{
	*out = 0;
	do {
		uint32_t term = 0;
		if (parse_term(parser, &term) < 0)
			return -1;
		*out |= term;
	} while (take(parser, "|"));
	return 0;
}

static int parse_argument(struct parser *parser, uint32_t *offset)
{
	struct parser before = *parser;

	if (!take(parser, "arg") || *parser->at < '0' || *parser->at > '5')
		return expected(&before, "arg0 to arg5");
	*offset = offsetof(struct seccomp_data, args) + 8 * (uint32_t)(*parser->at++ - '0');
	if (take(parser, ".high") == (BYTE_ORDER == LITTLE_ENDIAN))
		*offset += 4;
	return 0;
}

static int parse_test(struct parser *parser, struct test *out)
{
	const struct comparison *comparison = comparisons;

	out->mask = UINT32_MAX;
	if (parse_argument(parser, &out->offset) < 0 ||
	    (take(parser, "&") && parse_value(parser, &out->mask) < 0))
		return -1;
	while (!take(parser, comparison->sign))
		if (++comparison == comparisons + ARRAY_SIZE(comparisons))
			return expected(parser, "==, !=, <, <=, > or >=");
	out->jump = comparison->jump;
	out->negated = comparison->negated;
	if (parse_value(parser, &out->value) < 0)
		return -1;
	if (out->jump == BPF_JEQ && (out->value & ~out->mask))
		return error_set(parser->err, ERROR_INVALID,
		                 "%#x has bits outside the mask %#x, so the two are never equal",
		                 out->value, out->mask);
	return 0;
}

static int parse_tests(struct parser *parser, struct tests *out)
{
	do {
		if (out->count == PATTERN_MAX_TESTS)
			return error_set(parser->err, ERROR_INVALID,
			                 "more than %d tests on one call; use more rules",
			                 PATTERN_MAX_TESTS);
		if (parse_test(parser, LIST_ADD(parser->arena, out)) < 0)
			return -1;
	} while (take(parser, ","));
	return take(parser, ")") ? 0 : expected(parser, "a comma or )");
}

static int parse_pattern(struct parser *parser, struct pattern *out)
{
	if (take(parser, "*")) {
		out->call = PATTERN_ANY_CALL;
		return 0;
	}
	char *name = take_word(parser);
	if (!*name)
		return expected(parser, "the name of a system call");
	for (char *letter = name; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	out->call = syscalls_find(parser->filter, name, parser->err);
	if (out->call < 0)
		return -1;
	return take(parser, "(") ? parse_tests(parser, &out->tests) : 0;
}

int patterns_parse(struct arena *arena, const struct filter *filter, const char *text,
                   struct patterns *out, struct error *err)
{
	struct parser parser = { arena, filter, text, err };

	*out = (struct patterns){ .if_allowed = take(&parser, "if-allowed ") };
	const char *first = parser.at += strspn(parser.at, " \t,");
	do {
		struct pattern pattern = { 0 };
		bool alone = parser.at == first;
		if (parse_pattern(&parser, &pattern) < 0)
			return -1;
		parser.at += strspn(parser.at, " \t,");
		if (pattern.call == PATTERN_ANY_CALL && (!alone || *parser.at))
			return error_set(err, ERROR_INVALID,
			                 "* stands for every call; write it alone");
		if (pattern.call != SYSCALL_ELSEWHERE)
			*LIST_ADD(arena, out) = pattern;
	} while (*parser.at);
	return 0;
}
