/* compile.h - system call rules to a seccomp filter. Only its callers link libseccomp. */
#pragma once

#include "contract/filter.h"
#include "contract/spec.h"

/* A mistake in a rule is reported with the rule's origin. */
int compile_filter(const struct rules *rules, struct filter *out, struct error *err);

/* Adds the text of every mistake, where compile_filter stops at the first. */
void compile_find_mistakes(struct arena *arena, const struct rules *rules, struct strings *out);
