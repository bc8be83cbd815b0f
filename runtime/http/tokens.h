/* tokens.h - the bearer tokens that the server accepts. */
#pragma once

#include "base/sha256.h"
#include "settings/serve_settings.h"

struct token {
	struct sha256_hex digest;
	const char *tenant; /* or NULL */
};

struct tokens {
	struct token *items;
	size_t count;
};

/* A section whose secret is missing is an error, since the server would be open without it. */
int tokens_load(struct arena *arena, const struct serve_settings *settings, struct tokens *out,
                struct error *err);

/* By the value of an Authorization header. NULL if it is none of them. */
const struct token *tokens_find(const struct tokens *tokens, const char *authorization);
