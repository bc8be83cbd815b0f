/* fields.h - all that can be asked of a new container or of an exec, by flag or by JSON. */
#pragma once

#include "base/error.h"
#include "docker/document.h"
#include "docker/flag.h"

extern const struct flag container_fields[], exec_fields[];

/* Returns a copy of `body` that has every field of the table and no other, spelt as there and of
 * the right type. Whatever else `body` asks for is refused by name, and NULL is returned. */
json_t *fields_check(const struct flag *fields, const json_t *body, struct error *err);

/* Fails with the one wording for all that tuckbox does not do. */
int fields_refuse(struct error *err, const char *fmt, ...) PRINTF_LIKE(2);

/* Whether `word` is among the space-separated `words`. */
bool words_have(const char *words, const char *word);
