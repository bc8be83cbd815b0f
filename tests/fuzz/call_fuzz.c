/* call_fuzz.c - whatever reads as a call stays in the workspace, and is written as it was read. */
#include <string.h>

#include "api/batch_json.h"
#include "api/call_json.h"
#include "api/exec_json.h"
#include "api/fusion_json.h"
#include "fuzz.h"
#include "mcp/rpc.h"
#include "mcp/schema.h"

static void check_paths(const struct file_entries *files)
{
	AUTO_ARENA struct arena arena = { 0 };

	for (size_t i = 0; i < files->count; i++) {
		const char *path = arena_format(&arena, "/%s/", files->items[i].path);
		if (strstr(path, "/../") || strstr(path, "/./") || strstr(path, "//"))
			abort();
	}
}

static void check_round_trip(struct arena *arena, const struct call *call)
{
	AUTO_BUFFER struct buffer first = { 0 }, second = { 0 };
	struct call again = { 0 };
	struct error err;

	check_paths(&call->transfer.in);
	if (call_write(&first, call, &err) < 0)
		abort();
	/* Two spellings of one path have become a repeated key. */
	json_auto_t *document = document_parse(first.data, first.size, &err);
	if (!document && strstr(err.text, "duplicate"))
		return;
	if (!document || call_read(arena, document, &again, &err) < 0 ||
	    call_write(&second, &again, &err) < 0 || strcmp(first.data, second.data) != 0)
		abort();
}

static void fit_arguments(const json_t *params)
{
	AUTO_BUFFER struct buffer ignored = { 0 };
	const char *tool = json_string_value(json_object_get(params, "name"));

	if (tool)
		json_decref(schema_fit(tool, json_object_get(params, "arguments"), &ignored));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct call run = { 0 }, exec = { 0 }, run_code = { 0 };
	struct rpc_message message;
	struct error err;

	rpc_parse((const char *)data, size, &message, &err);
	json_auto_t *document = message.document;
	if (document && call_read(&arena, document, &run, &err) == 0)
		check_round_trip(&arena, &run);
	if (document && exec_read(&arena, document, "local", &exec, &err) == 0)
		check_round_trip(&arena, &exec);
	if (document &&
	    fusion_read(&arena, document, &(struct fusion_call){ .call = &run_code }, &err) == 0)
		check_paths(&run_code.transfer.in);
	if (document)
		batch_read_case(&arena, document, &(struct batch_cases){ 0 }, &err);
	fit_arguments(document);
	return 0;
}
