/* server.h - the one session of a connection. Only one thread uses it at a time. */
#pragma once

#include "api/admit.h"

/* A package's name means something else to another language, so each image has its own. */
struct image_packages {
	const char *image;
	struct strings names;
};

struct mcp_server {
	struct arena *arena; /* lasts as long as the connection */
	const struct settings *settings;
	struct grant grant;
	const char *session;
	const struct request *options; /* the owner's image, profile, packages and copies */
	const char *image;             /* of the last call */
	struct {
		struct image_packages *items;
		size_t count;
	} earlier;   /* what the images that it has left had */
	bool used;   /* the session may exist */
	bool opened; /* with the owner's options */
};

/* Makes `call` one of the server's session, within the owner's grant, and gets the session open
 * with the image, packages and memory that it needs. request.image is the image that the call's
 * language wants, or NULL for any. `run` comes with its streams. Returns 1 if a route sends the
 * call to another provider, where nothing stays live. */
int server_prepare(struct arena *arena, struct mcp_server *server, struct call *call,
                   struct run *run, struct error *err);

/* Adds the languages whose code can run. */
void server_list_languages(struct arena *arena, const struct mcp_server *server,
                           struct strings *names, struct strings *versions);
