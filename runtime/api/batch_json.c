/* batch_json.c - the JSON form of a batch's cases and of their outcomes. */
#include "api/batch_json.h"

#include "api/content.h"

static int read_input(struct arena *arena, json_t *value, void *field, struct error *err)
{
	struct batch_case *test = field;

	return content_read(arena, value, &test->input, &test->input_size, err);
}

static int read_expect(struct arena *arena, json_t *value, void *field, struct error *err)
{
	struct batch_case *test = field;

	return content_read(arena, value, &test->expect, &test->expect_size, err);
}

int batch_read_case(struct arena *arena, json_t *value, void *field, struct error *err)
{
	static const struct member members[] = {
		{ "stdin", read_input, NULL, 0 },
		{ "args", member_texts, NULL, offsetof(struct batch_case, args) },
		{ "expect", read_expect, NULL, 0 },
		{ 0 },
	};
	struct batch_cases *cases = field;

	return document_read(arena, value, members, LIST_ADD(arena, cases), err);
}

void batch_emit_outcome(struct json_stream *out, const struct batch_outcome *outcome,
                        bool with_output, enum notice_terms terms)
{
	emit_open(&out->text, NULL, '{');
	emit_integer(&out->text, "case", (int64_t)outcome->index);
	if (outcome->judged)
		emit_bool(&out->text, "passed", outcome->passed);
	if (with_output) {
		result_emit(out, &outcome->result, outcome->output, terms);
	} else {
		struct result result = outcome->result;

		result.compile.output_size = 0;
		result_emit(out, &result, (struct buffer[2]){ 0 }, terms);
		emit_bool(&out->text, "outputOmitted", true);
	}
	emit_close(&out->text, '}');
}
