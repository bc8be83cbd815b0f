/* schema.h - the tools as tools.json describes them. */
#pragma once

#include "api/document.h"
#include "mcp/server.h"

/* The list of tools/list, with the languages that are installed. */
json_t *schema_list_tools(const struct mcp_server *server);

/* Returns the arguments as that tool's schema has them, or NULL if they are no object. Clients send
 * numbers, booleans, arrays and the whole object as text, fill optional arguments with empty
 * values, and add their own, whose names go to `ignored`. What still does not fit is left for the
 * tool to refuse. */
json_t *schema_fit(const char *name, json_t *arguments, struct buffer *ignored);
