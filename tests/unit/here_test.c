/* here_test.c - patterns, the comparison of lines, and the reading of git's configuration. */
#include <string.h>
#include <sys/param.h>

#include "here/git_files.h"
#include "here/glob.h"
#include "here/line_diff.h"
#include "unit.h"

static void patterns_match_as_in_gitignore(void **state)
{
	static const struct {
		const char *pattern, *path;
		bool is_directory, matches;
	} cases[] = {
		{ "build", "a/build", false, true },  { "build/", "a/build", false, false },
		{ "build/ ", "a/build", true, true }, { "/build", "a/build", true, false },
		{ "a/*", "a/b/c", true, false },      { "a/**", "a/b/c", true, true },
		{ "a/**", "a", true, false },         { "a/**/c", "a/c", true, true },
		{ "**/b/c", "b/b/b/c", true, true },  { "**/b/c", "b/c/d", true, false },
		{ "#x", "#x", true, false },          { "\\#x", "#x", true, true },
		{ "!x", "x", true, false },           { "/", "x", true, false },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_ARENA struct arena arena = { 0 };
		struct globs globs = { 0 };
		globs_add(&arena, &globs, cases[i].pattern, 0);
		if (globs_match(&globs, cases[i].path, cases[i].is_directory, 0) !=
		    cases[i].matches)
			fail_msg("%s on %s", cases[i].pattern, cases[i].path);
	}
}

static struct lines random_lines(struct arena *arena, size_t count, int kinds, unsigned *seed)
{
	char *text = arena_alloc(arena, 2 * count + 1);

	for (size_t i = 0; i < count; i++) {
		text[2 * i] = (char)('A' + rand_r(seed) % kinds);
		text[2 * i + 1] = '\n';
	}
	return lines_split(arena, text, 2 * count);
}

static const char *unmarked(struct arena *arena, const struct lines *lines)
{
	char *text = arena_alloc(arena, lines->count + 1), *end = text;

	for (size_t i = 0; i < lines->count; i++)
		if (!lines->items[i].changed)
			*end++ = lines->items[i].text[0];
	return text;
}

static size_t longest_common(const struct lines *a, const struct lines *b)
{
	size_t table[16][16] = { 0 };

	for (size_t i = 0; i < a->count; i++)
		for (size_t j = 0; j < b->count; j++)
			table[i + 1][j + 1] = a->items[i].text[0] == b->items[j].text[0]
			                              ? table[i][j] + 1
			                              : MAX(table[i][j + 1], table[i + 1][j]);
	return table[a->count][b->count];
}

/* The last round is too long for the shortest answer, and must still give a right one. */
static void the_unmarked_lines_are_a_longest_common_part(void **state)
{
	unsigned seed = 1;

	(void)state;
	for (int round = 2000; round >= 0; round--) {
		AUTO_ARENA struct arena arena = { 0 };
		int kinds = round ? 3 : 50;
		struct lines old =
			random_lines(&arena, round ? rand_r(&seed) % 16 : 3000, kinds, &seed);
		struct lines new =
			random_lines(&arena, round ? rand_r(&seed) % 16 : 900, kinds, &seed);
		lines_compare(&old, &new);
		assert_string_equal(unmarked(&arena, &old), unmarked(&arena, &new));
		if (round)
			assert_int_equal(strlen(unmarked(&arena, &old)),
			                 longest_common(&old, &new));
	}
}

static void git_config_is_read_as_people_write_it(void **state)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct strings values = { 0 };

	(void)state;
	git_config_values(&arena,
	                  "[other]\r\nhookspath = no\r\n [Core]\r\n\tHooksPath=\"a ; b\" # c\r\n"
	                  "; hooksPath = no\n hooksPathToo = no\n[core \"x\"] hooksPath = d e  \n"
	                  "[core \"]\"]hooksPath = f\\\r\ng\\\"\n",
	                  "core.hooksPath", &values);
	assert_int_equal(values.count, 3);
	assert_string_equal(values.items[0], "a ; b");
	assert_string_equal(values.items[1], "d e");
	assert_string_equal(values.items[2], "fg\"");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(patterns_match_as_in_gitignore),
		cmocka_unit_test(the_unmarked_lines_are_a_longest_common_part),
		cmocka_unit_test(git_config_is_read_as_people_write_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
