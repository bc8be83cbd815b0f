/* output.c - how the commands print errors, lines and rows. */
#include <stdarg.h>
#include <stdio.h>

#include "docker/cli/cli.h"

int cli_complain(const char *fmt, ...)
{
	va_list args;

	fflush(stdout);
	va_start(args, fmt);
	vfprintf(stderr, fmt, args);
	va_end(args);
	fputc('\n', stderr);
	return 1;
}

int cli_fail(const struct error *err)
{
	return cli_complain(DAEMON_ERROR "%s", err->text);
}

void cli_print_lines(FILE *out, const json_t *lines)
{
	for (size_t i = 0; i < json_array_size(lines); i++)
		fprintf(out, "%s\n", json_string_value(json_array_get(lines, i)));
}

int cli_print_rows(const struct cli *cli, const char *standard, const json_t *headings,
                   const json_t *rows)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	struct format format;
	struct error err;

	if (format_parse(&arena, document_text(cli->flags, "Format"), standard, &format, &err) < 0)
		return cli_complain("failed to parse template: %s", err.text);
	if (format_rows(&format, headings, rows, &text, &err) < 0)
		return cli_complain("failed to execute template: %s", err.text);
	fputs(text.size ? text.data : "", stdout);
	return 0;
}

json_t *cli_shown_labels(struct arena *arena, const json_t *labels)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct strings keys = document_keys(arena, labels);

	for (size_t i = 0; i < keys.count; i++)
		buffer_format(&text, "%s%s=%s", i ? "," : "", keys.items[i],
		              json_string_value(json_object_get(labels, keys.items[i])));
	return json_string(text.size ? text.data : "");
}
