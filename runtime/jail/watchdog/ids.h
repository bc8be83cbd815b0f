/* ids.h - the user and group ids that root's processes change to.
 *
 * The kernel has one id for the whole sandbox, so init keeps the others and reports them back.
 * They decide nothing but which further changes are allowed. */
#pragma once

#include "jail/watchdog/call.h"

/* Where there are two, the call that takes ids of 32 bits. */
#ifdef SYS_getuid32
#define ID_CALL(name) SYS_##name##32
#else
#define ID_CALL(name) SYS_##name
#endif

struct id_call {
	int number;
	bool of_group;
	unsigned id_count; /* its first so many arguments are ids to change to */
	int (*answer)(struct call *call, const struct id_call *kind, struct credentials *now);
};

/* Ends with one whose `answer` is NULL. */
extern const struct id_call id_calls[];

/* Answers one of id_calls, or prctl(PR_SET_KEEPCAPS). Any other call goes on. */
int ids_answer(struct call *call);
