/* libgen.h - as in glibc, a file that includes this gets POSIX's basename in place of GNU's. */
#pragma once

#undef basename
#include_next <libgen.h>
