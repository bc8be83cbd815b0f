/* notice.h - what happened during a command that its status does not say.
 *
 * Whoever sees the event records what happened and which limit caused it. The front end adds the
 * remedy, since only it knows what its caller calls that limit. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "contract/limits.h"

enum notice_kind {
	NOTICE_DISK,          /* the disk filled */
	NOTICE_PIDS,          /* a fork or a thread was refused */
	NOTICE_PROCESS_ENDED, /* a limit ended a background process */
	NOTICE_RESTARTED,     /* the live sandbox or an interpreter was replaced */
	NOTICE_NETWORK,       /* a lookup or a connection failed */
	NOTICE_CONFLICT,      /* a host file was left alone */
	NOTICE_LOGOUT,        /* the live sandbox will end at logout */
	NOTICE_KIND_COUNT,
};

enum { NOTICE_NO_LIMIT = -1, NOTICES_MAX = 12 };

struct notice {
	enum notice_kind kind;
	int limit;      /* the enum limit whose raising is the remedy, or NOTICE_NO_LIMIT */
	char text[376]; /* with no full stop, and naming no option */
};

/* Owns no memory, and crosses a channel as it is. */
struct notices {
	uint32_t count;
	struct notice items[NOTICES_MAX];
};

/* How the caller sets a limit. */
enum notice_terms { TERMS_OPTION, TERMS_JSON, TERMS_MCP, TERMS_DOCKER };

/* Drops a repeat. A full list keeps a place for each kind that it lacks, and drops the rest. */
void notices_add(struct notices *notices, enum notice_kind kind, int limit, const char *fmt, ...)
	PRINTF_LIKE(4);

/* Adds each of `more`, which may come from a process that is not trusted. */
void notices_merge(struct notices *notices, const struct notices *more);

const char *notice_kind_name(enum notice_kind kind);

/* One line with no control characters: the text, and the remedy if a limit was the cause. */
struct notice_message {
	char text[512];
};
struct notice_message notice_message(const struct notice *notice, const struct limits *limits,
                                     enum notice_terms terms);

/* Stands between the text and the remedy. */
#define NOTICE_REMEDY_START "; for more, raise "
