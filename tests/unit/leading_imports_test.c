/* leading_imports_test.c - which of a script's imports come before all else. */
#include "unit.h"

#include "sandbox/prestart/leading_imports.h"

static void assert_found(enum import_syntax syntax, const char *code, const char *wanted)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct strings found = leading_imports(&arena, syntax, code, strlen(code));
	const char *joined = "";

	for (size_t i = 0; i < found.count; i++)
		joined = arena_format(&arena, "%s %s", joined, found.items[i]);
	assert_string_equal(joined, wanted);
}

static void only_imports_that_are_sure_to_run_first_are_found(void **state)
{
	static const char *const cases[][2] = {
		{ "import a, b.c as d\nfrom e.f import g as h, i\nx = 1\nimport j", " a b.c e.f" },
		{ "\xef\xbb\xbf# import a\r\n\"\"\"import b\r\n\"\"\"\r\nimport c; import d",
		  " c d" },
		{ "from a import (\n    b,\n    c,\n)\nimport d  # e, f\n", " a d" },
		{ "import os\nos.environ['A'] = '1'\nimport numpy", " os" },
		{ "if x:\n    import a", "" },
		{ "important = 1", "" },
		{ "\"\"\"never closed\nimport a", "" },
		{ "", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_found(IMPORTS_PYTHON, cases[i][0], cases[i][1]);
	assert_found(IMPORTS_UNKNOWN, "import a", "");
}

static void a_require_with_a_condition_or_a_computed_name_ends_the_search(void **state)
{
	assert_found(IMPORTS_RUBY, "# a\r\nrequire 'a/b' # c\r\nrequire \"d\"; p 1", " a/b d");
	assert_found(IMPORTS_RUBY, "require 'a'\nrequire 'b' if x\nrequire 'c'", " a");
	assert_found(IMPORTS_RUBY, "require \"a#{b}\"", "");
	assert_found(IMPORTS_RUBY, "require 'a' + b", "");
	assert_found(IMPORTS_RUBY, "require 'a", "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_imports_that_are_sure_to_run_first_are_found),
		cmocka_unit_test(a_require_with_a_condition_or_a_computed_name_ends_the_search),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
