/* template.h - forking a command's interpreter from a template; see contract/template.h. */
#pragma once

#include "sandbox/plan.h"
#include "sandbox/sandbox.h"
#include "sandbox/streams.h"

/* Finds the plan's template for `sandbox`, or makes it, and returns its descriptor. Returns -1 if
 * there is none, whatever the reason: the command can always start cold. Of `streams` it uses only
 * the cancellation. */
int template_open(const struct settings *settings, const struct plan *plan,
                  const struct sandbox *sandbox, const struct streams *streams);

/* Frees the templates of a family that will have no more runs. */
void template_drop_family(const struct settings *settings, const char *family);
