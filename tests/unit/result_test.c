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

static void read_whole(struct json_stream *stream, struct buffer *out)
{
	const char *piece;

	for (size_t size; (size = json_stream_next(stream, &piece));)
		buffer_add(out, piece, size);
	json_stream_free(stream);
}

static void encode(struct buffer *out, const struct result *result, const struct buffer *output)
{
	struct json_stream stream = { 0 };

	result_emit(&stream, result, output, TERMS_JSON);
	read_whole(&stream, out);
}

static void pieces_add_up_to_the_plain_encoding(void **state)
{
	static const char *const parts[] = { "a",          "\"",       "\n",       "\u20ac",
		                             "\U0001f600", "\xe2\x82", "\xc2\x9b", "\xff" };

	for (uint64_t seed = 0, round = 0; round < 20; round++) {
		AUTO_BUFFER struct buffer data = { 0 }, plain = { 0 }, streamed = { 0 };
		struct json_stream stream = { 0 };
		while (data.size < 60000 + round)
			buffer_add_text(&data, parts[random_below(&seed, ARRAY_SIZE(parts))]);
		json_stream_add_base64(&stream, "b", data.data, data.size);
		json_stream_add_text(&stream, "t", data.data, data.size, "\nend");
		read_whole(&stream, &streamed);
		emit_base64(&plain, "b", data.data, data.size);
		buffer_add_text(&data, "\nend");
		emit_bytes(&plain, "t", data.data, data.size);
		assert_true(buffer_equals(&plain, &streamed));
	}
}

static void a_notice_has_its_remedy_in_the_callers_terms(void **state)
{
	const struct limits limits = {
		.value = { [LIMIT_DISK] = 1 << 20, [LIMIT_MEMORY] = 64 << 20 }
	};
	const struct notice disk = { NOTICE_DISK, LIMIT_DISK, "full" };
	const struct notice ended = { NOTICE_PROCESS_ENDED, LIMIT_MEMORY, "ended" };

	assert_string_equal(notice_message(&disk, &limits, TERMS_OPTION).text,
	                    "full; for more, raise --disk above 1M");
	assert_contains(notice_message(&disk, &limits, TERMS_JSON).text, "raise limits.disk above");
	assert_contains(notice_message(&disk, &limits, TERMS_DOCKER).text, "--storage-opt size");
	assert_contains(notice_message(&disk, &limits, TERMS_MCP).text, "setting [defaults] disk");
	assert_contains(notice_message(&ended, &limits, TERMS_MCP).text, "memory_mb above 64M");
}

static void many_notices_of_one_kind_leave_room_for_the_others(void **state)
{
	struct notices notices = { 0 }, merged = { 0 };

	for (int kind = 0; kind < NOTICE_KIND_COUNT; kind++)
		for (int i = 0; i < 100; i++)
			notices_add(&notices, kind, NOTICE_NO_LIMIT, "\033%d", i / 2);
	assert_int_equal(notices.count, NOTICES_MAX);
	assert_string_equal(notices.items[1].text, "?1");
	assert_int_equal(notices.items[NOTICES_MAX - 1].kind, NOTICE_KIND_COUNT - 1);

	notices.count = UINT32_MAX;
	notices.items[0].kind = NOTICE_KIND_COUNT;
	notices.items[1].limit = LIMIT_COUNT;
	memset(notices.items[2].text, 'x', sizeof(notices.items[2].text));
	notices_merge(&merged, &notices);
	assert_int_equal(merged.count, NOTICES_MAX - 2);
}

static void a_cut_leaves_no_half_character(void **state)
{
	AUTO_BUFFER struct buffer json = { 0 };
	const struct buffer output[2] = { { .data = "a\xe2\x82", .size = 3 } };
	struct result result = { .truncated = true };

	result_end_by(&result, STATUS_OUTPUT);
	encode(&json, &result, output);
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
	encode(&json, &result, NULL);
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
		cmocka_unit_test(pieces_add_up_to_the_plain_encoding),
		cmocka_unit_test(a_notice_has_its_remedy_in_the_callers_terms),
		cmocka_unit_test(many_notices_of_one_kind_leave_room_for_the_others),
		cmocka_unit_test(a_cut_leaves_no_half_character),
		cmocka_unit_test(only_enforced_limits_are_listed),
		cmocka_unit_test(denials_are_merged_and_bounded),
		cmocka_unit_test(errors_gather_context_and_remedy),
		cmocka_unit_test(a_long_error_is_cut),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
