/* words.h - the quotes, escapes and variables of a Dockerfile's instructions. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Adds the words of `text`, which white space outside quotes separates. They keep their quotes. */
void words_split(struct arena *arena, const char *text, struct strings *out);

/* Removes quotes and escapes, and replaces $NAME, ${NAME}, ${NAME:-WORD}, ${NAME:+WORD} and
 * ${NAME:?WORD}, the last three also without the colon. So too ${NAME#PATTERN}, ${NAME%PATTERN} and
 * ${NAME/PATTERN/WORD}, each also with a doubled sign. `variables` are NAME=VALUE, and the last of
 * a name counts. Returns NULL on failure. */
const char *words_expand(struct arena *arena, const char *text, const struct strings *variables,
                         struct error *err);

/* The same for the body of a here-document, in which quotes are ordinary characters. */
const char *words_expand_body(struct arena *arena, const char *text,
                              const struct strings *variables, struct error *err);

/* The value of `name` among `variables`, or NULL. */
const char *words_value(const struct strings *variables, const char *name);
