/* methods.h - the methods of the Model Context Protocol that this server has. */
#pragma once

#include "mcp/call_queue.h"

/* Answers one line from the client, or puts it on the agenda. */
void methods_dispatch(struct call_queue *agenda, const char *line, size_t size);
