/* flags.h - Docker's command lines, in every spelling that it takes, to a JSON document. */
#pragma once

#include "base/error.h"
#include "docker/document.h"
#include "docker/flag.h"

enum { FLAG_TABLES = 3 };

/* `tables` may end early with NULL. Sets "Help" for --help, and for -h unless a table has that.
 * Unless `anywhere`, the first word that is no flag ends the flags. */
int flags_scan(struct arena *arena, const struct flag *const tables[FLAG_TABLES], char *const *argv,
               bool anywhere, json_t *out, struct strings *words, struct error *err);
void flags_print(const struct flag *const tables[FLAG_TABLES]);

/* Sets, or adds to, the flag's field. */
int flag_store(struct arena *arena, const struct flag *flag, const char *text, json_t *out,
               struct error *err);

/* Appends the lines of an --env-file or a --label-file that say something. */
int flags_read_file(struct arena *arena, const char *path, struct strings *lines,
                    struct error *err);

/* A path that starts with a dot, from the working directory; any other as it is. */
const char *flags_host_path(struct arena *arena, const char *path);
