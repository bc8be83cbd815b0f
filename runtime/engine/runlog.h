/* runlog.h - the log of runs that `tuckbox debug` reads. tuckbox-routing(7) has its format. */
#pragma once

#include "contract/result.h"
#include "sandbox/request.h"
#include "settings/settings.h"

enum { RUNLOG_VERSION = 1 };

/* In the state directory. The older holds the lines before those of the newer. */
#define RUNLOG_NEWER "runs.jsonl"
#define RUNLOG_OLDER "runs.1.jsonl"

struct runlog_entry {
	const char *front;    /* "cli", "http", "mcp" or "docker" */
	const char *provider; /* NULL is "local" */
	const struct request *request;
	const struct result *result; /* NULL if tuckbox failed */
	const struct error *error;   /* read only then */
};

/* One append, with no fsync. A log that cannot be written never fails a run. */
void runlog_add(const struct settings *settings, const struct runlog_entry *entry);
