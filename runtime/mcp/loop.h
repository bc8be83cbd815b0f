/* loop.h - reading the client's lines until it leaves. */
#pragma once

#include "mcp/tools.h"

/* At the end of stdin, the calls that have arrived are still answered. They are cancelled if stdout
 * has no reader, and by SIGTERM, SIGINT or SIGHUP. */
int mcp_loop_run(struct mcp_server *server, struct error *err);
