/* docker_template_fuzz.c - any --format either prints or fails, and leaves its data unchanged. */
#include "docker/cli/format.h"
#include "fuzz.h"

static const char rows_text[] =
	"[{\"Id\": \"0123abcd\", \"Args\": [\"-c\", \"caf\xc3\xa9\"], \"Ports\": null,"
	" \"State\": {\"Running\": true, \"Pid\": 7}, \"Labels\": {\"a.b\": \"1\", \"c\": \"\"},"
	" \"" TEMPLATE_LABELS "\": {\"c\": \"d\"}}]";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer out = { 0 };
	json_auto_t *rows = json_loads(rows_text, 0, NULL);
	json_auto_t *before = json_deep_copy(rows);
	struct format format;
	struct error err;

	if (format_parse(&arena, arena_copy(&arena, data, size), "{{.Id}}", &format, &err) == 0)
		format_rows(&format, json_array_get(rows, 0), rows, &out, &err);
	if (!json_equal(rows, before))
		abort();
	return 0;
}
