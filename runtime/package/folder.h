/* folder.h - a host directory of package files, shown to an installer as a page of links. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* The files are opened ahead, so that the relay needs no access to the directory. */
struct folder {
	struct folder_file {
		const char *name;
		int fd;
	} * items;
	size_t count;
};

/* Opens the regular files in `dir` whose names end in one of `suffixes`. A directory that does not
 * exist is empty. */
int folder_open(struct arena *arena, const char *dir, const struct strings *suffixes,
                struct folder *out, struct error *err);

/* Answers a request for `name`, which is percent-encoded, or empty for the page. */
int folder_answer(const struct folder *folder, const char *name, bool head_only, int client,
                  struct error *err);
