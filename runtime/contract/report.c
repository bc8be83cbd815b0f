/* report.c - messages and JSON for the user of a command. */
#include "contract/report.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/json.h"
#include "contract/result.h"

void report_line(const char *fmt, ...)
{
	char text[2048];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	for (size_t i = 0, size = strlen(text), step; i < size; i += step) {
		const unsigned char *at = (const unsigned char *)text + i;
		bool whole;
		step = utf8_measure(at, size - i, &whole);
		if (!whole || (*at < ' ' && *at != '\n' && *at != '\t') || *at == 0x7f ||
		    (*at == 0xc2 && at[1] < 0xa0))
			memset(text + i, '?', step);
	}
	fprintf(stderr, "tuckbox: %s\n", text);
}

int report_failure(const struct error *err, bool json)
{
	AUTO_BUFFER struct buffer object = { 0 };
	struct error unwritten;

	if (json)
		result_emit_error(&object, err);
	if (!json || report_json(&object, &unwritten) < 0)
		report_line("%s", err->text);
	return error_exit_code(err);
}

int report_json(struct buffer *json, struct error *err)
{
	buffer_add_text(json, "\n");
	if (fflush(stdout) != 0 || file_write_fd(STDOUT_FILENO, json->data, json->size) < 0)
		return error_errno(err, "write to stdout");
	return 0;
}

void report_notices(const struct result *result)
{
	for (uint32_t i = 0; i < result->notices.count; i++)
		report_line("%s",
		            notice_message(&result->notices.items[i], &result->limits, TERMS_OPTION)
		                    .text);
}
