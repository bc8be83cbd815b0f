/* answer_fuzz.c - no provider's answer passes the output limit or gives a wild verdict. */
#include "fuzz.h"
#include "route/answer.h"

enum { OUTPUT_LIMIT = 64 };

static int count(void *context, int stream, const char *data, size_t size, struct error *err)
{
	size_t *total = context;

	*total += size;
	if (*total > OUTPUT_LIMIT)
		abort();
	return 0;
}

static void read_answer(const char *data, size_t size, bool as_events)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_JSON_STREAM struct json_stream json = { 0 };
	struct transfer transfer = { .arena = &arena };
	size_t total = 0;
	struct answer answer = { count, &total, OUTPUT_LIMIT, .transfer = &transfer };
	struct error err;

	strings_add(&arena, &transfer.wanted, ".");
	if (!as_events && answer_collect(&answer, data, size, &err) == 0)
		answer_finish_exec(&answer, &err);
	if (as_events && answer_take_events(&answer, data, size / 2, &err) == 0)
		answer_take_events(&answer, data + size / 2, size - size / 2, &err);
	buffer_free(&answer.pending);
	result_emit(&json, &answer.result, NULL, TERMS_JSON);
	if (answer.result.exit_code < 0 || answer.result.exit_code > 255)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_answer((const char *)data, size, true);
	read_answer((const char *)data, size, false);
	return 0;
}
