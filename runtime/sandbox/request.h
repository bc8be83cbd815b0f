/* request.h - what a caller asks for, in the same form from every front end. */
#pragma once

#include <stdbool.h>

#include "base/options.h"
#include "contract/spec.h"

/* What surrounds the program, besides the files of its image. */
enum layout {
	/* /workspace, /tmp, /dev/shm and a home on the sandbox's disk, SPEC_CODE_DIR, and an
	 * account for the program. */
	LAYOUT_WORKSPACE,
	/* The image's own directories and accounts, as in a container. The program starts in /, as
	 * root. There is no place for code. */
	LAYOUT_BARE,
	/* No image, and no variable of tuckbox's own: only the request's mounts and files. */
	LAYOUT_HOST,
};

/* As the program sees them. Every id is the same one on the host. */
struct user_ids {
	uint32_t uid, gid;
};

/* Starts zeroed. What is NULL, empty or 0 comes from the profile or the settings. */
struct request {
	const char *language; /* with code; NULL for exec, or where file_name's suffix tells */
	const char *code;     /* NULL for exec */
	size_t code_size;
	const char *file_name; /* the name that the code had, or NULL */
	const char *image;
	struct strings args; /* the code's arguments, or exec's whole command */

	struct strings env;     /* NAME=VALUE; a bare NAME takes this process's value */
	struct strings binds;   /* HOST:PATH[:rw] */
	struct strings devices; /* HOST[:PATH] */
	struct strings copies;  /* HOST[:PATH] */
	struct strings packages;
	struct strings publish; /* [[ADDRESS:]HOSTPORT:]PORT */
	const char *out_dir, *workdir, *profile, *net, *session, *lifecycle;
	const char *learn_file; /* gets the profile that the run turns out to need */
	struct limits limits;
	bool writable, tty;
	bool merge_output; /* stderr goes to stdout, in the order written */
	uint32_t rows, columns;
	bool discard_changes; /* it sees the session's workspace, and nothing is saved */

	/* For tuckbox's own components. No option or JSON field sets these. */
	enum layout layout;
	const struct user_ids *user;
	uint64_t dropped_capabilities; /* those of SPEC_ROOT_CAPABILITIES that uid 0 is to lack */
	const char *image_label; /* what `tuckbox status` shows for an image named by digest */
	const char *hostname;
	const char *batch;          /* a name that only the cases of one batch have */
	struct strings hosts;       /* more lines for /etc/hosts */
	struct mount_points mounts; /* in any order; the plan fills in what it finds at a source */
	struct strings layers;      /* squashfs files in place of the image's, the topmost first */
	struct strings layer_env;   /* NAME=VALUE, for names that nothing else sets */
	struct strings unset_env;   /* names that the command must not have */
	const char *root_dir;       /* a host directory as the root of LAYOUT_BARE, with no image */
	const char *upper_dir;      /* a host directory that keeps the writes to a writable root */
	struct inner_files files;   /* beside those that the plan generates */
	struct rlimit_settings rlimits;
	bool memory_ends_process; /* see struct spec */
	bool ignore_ceilings;     /* `limits` are the owner's own, or were checked already */

	/* What routes match. */
	const char *tenant;
	bool needs_gpu;
	uint64_t duration_ms; /* how long the caller expects it to take; 0: its timeout */
	uint32_t hops;        /* servers that have passed it on */

	bool foreign; /* it came over HTTP or MCP, so it may name nothing of the host */
};

enum { REQUEST_MAX_CODE_BYTES = 256 << 20 };

/* The limits are options as well; see limit_rows. */
extern const struct option_row request_options[];

/* Scans the options of `run` and `exec`, and those of `extra`, which may be NULL. */
int request_scan(struct arena *arena, char *const *argv, const struct option_group *extra,
                 struct request *request, struct arguments *out, struct error *err);

/* The same with `rows`, whose target is the request, in place of request_options. */
int request_scan_rows(struct arena *arena, char *const *argv, const struct option_row *rows,
                      const struct option_group *extra, struct request *request,
                      struct arguments *out, struct error *err);

/* The words of `run`: LANGUAGE CODE, or [LANGUAGE] with --file, which is read. */
int request_take_code(struct arena *arena, const struct arguments *arguments,
                      struct request *request, struct error *err);

/* The words of `exec`: IMAGE [COMMAND [ARG...]]. */
int request_take_command(struct arena *arena, const struct arguments *arguments,
                         struct request *request, struct error *err);
