/* tools.h - what tools/call does. tools.json is what tools/list tells of it. */
#pragma once

#include "api/admit.h"
#include "api/document.h"

/* The one session of a connection. Only one thread uses it at a time. */
struct mcp_server {
	const struct settings *settings;
	struct grant grant;
	const char *session;
	char image[256]; /* of the last run, whose sandbox may still be live */
	bool used;
};

struct tool_use {
	struct mcp_server *server;
	struct arena *arena;
	json_t *arguments;
	int cancel_fd;         /* readable once the call is cancelled */
	struct buffer *blocks; /* an open JSON array of content */
	bool failed;           /* the program did, although the tool worked */
};

typedef int tool_function(struct tool_use *use, struct error *err);

/* The result of tools/call. A failure is part of it, so that the model reads the cause. */
void tools_call(tool_function *tool, struct tool_use use, struct buffer *out);

/* Makes `call` one of the server's session, within the owner's grant. A command gets the image
 * of the last run unless it names one. */
int tools_prepare(struct tool_use *use, struct call *call, struct run *out, struct error *err);

tool_function tool_run_code, tool_run_command;                  /* programs.c */
tool_function tool_read_file, tool_write_file, tool_list_files; /* files.c */
