/* detach_keys.c - reading Docker's notation for keys, and finding them in what is typed. */
#include "base/detach_keys.h"

#include <stdbool.h>
#include <string.h>

/* Returns the byte, or -1. */
static int parse_key(const char *text, size_t size)
{
	if (size == 1)
		return (unsigned char)*text;
	if (size == 3 && strncmp(text, "DEL", size) == 0)
		return 0x7f;
	if (size == 6 && strncmp(text, "ctrl-", 5) == 0 &&
	    ((text[5] >= 'a' && text[5] <= 'z') || strchr("@[\\]^_", text[5])))
		return text[5] & 0x1f;
	return -1;
}

int detach_keys_parse(const char *text, struct detach_keys *out, struct error *err)
{
	*out = (struct detach_keys){ 0 };
	for (const char *at = *text ? text : "ctrl-p,ctrl-q";; at++) {
		size_t size = strcspn(at, ",");
		int key = parse_key(at, size);

		if (key < 0 || out->count == DETACH_KEYS_MAX)
			return error_set(
				err, ERROR_INVALID,
				"Invalid detach keys (%.100s) provided: write up to %d keys "
				"between commas, such as ctrl-a,x",
				text, DETACH_KEYS_MAX);
		out->keys[out->count++] = (char)key;
		at += size;
		if (!*at)
			return 0;
	}
}

static bool continues(const struct detach_keys *keys, const char *data, size_t size)
{
	return size && size <= keys->count - keys->matched &&
	       memcmp(data, keys->keys + keys->matched, size) == 0;
}

size_t detach_keys_filter(struct detach_keys *keys, char *data, size_t size)
{
	size_t released = continues(keys, data, size) ? 0 : keys->matched;

	keys->matched -= released;
	if (continues(keys, data, size)) {
		keys->matched += size;
		size = 0;
	}
	memmove(data + released, data, size);
	memcpy(data, keys->keys, released);
	return released + size;
}
