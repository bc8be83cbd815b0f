/* proc_scan.h - the sandbox's processes, as its own /proc lists them. Init is not among them. */
#pragma once

#include "jail/jail.h"

void proc_scan_take(struct jail *jail);

/* Takes one unless the last is recent enough to be of the same moment. */
void proc_scan_refresh(struct jail *jail);

/* Opens each member's pidfd and settles may_borrow, unless a program prevents it. */
void proc_scan_identify(struct jail *jail);

struct member *proc_scan_find(const struct jail *jail, pid_t pid);

/* Opens one of a member's files in /proc. */
int proc_scan_open(const struct jail *jail, const struct member *member, const char *file);

/* One read of such a file; a process that has gone leaves `text` empty. */
void proc_scan_peek(const struct jail *jail, const struct member *member, const char *file,
                    char *text, size_t size);
void proc_scan_signal(const struct jail *jail, const struct member *member, int signal);

/* Whether any thread of the member is running or about to. */
bool proc_scan_is_running(const struct jail *jail, const struct member *member);
