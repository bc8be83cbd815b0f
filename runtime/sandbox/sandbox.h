/* sandbox.h - the caller's side of a live sandbox.
 *
 * A sandbox lasts for as long as any channel to it is open, in any process. A channel runs one
 * command at a time, and closing it ends that command. */
#pragma once

#include <sys/types.h>

#include "contract/protocol.h"
#include "contract/result.h"
#include "settings/settings.h"

#define AUTO_SANDBOX __attribute__((cleanup(sandbox_close)))
#define AUTO_PROCESS __attribute__((cleanup(process_close)))
#define SANDBOX_NONE ((struct sandbox){ .channel = -1, .root_fd = -1, .code_fd = -1 })
#define PROCESS_NONE ((struct process){ .input = -1, .output = { -1, -1 } })

struct sandbox {
	int channel; /* readable when the result has come, or the sandbox is gone */
	int root_fd; /* its root with every mount, as O_PATH; use file_open_in_root below it */
	int code_fd; /* SPEC_CODE_DIR, writable; its owner is the owner of the program's files */
	dev_t disk_device; /* of every MOUNT_DISK */
	uint64_t stamp;    /* sandbox_stamp() */
};

/* The caller's ends of a command's streams, not blocking. With a pty, `input` and output[0] are
 * both its master. output[1] is -1 unless stderr has a pipe of its own. */
struct process {
	int input, output[2];
	bool pty;
	uint64_t output_bytes; /* the command's limit, which pump_run enforces */
};

/* Starts the keeper if there is none. `kind` and `image` are what `tuckbox status` shows.
 * Each call counts as one run for the hourly limit. */
int sandbox_open(const struct settings *settings, const struct spec *spec, enum sandbox_kind kind,
                 const char *image, struct sandbox *out, struct error *err);

/* The same, for a sandbox that only serves a run that has been counted. */
int sandbox_open_uncounted(const struct settings *settings, const struct spec *spec,
                           enum sandbox_kind kind, const char *image, struct sandbox *out,
                           struct error *err);

enum { SANDBOX_LOOK_MS = 2000 };

/* For whoever waits on the channel: call it every SANDBOX_LOOK_MS, with a count that starts at 0.
 * It fails, and shuts the channel down, once the jail has read nothing for 10 s. The functions
 * here that await an answer do so themselves. */
int sandbox_check_life(const struct sandbox *sandbox, unsigned *silent_looks, struct error *err);

/* Makes one more channel, for this process or another, which then gives it to sandbox_adopt.
 * sandbox_adopt owns `channel` even if it fails. */
int sandbox_share(const struct sandbox *sandbox, struct error *err);
int sandbox_adopt(int channel, struct sandbox *out, struct error *err);
void sandbox_close(struct sandbox *sandbox);

/* Returns before the program has started; if it cannot start, sandbox_wait gives the reason. */
int sandbox_start(const struct sandbox *sandbox, const struct command *command, struct process *out,
                  struct error *err);

/* To the command's main process, or to its process group as a terminal would. */
int sandbox_signal(const struct sandbox *sandbox, int signal, bool to_group, struct error *err);

/* Ends the command with all its processes; its result then has `status`. */
int sandbox_end(const struct sandbox *sandbox, enum status status, struct error *err);

/* Unless the command was left running, none of its processes runs once this returns. */
int sandbox_wait(const struct sandbox *sandbox, struct result *out, struct error *err);
void process_close(struct process *process);

/* Asks for the command's result so far, which comes once the program has started. Each has only the
 * notices and denials that are new. sandbox_await_progress returns 1 if the final result came
 * instead, after which nothing more is answered. */
int sandbox_ask_progress(const struct sandbox *sandbox, const struct progress_order *order,
                         struct error *err);
int sandbox_await_progress(const struct sandbox *sandbox, struct result *out, struct error *err);

/* Renames the host for the commands that start after this. Where spec.files has them, the name
 * also replaces /etc/hostname and is added to /etc/hosts. */
int sandbox_rename(const struct sandbox *sandbox, const char *hostname, struct error *err);

/* Ends the sandbox although other channels are open; their commands are cancelled. With `wait`,
 * returns once its upper_dir is free to be used again. Closes `sandbox`. */
void sandbox_destroy(struct sandbox *sandbox, bool wait);

/* The rest wait for an answer, so they need a channel on which no command is running. */

/* Stops every process, until it is called with false or this channel closes. Returns whether a
 * program has ever made a call under FILTER_NOTICE. */
int sandbox_freeze(const struct sandbox *sandbox, bool frozen, struct error *err);
int sandbox_usage(const struct sandbox *sandbox, struct usage *out, struct error *err);

/* Opens the upper directory of its writable root, as O_PATH. See changes.h. */
int sandbox_upper(const struct sandbox *sandbox, struct error *err);

/* Mounts the sandbox's file `source` over the one that `target_fd` has open. Returns the mount,
 * which lasts until sandbox_uncover. */
int sandbox_cover(const struct sandbox *sandbox, const char *source, int target_fd,
                  struct error *err);
void sandbox_uncover(const struct sandbox *sandbox, int cover_fd);

/* Adds the names of the system calls that spec.records_calls has seen, with spaces between. */
int sandbox_used_calls(const struct sandbox *sandbox, struct buffer *out, struct error *err);

/* Opens its network namespace. */
int sandbox_network(const struct sandbox *sandbox, struct error *err);

/* Opens the user namespace that owns its other namespaces and its mounts. An ordinary user's
 * process that joins it can configure the network and read every file of the program, whatever its
 * mode. For root it is the caller's own. */
int sandbox_owner(const struct sandbox *sandbox, struct error *err);
