/* workspace.h - a run's files: --copy before it, and --out after it. */
#pragma once

#include "files/merge.h"
#include "sandbox/plan.h"
#include "sandbox/sandbox.h"

struct copy_job {
	const char *source; /* with no links in it */
	const char *name;   /* the last name of the source, as the user wrote it */
	const char *target; /* resolved; or NULL */
	bool is_directory, into_directory;
};

/* Reads one HOST[:PATH]. The host's path must exist. */
int workspace_parse_copy(struct arena *arena, const char *text, struct copy_job *out,
                         struct error *err);

/* Finds what is wrong with the request's host paths before anything is started. */
int workspace_check(const struct request *request, struct error *err);

/* Whether --out would write the workspace's relative `path` onto the job's own source. */
bool workspace_is_round_trip(const struct copy_job *job, const char *out_dir, const char *path);

/* Where the host's `file` is once `source`, which has no links in it, is at `target`; or NULL. */
const char *workspace_map_file(struct arena *arena, const char *file, const char *source,
                               const char *target);

/* The paths inside at which the file of the request's code may lie, the likeliest first. */
struct strings workspace_find_code(struct arena *arena, const struct request *request,
                                   const struct plan *plan, const struct sandbox *sandbox);

/* Carries out the request's copies, and makes its working directory if that is new. `merge`
 * learns what workspace_copy_out need not write back. */
int workspace_fill(const struct request *request, const struct plan *plan,
                   const struct sandbox *sandbox, struct merge *merge, struct error *err);

/* Makes and opens the directory of --out. That is done before the command, which may be able to
 * put a link in its place through a bind. */
int workspace_open_out(const char *path, struct error *err);
int workspace_copy_out(const struct plan *plan, const struct sandbox *sandbox, int out_fd,
                       struct merge *merge, struct error *err);
