/* tool.h - running another program while the user watches, and learning why it failed. */
#pragma once

#include "base/spawn.h"

enum tool_output {
	TOOL_SHOWN,   /* each line goes to stderr */
	TOOL_FLEETING /* each line replaces the last on a terminal, and goes nowhere otherwise */
};

/* What a program has printed. Starts zeroed, but for `output`. */
struct transcript {
	enum tool_output output;
	char line[800], last_line[800];
	size_t line_size;
	char complaints[1600];
};

/* A sink for struct streams, whose context is a struct transcript. */
int transcript_add(void *context, int stream, const char *data, size_t size);

/* Call it at the end of the output. Returns the likely reason for a failure: the lines that begin
 * with "E: ", as apt's errors do, or else the last line, or "". */
const char *transcript_finish(struct transcript *transcript);

/* Sets the descriptors of `spawn`, but for stdin if it has one. The error is the transcript's
 * reason. `package` is the Debian package to install if the program is missing. */
int tool_run(struct spawn spawn, enum tool_output output, const char *package, struct error *err);
