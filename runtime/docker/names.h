/* names.h - the ids and names of containers, execs and volumes. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#define HEX_DIGITS "0123456789abcdef"

enum { ID_SIZE = 64, SHORT_ID_SIZE = 12 };

/* ID_SIZE random hex digits. */
char *id_new(struct arena *arena);
bool id_is_whole(const char *text);

/* The name of a container that its user did not name. */
const char *id_default_name(struct arena *arena, const char *id);

/* Docker's rule for the names of containers and volumes. name_check words it for a container. */
#define NAME_RULE "[a-zA-Z0-9][a-zA-Z0-9_.-]"
bool name_is_valid(const char *name);
int name_check(const char *name, struct error *err);
