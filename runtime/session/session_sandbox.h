/* session_sandbox.h - the one sandbox that a holder keeps, with its network and its workspace. */
#pragma once

#include "engine/monitor_client.h"
#include "sandbox/instance.h"
#include "session/workspace.h"

#define ROOM_NONE ((struct room){ .instance = INSTANCE_NONE, .workspace.fd = -1 })

struct room {
	struct instance instance; /* closed once it has died, though the workspace stays */
	struct workspace workspace;
	struct buffer shape; /* all that a call must agree with to run here */
	bool live;           /* it stays between calls */
	bool stranded;       /* its last save was SAVE_STRANDED */
};

bool room_is_open(const struct room *room);

/* The claim must be held. */
int room_open(struct room *room, struct lease *claim, const struct holder_call *call,
              struct error *err);
bool room_suits(const struct room *room, const struct holder_call *call);

/* Saves with the sandbox frozen. If `final`, it stays frozen unless the files are stranded.
 * They are stranded too if it cannot be frozen. */
enum save_outcome room_save(struct room *room, struct lease *claim, const char *note, bool final,
                            struct error *err);
void room_close(struct room *room);

/* Asks the least recently used of the other idle holders to leave, until the live sandboxes are no
 * more than max_cached with this session's. */
void room_make_way(const struct settings *settings, const char *name, bool wait);
