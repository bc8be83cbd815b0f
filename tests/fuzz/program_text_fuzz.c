/* program_text_fuzz.c - one input as a script, as what is typed to one, and as what one prints. */
#include <string.h>

#include "base/detach_keys.h"
#include "base/json_stream.h"
#include "base/script.h"
#include "fuzz.h"
#include "sandbox/prestart/leading_imports.h"

static void read_as_script(struct arena *arena, const char *text, size_t size)
{
	AUTO_BUFFER struct buffer clean = { 0 };
	struct strings modules = leading_imports(arena, IMPORTS_PYTHON, text, size);
	const struct strings libraries = leading_imports(arena, IMPORTS_RUBY, text, size);
	struct error err;

	strings_extend(arena, &modules, &libraries);
	for (size_t i = 0; i < modules.count; i++)
		if (strpbrk(modules.items[i], " \t\r\n,;()'\"\\#"))
			abort();
	script_check(text, size, &err);
	script_clean(text, size, &clean);
	if (clean.size > size)
		abort();
}

/* The first line names the keys. Every byte passes, unless those are typed. */
static void read_as_typing(char *text)
{
	char data[DETACH_KEYS_MAX + 1];
	struct detach_keys keys;
	struct error err;
	size_t passed = 0;

	if (detach_keys_parse(strsep(&text, "\n"), &keys, &err) < 0 || !text)
		return;
	for (const char *at = text; *at; at++) {
		data[0] = *at;
		passed += detach_keys_filter(&keys, data, 1);
		if (detach_keys_are_typed(&keys))
			return;
	}
	if (passed + detach_keys_filter(&keys, data, 0) != strlen(text))
		abort();
}

static void read_as_output(const char *text, size_t size)
{
	AUTO_JSON_STREAM struct json_stream stream = { 0 };
	AUTO_BUFFER struct buffer whole = { 0 }, pieces = { 0 };
	const char *piece;

	emit_bytes(&whole, NULL, text, size);
	json_stream_add_text(&stream, NULL, text, size, "");
	for (size_t got; (got = json_stream_next(&stream, &piece));)
		buffer_add(&pieces, piece, got);
	if (!buffer_equals(&whole, &pieces))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = { 0 };

	read_as_script(&arena, (const char *)data, size);
	read_as_typing(arena_copy(&arena, data, size));
	read_as_output((const char *)data, size);
	return 0;
}
