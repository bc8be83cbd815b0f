/* metadata.h - what is known of an image, and the text that stores it; see tuckbox-image(1). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

enum { METADATA_MAX_BYTES = 1 << 20 };

struct image {
	const char *name;
	const char *digest;   /* SHA-256 of the file, in hex */
	const char *path;     /* the squashfs file; its content never changes */
	const char *language; /* or NULL */
	const char *version;  /* of the language, or NULL */
	const char *recipe;   /* the name of the Debian recipe that built it, or NULL */
	const char *suite;    /* that recipe's Debian release, or NULL */
	const char *arch;     /* in Debian's spelling; NULL if nothing in the image tells */
	uint64_t size_bytes, created_s;
	/* From a recipe or a container image's configuration; each may be empty or NULL. */
	struct strings env, entrypoint, cmd;
	const char *workdir, *user, *stop_signal, *author, *comment;
	struct strings shell;     /* for the shell form of a command; empty for /bin/sh -c */
	struct strings labels;    /* KEY=VALUE */
	struct strings ports;     /* those that it exposes, such as 80/tcp */
	struct strings volumes;   /* paths */
	struct strings ancestors; /* the digests of the images that it was derived from */
};

/* `text` ends in a NUL and may come from anyone. The name and the path are not part of it. */
int metadata_parse(struct arena *arena, const char *text, struct image *out, struct error *err);
void metadata_format(const struct image *image, struct buffer *out);

/* Whether `text` can be a language, a version, a recipe or a suite. */
bool metadata_is_word(const char *text);
