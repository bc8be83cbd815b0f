/* eval_reply_fuzz.c - an interpreter's reply stays within the output limit, and gives valid JSON
 * that is the same however the reads are split. */
#include <jansson.h>
#include <sys/param.h>

#include "engine/live/eval_reply.h"
#include "fuzz.h"

enum { LIMIT_BYTES = 1000 };

static size_t bytes_kept(const struct evaluation *evaluation)
{
	size_t sum = 0;

	for (size_t i = 0; i < evaluation->results.count; i++)
		for (size_t j = 0; j < evaluation->results.items[i].count; j++)
			sum += evaluation->results.items[i].items[j].size;
	return sum;
}

static json_t *read_in_pieces(const char *data, size_t size, size_t piece)
{
	AUTO_EVALUATION struct evaluation evaluation = { 0 };
	AUTO_JSON_STREAM struct json_stream json = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	struct output_limit limit = { .left_bytes = LIMIT_BYTES };
	struct eval_reply reply = { .out = &evaluation, .limit = &limit, .token = "turn" };

	for (size_t at = 0; at < size; at += piece)
		eval_reply_take(&reply, data + at, MIN(piece, size - at));
	buffer_free(&reply.body);
	if (bytes_kept(&evaluation) > LIMIT_BYTES || (reply.done && !reply.begun))
		abort();

	emit_open(&json.text, NULL, '{');
	emit_integer(&json.text, "exitCode", reply.exit_code);
	evaluation_emit(&json, &evaluation);
	emit_close(&json.text, '}');
	for (size_t length; (length = json_stream_next(&json, &data));)
		buffer_add(&text, data, length);
	return json_loadb(text.data, text.size, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	json_auto_t *at_once = read_in_pieces((const char *)data, size, size);
	json_auto_t *bytewise = read_in_pieces((const char *)data, size, 1);

	if (!json_equal(at_once, bytewise))
		abort();
	return 0;
}
