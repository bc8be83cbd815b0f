/* privilege.c - giving up root and capabilities. */
#include "base/privilege.h"

#include <grp.h>
#include <sys/capability.h>
#include <sys/prctl.h>

/* In a user namespace that maps one id, "root" is an ordinary user of the host already. There the
 * groups are fixed (EPERM) and no other id exists (EINVAL). */
static int leave_root(uid_t uid, gid_t gid)
{
	if (prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) < 0 || (setgroups(0, NULL) < 0 && errno != EPERM))
		return -1;
	if (setresgid(gid, gid, gid) < 0 && errno != EINVAL)
		return -1;
	return setresuid(uid, uid, uid) < 0 && errno != EINVAL ? -1 : 0;
}

static int keep_only(uint64_t kept)
{
	cap_t set = cap_init();

	if (!set)
		return -1;
	for (cap_value_t value = 0; value < 64; value++)
		if (kept >> value & 1) {
			cap_set_flag(set, CAP_PERMITTED, 1, &value, CAP_SET);
			cap_set_flag(set, CAP_EFFECTIVE, 1, &value, CAP_SET);
		}
	int result = cap_set_proc(set);
	cap_free(set);
	return result;
}

int privilege_keep(uint64_t kept, struct error *err)
{
	if (keep_only(kept) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return error_errno(err, "drop capabilities");
	return 0;
}

int privilege_drop(uid_t uid, gid_t gid, uint64_t kept, struct error *err)
{
	if (geteuid() == 0 && leave_root(uid, gid) < 0)
		return error_errno(err, "change from root to user %u", (unsigned)uid);
	return privilege_keep(kept, err);
}
