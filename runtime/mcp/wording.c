/* wording.c - output, verdicts and messages as text for a model. */
#include "mcp/wording.h"

#include <string.h>

#include "base/json.h"

enum { HEAD_BYTES = 40 << 10, TAIL_BYTES = 10 << 10 };

void wording_end_line(struct buffer *text)
{
	buffer_add_text(text, text->size && text->data[text->size - 1] != '\n' ? "\n" : "");
}

int wording_collect(void *context, int stream, const char *data, size_t size)
{
	(void)stream;
	buffer_add(context, data, size);
	return 0;
}

/* The end is kept with the start, since that is where an error stands. */
void wording_add_output(struct buffer *text, const char *data, size_t size)
{
	if (size <= HEAD_BYTES + TAIL_BYTES) {
		buffer_add(text, data, size);
		return;
	}
	size_t head = utf8_whole_size(data, HEAD_BYTES);
	size_t tail = utf8_whole_size(data, size - TAIL_BYTES);
	buffer_add(text, data, head);
	buffer_format(text, "\n[%zu bytes are left out; write long output to a file]\n",
	              tail - head);
	buffer_add(text, data + tail, size - tail);
}

void wording_add_verdict(struct buffer *text, const struct result *result)
{
	int limit = result_limit(result);

	if (result->status == STATUS_OK)
		return;
	wording_end_line(text);
	for (uint32_t i = 0; i < result->denial_count; i++)
		buffer_format(text, "[%s was denied by the sandbox]\n", result->denials[i].name);
	if (limit >= 0)
		buffer_format(text, "[%s: the run was ended at its limit of %s]\n",
		              status_name(result->status),
		              limit_format(limit, result->limits.value[limit]).text);
	else if (result->status == STATUS_COMPILE_ERROR)
		buffer_add_text(text, "[compile_error: the program was not run]\n");
	else if (result->signal)
		buffer_format(text, "[ended by signal %d]\n", result->signal);
	buffer_format(text, "[exit code %d]", result->exit_code);
}

void wording_add_notices(struct buffer *text, const struct notices *notices,
                         const struct limits *limits)
{
	for (uint32_t i = 0; i < notices->count; i++) {
		wording_end_line(text);
		buffer_add_text(text, "[");
		wording_add_message(text,
		                    notice_message(&notices->items[i], limits, TERMS_MCP).text);
		buffer_add_text(text, "]");
	}
}

/* A message is its cause, and then remedies, each after "; ". */
bool wording_add_message(struct buffer *text, const char *message)
{
	bool cut = false;

	for (const char *at = message, *end; *at; at = end) {
		end = strstr(at + 1, "; ") ?: at + strlen(at);
		size_t size = (size_t)(end - at);

		if (at > message && (memmem(at, size, " --", 3) || memmem(at, size, "tuckbox ", 8)))
			cut = true;
		else
			buffer_add(text, at, size);
	}
	buffer_add_text(text, cut ? "; only the user can change that, on the host" : "");
	return cut;
}
