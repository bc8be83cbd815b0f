/* leading_imports.h - the modules that a script imports before it does anything else. */
#pragma once

#include "catalog/language.h"

/* In order, with their dots or slashes. It stops at the first statement that it is not sure of. */
struct strings leading_imports(struct arena *arena, enum import_syntax syntax, const char *code,
                               size_t size);
