/* listing.h - the list of changes, for people and as JSON.
 *
 * Paths start from the project's root; those of a git directory outside it are absolute. A
 * directory ends in a slash, and has a row only if it is summed up or has no change below it. */
#pragma once

#include <stdio.h>

#include "here/changes.h"

/* What a row shows, before it is escaped. `size` is how much of change->path to take. */
const char *listing_path(struct arena *arena, const struct project *project,
                         const struct change *change, size_t size);

/* At most `max_rows` rows, those that are held or in conflict first if not all fit. */
void listing_print_rows(const struct project *project, const struct changes *changes,
                        size_t max_rows, FILE *out);
void listing_emit(const struct project *project, const struct changes *changes,
                  struct buffer *json);

/* On stderr, for the end of a run: a few rows and the next command. Nothing if there is no change.
 */
void listing_print_summary(const struct project *project, struct changes *changes);
