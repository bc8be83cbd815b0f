/* tools.c - what the tools share. */
#include "mcp/tools.h"

#include <poll.h>
#include <string.h>

#include "base/json.h"
#include "contract/report.h"
#include "mcp/blocks.h"
#include "mcp/schema.h"
#include "mcp/wording.h"

void tools_call(tool_function *tool, const char *name, struct tool_use use, struct buffer *out)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer ignored = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	json_auto_t *arguments = schema_fit(name, use.arguments, &ignored);
	struct error err;

	use.arena = &arena;
	use.blocks = out;
	use.arguments = arguments;
	emit_open(out, "content", '[');
	if ((arguments ? tool(&use, &err)
	               : error_set(&err, ERROR_INVALID, "the arguments must be an object")) < 0) {
		if (wording_add_message(&text, err.text))
			report_line("%s", err.text);
		use.failed = true;
	}
	wording_add_notices(&text, &use.notices, &(struct limits){ 0 });
	/* Most are a client's bookkeeping, but one that is misspelt may be why the call failed. */
	if (use.failed && ignored.size) {
		wording_end_line(&text);
		buffer_format(&text, "[%s has no such arguments, and ignored them: %.200s]", name,
		              ignored.data);
	}
	if (text.size)
		blocks_add_text(out, text.data, text.size);
	emit_close(out, ']');
	emit_bool(out, "isError", use.failed);
}

struct streams tools_streams(const struct tool_use *use)
{
	struct streams streams = STREAMS_NONE;

	streams.cancel_fd = use->cancel_fd;
	streams.cancel_events = POLLIN;
	return streams;
}

int tools_prepare(struct tool_use *use, struct call *call, struct run *out, struct error *err)
{
	*out = (struct run){ use->server->settings, .front = "mcp", .streams = tools_streams(use),
		             .notices = &use->notices };
	return server_prepare(use->arena, use->server, call, out, err);
}

int tools_read_offset(struct arena *arena, json_t *value, void *field, struct error *err)
{
	const double number = json_number_value(value);

	(void)arena;
	if (!json_is_number(value) || number < 0 || number > (double)(1ULL << 53))
		return error_set(err, ERROR_INVALID, "must be a count of bytes");
	*(uint64_t *)field = (uint64_t)number;
	return 0;
}
