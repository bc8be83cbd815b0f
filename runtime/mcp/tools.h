/* tools.h - what tools/call does. tools.json is what tools/list tells of it. */
#pragma once

#include "api/document.h"
#include "mcp/server.h"

struct tool_use {
	struct mcp_server *server;
	struct arena *arena;
	json_t *arguments;      /* only those of the tool's schema, in its types */
	int cancel_fd;          /* readable once the call is cancelled */
	struct buffer *blocks;  /* an open JSON array of content */
	struct notices notices; /* those that no program's result has carried */
	bool failed;            /* the program did, although the tool worked */
};

typedef int tool_function(struct tool_use *use, struct error *err);

/* Adds the fields of the result of tools/call to an open object. A failure is part of it, so that
 * the model reads the cause. */
void tools_call(tool_function *tool, const char *name, struct tool_use use, struct buffer *out);

/* Streams with no output yet, which the client can cancel. */
struct streams tools_streams(const struct tool_use *use);

/* server_prepare, for this use. */
int tools_prepare(struct tool_use *use, struct call *call, struct run *out, struct error *err);

/* programs.c. Reads the arguments of run_command into a call that runs it. */
int tools_read_command(struct tool_use *use, struct call *out, struct error *err);

member_reader tools_read_offset; /* uint64_t */

tool_function tool_run_code, tool_run_command;                  /* programs.c */
tool_function tool_read_file, tool_write_file, tool_list_files; /* files.c */
tool_function tool_start_process, tool_read_process, tool_write_process, tool_stop_process,
	tool_list_processes; /* processes.c */
