/* format.h - printing rows as --format asks: by a template, as JSON, or as a table. */
#pragma once

#include "docker/template/template.h"

struct format {
	const struct template_node *template;
	bool is_table;
};

/* For lists: takes "json", "table TEMPLATE", and \t and \n. "" and "table" mean `standard`. */
int format_parse(struct arena *arena, const char *text, const char *standard, struct format *out,
                 struct error *err);

/* For one document, as in inspect: only "json" is special. */
int format_parse_plain(struct arena *arena, const char *text, struct format *out,
                       struct error *err);

/* Appends a line for each of `rows`, under `headings` if it is a table. */
int format_rows(const struct format *format, const json_t *headings, const json_t *rows,
                struct buffer *out, struct error *err);

/* At most `width` characters, the last of them an ellipsis if it had to be cut. */
const char *format_ellipsis(struct arena *arena, const char *text, size_t width);
