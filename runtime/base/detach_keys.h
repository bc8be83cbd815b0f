/* detach_keys.h - the keys with which a user leaves a terminal's command running. */
#pragma once

#include "base/error.h"

enum { DETACH_KEYS_MAX = 16 };

struct detach_keys {
	char keys[DETACH_KEYS_MAX];
	size_t count, matched;
};

/* Docker's notation: keys between commas, each one character or such as ctrl-a. "" is Ctrl-P,
 * Ctrl-Q. */
int detach_keys_parse(const char *text, struct detach_keys *out, struct error *err);

/* Takes the bytes of one read, and leaves in `data` those that go to the command. Returns how
 * many; `data` needs room for DETACH_KEYS_MAX more. The keys count only where a read gives nothing
 * else, so pasted bytes pass. Size 0, the end of input, releases the keys that were held back. */
size_t detach_keys_filter(struct detach_keys *keys, char *data, size_t size);

static inline int detach_keys_are_typed(const struct detach_keys *keys)
{
	return keys && keys->matched == keys->count;
}
