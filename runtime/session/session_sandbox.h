/* session_sandbox.h - the one sandbox that a monitor keeps, with its network and its workspace. */
#pragma once

#include "engine/monitor_client.h"
#include "sandbox/instance.h"
#include "session/change_watch.h"
#include "session/workspace.h"

#define SESSION_SANDBOX_NONE                                                                       \
	((struct session_sandbox){ .instance = INSTANCE_NONE, .workspace.fd = -1 })

struct session_sandbox {
	struct instance instance; /* closed once it has died, though the workspace stays */
	struct workspace workspace;
	struct change_watch watch;
	struct buffer shape;      /* all that a call must agree with to run here */
	struct inner_files hooks; /* the languages' files, which are no part of its shape */
	struct arena arena;       /* holds those */
	enum company company;     /* of the calls that have run in it */
	bool live;                /* it stays between calls */
	bool single_use;          /* it is not to be reset */
	bool is_reset;  /* it is not live, but as good as new for the next per-call command */
	bool in_memory; /* its last save was SAVE_IN_MEMORY */
};

bool session_sandbox_is_open(const struct session_sandbox *sandbox);

/* The lease must be held. */
int session_sandbox_open(struct session_sandbox *sandbox, struct lease *lease,
                         const struct monitor_call *call, struct error *err);
bool session_sandbox_suits_company(const struct session_sandbox *sandbox,
                                   const struct monitor_call *call);
bool session_sandbox_matches(const struct session_sandbox *sandbox,
                             const struct monitor_call *call);

/* Saves with the sandbox frozen, unless nothing can have changed. If `final`, it stays frozen
 * unless the outcome is SAVE_IN_MEMORY, which it also is if the sandbox cannot be frozen. */
enum save_outcome session_sandbox_save(struct session_sandbox *sandbox, struct lease *lease,
                                       const char *note, bool final, struct error *err);

/* After a final save of a sandbox that is not live: sets is_reset, where that spares a restore. */
void session_sandbox_reset(struct session_sandbox *sandbox, const struct history *history);
void session_sandbox_close(struct session_sandbox *sandbox);

/* Asks the least recently used of the other idle monitors to leave, until the live sandboxes are no
 * more than max_cached with this session's. */
void session_sandbox_evict(const struct settings *settings, const char *name, bool wait);
