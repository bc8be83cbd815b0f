/* private.h - a server for the one program that started it, such as the Python package.
 *
 * That program is the owner, so the settings that hold strangers back do not apply to it. It keeps
 * the server's stdin open for as long as it lives. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

struct private_names {
	const char *address;
	const char *session_prefix; /* of the sessions that end with the server */
};

struct private_names private_choose_names(struct arena *arena);

/* At the end of stdin, sends this process SIGTERM and SIGINT, which the caller has blocked. */
int private_watch_owner(struct error *err);
void private_remove_sessions(const char *prefix);
