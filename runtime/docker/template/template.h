/* template.h - Go's text/template, as far as --format needs it, over JSON documents.
 *
 * It has fields, variables, pipelines, if, else, range and with, and the functions that Docker's
 * manual lists. It has no define, template or block. */
#pragma once

#include "base/error.h"
#include "docker/document.h"

enum { TEMPLATE_MAX_DEPTH = 64, TEMPLATE_MAX_WORK = 64 << 20 /* steps and bytes together */ };

/* Where a row keeps the object that `.Label "name"` reads. `json` leaves it out. */
#define TEMPLATE_LABELS " labels"

struct template_node;

/* Returns NULL on a mistake. */
const struct template_node *template_parse(struct arena *arena, const char *text,
                                           struct error *err);

/* Appends to `out`. For a table's `heading` each function just passes its first argument on. */
int template_run(const struct template_node *template, const json_t *data, bool heading,
                 struct buffer *out, struct error *err);
