/* methods.h - the methods of the Model Context Protocol that this server has. */
#pragma once

#include "mcp/call_queue.h"

/* Answers one line from the client, or queues it. */
void methods_dispatch(struct call_queue *queue, const char *line, size_t size);
