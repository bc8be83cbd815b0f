/* verbs.h - the subcommands of `tuckbox session`. */
#pragma once

#include "sandbox/request.h"
#include "settings/settings.h"
#include "snapshot/head.h"

struct invocation {
	struct request request; /* first, so that request_options fit */
	const struct settings *settings;
	const char *const *words; /* after the verb; NULL follows the last */
	const char *limits[LIMIT_COUNT], *offset;
	bool json, recursive, reset, follow, eof;
};

/* Returns the exit code, or -1. */
typedef int session_verb(const struct invocation *invocation, struct error *err);

/* Those that only read, and wait for no turn. */
session_verb verb_ls, verb_log, verb_diff, verb_export, verb_doctor;

/* Those that close a live sandbox and take the lease. */
session_verb verb_restore, verb_fork, verb_import, verb_close, verb_rm;

/* Those that work on its sandbox. */
session_verb verb_ports, verb_put, verb_get, verb_files, verb_delete;

/* Those for a live session. open_options is empty until open_options_fill. */
session_verb verb_open, verb_ps, verb_logs, verb_wait, verb_kill, verb_send;
extern const struct option_row logs_options[], wait_options[], send_options[];
extern struct option_row open_options[];
void open_options_fill(void);

/* Writes a path that a program chose to stdout, with no control in it. */
void verb_print_path(const char *path);

/* Tells the user which session was acted on, and its newest revision unless that is NULL. */
int verb_report(const struct invocation *invocation, const char *name,
                const struct revision *revision, struct error *err);
