/* format.c - rows through a template, and tables with their columns lined up. */
#include "docker/cli/format.h"

#include <string.h>
#include <sys/param.h>

enum { COLUMN_LEAST = 10, COLUMN_GAP = 3, MAX_COLUMNS = 64 };

int format_parse_plain(struct arena *arena, const char *text, struct format *out, struct error *err)
{
	*out = (struct format){
		template_parse(arena, strcmp(text, "json") == 0 ? "{{json .}}" : text, err), false
	};
	return out->template ? 0 : -1;
}

int format_parse(struct arena *arena, const char *text, const char *standard, struct format *out,
                 struct error *err)
{
	if (!*text || strcmp(text, "table") == 0)
		text = standard;

	bool is_table = strncmp(text, "table", 5) == 0;
	text += is_table ? 5 : 0;
	text += strspn(text, " ");

	char *plain = arena_alloc(arena, strlen(text) + 1), *end = plain;
	for (; *text; text++) {
		if (text[0] == '\\' && (text[1] == 't' || text[1] == 'n'))
			*end++ = *++text == 't' ? '\t' : '\n';
		else
			*end++ = *text;
	}
	while (end > plain && end[-1] == ' ')
		*--end = '\0';
	if (format_parse_plain(arena, plain, out, err) < 0)
		return -1;
	out->is_table = is_table;
	return 0;
}

static size_t width_of(const char *text, size_t size)
{
	size_t width = 0;

	for (size_t i = 0; i < size; i++)
		width += (text[i] & 0xc0) != 0x80;
	return width;
}

const char *format_ellipsis(struct arena *arena, const char *text, size_t width)
{
	int size = 0;

	if (width_of(text, strlen(text)) <= width)
		return text;
	while (width_of(text, (size_t)size + 1) < width)
		size++;
	return arena_format(arena, "%.*s\xe2\x80\xa6", size, text);
}

/* Measures the cells that end in a tab, or with `out` pads them to the widths that were found. */
static void pass_over_cells(const char *text, size_t widths[MAX_COLUMNS], struct buffer *out)
{
	for (size_t column = 0, size; *text; text += size + (text[size] != '\0')) {
		size = strcspn(text, "\t\n");
		bool padded = text[size] == '\t' && column < MAX_COLUMNS;
		size_t width = width_of(text, size);

		if (padded)
			widths[column] = MAX(widths[column], MAX(width + COLUMN_GAP, COLUMN_LEAST));
		if (out)
			buffer_add(out, text, size + (!padded && text[size]));
		if (out && padded)
			buffer_format(out, "%*s", (int)(widths[column] - width), "");
		column = text[size] == '\t' ? column + 1 : 0;
	}
}

static int add_row(const struct format *format, const json_t *row, bool heading, struct buffer *out,
                   struct error *err)
{
	if (template_run(format->template, row, heading, out, err) < 0)
		return -1;
	buffer_add_text(out, "\n");
	return 0;
}

int format_rows(const struct format *format, const json_t *headings, const json_t *rows,
                struct buffer *out, struct error *err)
{
	AUTO_BUFFER struct buffer cells = { 0 };
	size_t widths[MAX_COLUMNS] = { 0 };

	if (format->is_table && add_row(format, headings, true, &cells, err) < 0)
		return -1;
	for (size_t i = 0; i < json_array_size(rows); i++)
		if (add_row(format, json_array_get(rows, i), false, format->is_table ? &cells : out,
		            err) < 0)
			return -1;
	if (format->is_table) {
		pass_over_cells(cells.data, widths, NULL);
		pass_over_cells(cells.data, widths, out);
	}
	return 0;
}
