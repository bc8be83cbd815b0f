/* changes_fuzz.c - a diff of an input's halves hides no line, and no control character is shown. */
#include <string.h>

#include "here/baseline.h"
#include "here/escape.h"
#include "here/line_diff.h"
#include "ini.h"

static void add_unchanged(const struct lines *lines, struct buffer *out)
{
	for (size_t i = 0; i < lines->count; i++)
		if (!lines->items[i].changed)
			buffer_add(out, lines->items[i].text, lines->items[i].size);
}

static void check_diff(struct arena *arena, const char *text, size_t size)
{
	AUTO_BUFFER struct buffer of_old = { 0 }, of_new = { 0 };
	struct lines old = lines_split(arena, text, size / 2);
	struct lines new = lines_split(arena, text + size / 2, size - size / 2);

	lines_compare(&old, &new);
	add_unchanged(&old, &of_old);
	add_unchanged(&new, &of_new);
	if (!buffer_equals(&of_old, &of_new))
		abort();
}

static void check_escapes(struct arena *arena, const char *text, size_t size)
{
	AUTO_BUFFER struct buffer shown = { 0 };

	escape_name(&shown, arena_copy(arena, text, size));
	escape_content(&shown, text, size);
	for (size_t i = 0; i < shown.size; i++)
		if (((unsigned char)shown.data[i] < ' ' && shown.data[i] != '\t') ||
		    shown.data[i] == 0x7f)
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BASELINE struct baseline baseline = { 0 };
	const struct stat file = { .st_mode = S_IFREG };
	struct error err;

	check_diff(&arena, (const char *)data, size);
	check_escapes(&arena, (const char *)data, size);
	if (baseline_load(&baseline, file_of(data, size), &err) == 0) {
		baseline_find_copy(&baseline, "a", &file, &file);
		baseline_note_change(&baseline, "a", &file, "");
	}
	return 0;
}
