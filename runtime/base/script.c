/* script.c - source code as editors on other systems save it. */
#include "base/script.h"

#include <string.h>

#define UTF8_BOM "\xef\xbb\xbf"

static bool starts_with(const char *text, size_t size, const char *prefix)
{
	return size >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

int script_check(const char *text, size_t size, struct error *err)
{
	if (starts_with(text, size, "\xff\xfe") || starts_with(text, size, "\xfe\xff"))
		return error_set(err, ERROR_INVALID, "the code is UTF-16; save it as UTF-8");
	return 0;
}

static bool has_bare_lf(const char *text, const char *end)
{
	for (const char *lf = text; (lf = memchr(lf, '\n', (size_t)(end - lf))); lf++)
		if (lf == text || lf[-1] != '\r')
			return true;
	return false;
}

void script_clean(const char *text, size_t size, struct buffer *out)
{
	const char *end = text + size;

	if (starts_with(text, size, UTF8_BOM))
		text += strlen(UTF8_BOM);
	if (!has_bare_lf(text, end)) {
		/* A shell's $(cat FILE) takes the last LF away and leaves its CR. */
		end -= end > text && end[-1] == '\r';
		for (const char *cr; (cr = memmem(text, (size_t)(end - text), "\r\n", 2));
		     text = cr + 1)
			buffer_add(out, text, (size_t)(cr - text));
	}
	buffer_add(out, text, (size_t)(end - text));
}
