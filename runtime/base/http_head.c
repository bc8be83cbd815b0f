/* http_head.c - parsing the head of an HTTP/1 request or response. */
#include "base/http_head.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define BLANKS " \t"

static int malformed(const char *cause, struct error *err)
{
	return error_set(err, ERROR_INVALID, "this is not an HTTP/1 request: %s", cause);
}

static int parse_request_line(struct arena *arena, const char *line, struct http_head *head,
                              struct error *err)
{
	struct strings words = { 0 };

	strings_split(arena, &words, line, BLANKS);
	if (words.count != 3 || strncmp(words.items[2], "HTTP/1.", 7) != 0)
		return malformed("its first line is not METHOD TARGET VERSION", err);
	head->method = words.items[0];
	head->target = words.items[1];
	head->version = words.items[2];
	return 0;
}

static int parse_status_line(struct arena *arena, const char *line, struct http_head *head,
                             struct error *err)
{
	struct strings words = { 0 };

	strings_split(arena, &words, line, BLANKS);
	const char *code = words.count < 2 ? "" : words.items[1];
	if (strncmp(line, "HTTP/1.", 7) != 0 || *code < '1' || *code > '5' ||
	    strspn(code, "0123456789") != 3 || code[3])
		return error_set(err, ERROR_INVALID, "this is not an HTTP/1 response");
	head->version = words.items[0];
	head->status = (unsigned)strtoul(code, NULL, 10);
	return 0;
}

static int parse_field(struct arena *arena, char *line, struct http_head *head, struct error *err)
{
	char *value = line + strcspn(line, ":" BLANKS);

	if (value == line || *value != ':')
		return malformed("a header is not NAME: VALUE", err);
	*value++ = '\0';
	value += strspn(value, BLANKS);
	for (char *end = strchr(value, '\0'); end > value && strchr(BLANKS, end[-1]);)
		*--end = '\0';
	*LIST_ADD(arena, &head->fields) = (struct http_field){ line, value };
	return 0;
}

static int parse_line(struct arena *arena, const char *data, size_t length, struct http_head *head,
                      struct error *err)
{
	for (size_t i = 0; i < length; i++)
		if ((unsigned char)data[i] < ' ' && data[i] != '\t')
			return malformed("it holds a control character", err);

	char *line = arena_copy(arena, data, length);
	if (head->version)
		return parse_field(arena, line, head, err);
	return head->is_response ? parse_status_line(arena, line, head, err)
	                         : parse_request_line(arena, line, head, err);
}

int http_head_parse(struct arena *arena, const char *data, size_t size, size_t max_bytes,
                    struct http_head *head, struct error *err)
{
	size = MIN(size, max_bytes);
	while (head->scanned < size) {
		const char *line = data + head->size;
		const char *end = memchr(data + head->scanned, '\n', size - head->scanned);

		/* Checked before the line is complete, since a TLS client would wait for an answer.
		 */
		if (!head->version && (*line < 'A' || *line > 'Z') && *line != '\r' &&
		    *line != '\n')
			return malformed("it does not start with a method", err);
		head->scanned = end ? (size_t)(end + 1 - data) : size;
		if (!end)
			break;
		head->size = head->scanned;
		if (end > line && end[-1] == '\r')
			end--;
		if (end == line && head->version)
			return 1;
		if (end > line && parse_line(arena, line, (size_t)(end - line), head, err) < 0)
			return -1;
	}
	if (size == max_bytes)
		return error_set(err, ERROR_INVALID, "the head of a request may be at most %zu KiB",
		                 max_bytes >> 10);
	return 0;
}

const char *http_head_field(const struct http_head *head, const char *name)
{
	for (size_t i = 0; i < head->fields.count; i++)
		if (strcasecmp(head->fields.items[i].name, name) == 0)
			return head->fields.items[i].value;
	return NULL;
}
