/* verbs.h - the subcommands of `tuckbox session`. */
#pragma once

#include "settings/settings.h"
#include "snapshot/head.h"

struct invocation {
	const struct settings *settings;
	const char *const *words; /* after the verb; NULL follows the last */
	bool json, recursive;
};

typedef int session_verb(const struct invocation *invocation, struct error *err);

/* Those that only read, and wait for no turn. */
session_verb verb_ls, verb_log, verb_diff, verb_export, verb_doctor;

/* Those that close a live sandbox and take the lease. */
session_verb verb_restore, verb_fork, verb_import, verb_close, verb_rm;

/* Those that work on its sandbox. */
session_verb verb_ports, verb_put, verb_get, verb_files, verb_delete;

/* Writes a path that a program chose to stdout, with no control in it. */
void verb_print_path(const char *path);

/* Tells the user which session was acted on, and its newest revision unless that is NULL. */
int verb_report(const struct invocation *invocation, const char *name,
                const struct revision *revision, struct error *err);
