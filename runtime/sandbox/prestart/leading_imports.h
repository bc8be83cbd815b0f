/* leading_imports.h - the modules that a Python script imports before it does anything else. */
#pragma once

#include "base/arena.h"

/* In order, with their dots. It stops at the first statement that it is not sure of. */
struct strings leading_imports(struct arena *arena, const char *code, size_t size);
