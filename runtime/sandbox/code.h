/* code.h - putting a run's code into its sandbox as a file, and taking it out again.
 *
 * The script lies in the first of these places that can have it:
 *  1. where the user's own file lies already, in a copy, a bind or the session;
 *  2. in the working directory, under a name that nothing there has;
 *  3. in SPEC_CODE_DIR, if the working directory is the host's, read-only or full.
 *
 * A file that was made for it has the mark of script_mark, by which copies and snapshots leave it
 * out. So it does no harm where nobody is left to call code_remove. */
#pragma once

#include "base/buffer.h"
#include "sandbox/plan.h"
#include "sandbox/sandbox.h"

#define AUTO_CODE __attribute__((cleanup(code_remove)))
#define CODE_NONE ((struct code){ .fd = -1, .dir_fd = -1, .cover_fd = -1 })

struct code {
	const char *path; /* inside */
	bool apart;       /* it is in SPEC_CODE_DIR */
	bool stays;       /* set before code_place, if code_leave is to follow */

	/* What code_remove undoes. */
	const struct request *request;
	const struct sandbox *sandbox;
	struct buffer clean;
	int fd;           /* the file that was made or rewritten */
	int dir_fd;       /* holds the file that was made */
	const char *name; /* of that file */
	int cover_fd;     /* the mount of that file over the user's own */
};

/* Call it once the workspace is filled. `places` are the paths at which the request's file may lie.
 * `out` starts as CODE_NONE, and refers to the other arguments until code_remove. */
int code_place(struct arena *arena, const struct request *request, const struct plan *plan,
               const struct strings *places, const struct sandbox *sandbox, struct code *out,
               struct error *err);

/* Makes a command that was planned for the code use it where it lies. Its imports then still
 * resolve from the working directory. */
void code_adjust_command(struct arena *arena, const struct code *code, const struct plan *plan,
                         struct command *command);

/* Whether an interpreter that was started before the code was placed can run it as planned. */
bool code_suits_early_start(struct arena *arena, const struct code *code, const struct plan *plan);

/* Leaves the files as they were before code_place, unless the program has changed the script.
 * Needs the sandbox's channel, with no command running on it. May be called twice. */
void code_remove(struct code *code);

/* In place of code_remove, for a program that is left running. Once that has ended, any process may
 * call code_remove_left with the code's path. */
void code_leave(struct code *code);
void code_remove_left(const struct sandbox *sandbox, const char *path);
