/* profile_extra.c - the rules that tuckbox itself puts after a profile's. */
#include "settings/profile.h"

#include "contract/filter.h"

#define SETID "& S_ISUID|S_ISGID != 0"
#define SETID_CHMODS                                                                               \
	"chmod(arg1 " SETID ") fchmod(arg1 " SETID ") fchmodat(arg2 " SETID ")"                    \
	" fchmodat2(arg2 " SETID ")"
#define TIMELESS "& O_NOATIME|O_RDWR == O_NOATIME|O_RDWR"

static void add(struct arena *arena, struct rules *rules, uint32_t errnum, const char *calls)
{
	*LIST_ADD(arena, rules) = (struct rule){ RULE_ERRNO, errnum, calls, "tuckbox" };
}

void profile_guard_host_files(struct arena *arena, struct rules *rules)
{
	add(arena, rules, EPERM | FILTER_GUARD,
	    "if-allowed " SETID_CHMODS " creat(arg1 " SETID ")"
	    " mknod(arg1 " SETID ") mknodat(arg2 " SETID ")"
	    " open(arg2 " SETID ", arg1 & O_CREAT != 0)"
	    " open(arg2 " SETID ", arg1 & O_TMPFILE == O_TMPFILE)"
	    " openat(arg3 " SETID ", arg2 & O_CREAT != 0)"
	    " openat(arg3 " SETID ", arg2 & O_TMPFILE == O_TMPFILE)");
	/* These take the mode from memory, which a filter cannot read. */
	add(arena, rules, ENOSYS, "if-allowed openat2 io_uring_setup");
}

void profile_notice_timeless_files(struct arena *arena, struct rules *rules)
{
	add(arena, rules, FILTER_NOTICE,
	    "if-allowed open(arg1 " TIMELESS ") openat(arg2 " TIMELESS ") openat2 io_uring_setup"
	    " fcntl(arg1 == F_SETFL, arg2 & O_NOATIME != 0)"
	    " fcntl64(arg1 == F_SETFL, arg2 & O_NOATIME != 0)");
}

void profile_notice_ipc_objects(struct arena *arena, struct rules *rules)
{
	add(arena, rules, FILTER_NOTICE, "if-allowed shmget semget msgget mq_open");
}

void profile_drop_setid_bits(struct arena *arena, struct rules *rules)
{
	add(arena, rules, FILTER_DROP_SETID, "if-allowed " SETID_CHMODS);
}
