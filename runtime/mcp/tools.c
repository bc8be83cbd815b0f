/* tools.c - what the tools share. */
#include "mcp/tools.h"

#include <poll.h>
#include <string.h>

#include "base/json.h"
#include "mcp/blocks.h"

void tools_call(tool_function *tool, struct tool_use use, struct buffer *out)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct error err;

	use.arena = &arena;
	use.blocks = out;
	emit_open(out, "result", '{');
	emit_open(out, "content", '[');
	if (tool(&use, &err) < 0) {
		blocks_add_text(out, err.text, strlen(err.text));
		use.failed = true;
	}
	emit_close(out, ']');
	emit_bool(out, "isError", use.failed);
	emit_close(out, '}');
}

/* Python's image has the shell and its tools too, and is what most commands want. */
static const char *usual_image(struct tool_use *use)
{
	static const char *const names[] = { "python", "bash", "node", "ruby", "go",
		                             "cpp",    "c",    "rust", "java" };
	struct image image;
	struct error ignored;

	if (*use->server->image)
		return use->server->image;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (catalog_describe(use->arena, &use->server->settings->paths, names[i], &image,
		                     &ignored) == 0)
			return names[i];
	return names[0];
}

int tools_prepare(struct tool_use *use, struct call *call, struct run *out, struct error *err)
{
	struct mcp_server *server = use->server;
	struct request *request = &call->request;

	if (!request->code && !request->image)
		request->image = arena_text(use->arena, usual_image(use));
	request->session = server->session;
	request->lifecycle = "idle";
	request->net = server->grant.net;
	request->merge_output = true;
	call->transfer.arena = use->arena;
	if (admit_call(use->arena, server->settings, &server->grant, call, err) < 0)
		return -1;
	*out = admit_run(server->settings, call, "mcp");
	out->streams.cancel_fd = use->cancel_fd;
	out->streams.cancel_events = POLLIN;
	server->used = true;
	return 0;
}
