/* result_test.c - verdicts, and the JSON that they are written in. */
#include <stdio.h>

#include "base/json.h"
#include "contract/result.h"
#include "unit.h"

#define REPLACEMENT "\xef\xbf\xbd"

static void text_is_escaped_and_mended(void **state)
{
	static const struct {
		const char *bytes, *json;
		bool valid;
	} rows[] = {
		{ "a\"\\\n\x01", "\"a\\\"\\\\\\n\\u0001\"", true },
		{ "é€😀", "\"é€😀\"", true },
		{ "\xff", "\"" REPLACEMENT "\"", false },
		{ "\xe2\x82!", "\"" REPLACEMENT "!\"", false },
		{ "\xc0\xaf", "\"" REPLACEMENT REPLACEMENT "\"", false },
		{ "\xed\xa0\x80", "\"" REPLACEMENT REPLACEMENT REPLACEMENT "\"", false },
		{ "\xf4\x90", "\"" REPLACEMENT REPLACEMENT "\"", false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		AUTO_BUFFER struct buffer json = { 0 };
		bool valid = emit_bytes(&json, NULL, rows[i].bytes, strlen(rows[i].bytes));
		assert_string_equal(json.data, rows[i].json);
		assert_int_equal(valid, rows[i].valid);
	}
}

static void values_nest_with_commas(void **state)
{
	AUTO_BUFFER struct buffer json = { 0 };

	emit_open(&json, NULL, '{');
	emit_open(&json, "a", '[');
	emit_thousandths(&json, NULL, 0);
	emit_thousandths(&json, NULL, 100000);
	emit_thousandths(&json, NULL, 3040);
	emit_text(&json, NULL, NULL);
	emit_close(&json, ']');
	emit_bytes(&json, "b", "\0{", 2);
	emit_base64(&json, "c", "\xff\xfe\xfd\xfc", 4);
	emit_close(&json, '}');
	assert_string_equal(
		json.data,
		"{\"a\": [0, 100, 3.04, null], \"b\": \"\\u0000{\", \"c\": \"//79/A==\"}");
}

static void a_cut_leaves_no_half_character(void **state)
{
	AUTO_BUFFER struct buffer json = { 0 };
	const struct buffer output[2] = { { .data = "a\xe2\x82", .size = 3 } };
	struct result result = { .truncated = true };

	result_end_by(&result, STATUS_OUTPUT);
	result_emit(&json, &result, output, TERMS_JSON);
	assert_contains(json.data, "\"status\": \"output\", \"exitCode\": 137, \"signal\": null");
	assert_contains(json.data,
	                "\"stdout\": \"a\", \"stdoutBase64\": \"YeKC\", \"stderr\": \"\"");
	assert_null(strstr(json.data, "stderrBase64"));
}

static void only_enforced_limits_are_listed(void **state)
{
	AUTO_BUFFER struct buffer json = { 0 };
	struct result result = {
		.limits.value = { [LIMIT_CPUS] = 1500, [LIMIT_IO_READ] = LIMIT_NONE },
		.by[LIMIT_CPUS] = BY_WATCHDOG,
	};

	result_end_by(&result, STATUS_CPU_TIME);
	result_emit(&json, &result, NULL, TERMS_JSON);
	assert_contains(json.data, "\"exitCode\": 124, \"signal\": null, \"timedOut\": true");
	assert_contains(json.data,
	                "\"limits\": {\"cpus\": {\"value\": 1.5, \"by\": \"watchdog\"}}");
}

static void denials_are_merged_and_bounded(void **state)
{
	struct result result = { 0 };
	struct denial denial = { .count = 1 };

	for (int i = 0; i < 4 * RESULT_MAX_DENIALS; i++) {
		snprintf(denial.name, sizeof(denial.name), "call%d", i % (2 * RESULT_MAX_DENIALS));
		result_deny(&result, &denial);
	}
	assert_int_equal(result.denial_count, RESULT_MAX_DENIALS);
	assert_string_equal(result.denials[0].name, "call0");
	assert_int_equal(result.denials[0].count, 2);
}

static void errors_gather_context_and_remedy(void **state)
{
	AUTO_BUFFER struct buffer json = { 0 };
	struct error err;

	errno = EACCES;
	error_errno(&err, "open %s", "\"x\"");
	error_wrap(&err, "limit memory");
	error_remedy(&err, "ask root");
	result_emit_error(&json, &err);
	assert_contains(json.data,
	                "\"limit memory: open \\\"x\\\": Permission denied; ask root\"}}");
	assert_int_equal(err.errnum, EACCES);
	assert_int_equal(error_exit_code(&err), 125);
}

static void a_long_error_is_cut(void **state)
{
	struct error err;

	error_set(&err, ERROR_NO_COMMAND, "%5000s", "cause");
	error_wrap(&err, "%5000s", "context");
	error_remedy(&err, "%5000s", "remedy");
	assert_in_range(strlen(err.text), sizeof(err.text) / 2, sizeof(err.text) - 1);
	assert_int_equal(error_exit_code(&err), 127);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(text_is_escaped_and_mended),
		cmocka_unit_test(values_nest_with_commas),
		cmocka_unit_test(a_cut_leaves_no_half_character),
		cmocka_unit_test(only_enforced_limits_are_listed),
		cmocka_unit_test(denials_are_merged_and_bounded),
		cmocka_unit_test(errors_gather_context_and_remedy),
		cmocka_unit_test(a_long_error_is_cut),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
