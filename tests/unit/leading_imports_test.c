/* leading_imports_test.c - which of a script's imports come before all else. */
#include "unit.h"

#include "sandbox/prestart/leading_imports.h"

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
	AUTO_ARENA struct arena arena = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct strings found = leading_imports(&arena, cases[i][0], strlen(cases[i][0]));
		const char *joined = "";
		for (size_t j = 0; j < found.count; j++)
			joined = arena_format(&arena, "%s %s", joined, found.items[j]);
		assert_string_equal(joined, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_imports_that_are_sure_to_run_first_are_found),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
