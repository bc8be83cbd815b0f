/* foreground.h - a request whose streams, signals and terminal are this process's own. */
#pragma once

#include "engine/run.h"

struct foreground {
	const struct settings *settings;
	struct request *request;
	bool json; /* collect the output, and print one object */
	int (*execute)(void *context, const struct run *run, struct result *out, struct error *err);
	void *context;
	/* Adds to that object, or without `json` prints before the verdict. May be NULL. */
	void (*report)(void *context, struct json_stream *json);
};

/* Executes the request, and tells the user what became of it. */
int foreground_run(const struct foreground *foreground, struct result *out, struct error *err);

/* Closes the object, and writes it to stdout. */
int foreground_print_object(struct json_stream *json, struct error *err);

/* For --help: the request's options but for those in `omitted`, which ends with NULL or is NULL;
 * then `extra`, which may be NULL; then the limits. */
void foreground_print_options(const char *const *omitted, const struct option_row *extra,
                              bool with_defaults);
