/* identity.c - from the keeper's privileges to none. */
#include "jail/setup/identity.h"

#include <grp.h>
#include <linux/securebits.h>
#include <sys/capability.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>

#include "base/privilege.h"
#include "base/userns.h"

void identity_create_as(uint32_t id)
{
	setfsuid(id);
	setfsgid(id);
}

int identity_leave_root(uint32_t host_id, struct error *err)
{
	if (!host_id)
		return 0;
	if (prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP) < 0 || setgroups(0, NULL) < 0 ||
	    setresgid(host_id, host_id, host_id) < 0 || setresuid(host_id, host_id, 0) < 0)
		return error_errno(err, "become uid %u", host_id);
	setfsuid(0);
	return 0;
}

int identity_unshare(int proc_fd, uint32_t uid, uint32_t gid, struct error *err)
{
	if (userns_enter(proc_fd, uid, gid, err) == 0)
		return 0;
	return error_remedy(err,
	                    "this kernel refuses user namespaces; `tuckbox doctor` has the fix");
}

int identity_bound(uint64_t kept, struct error *err)
{
	for (cap_value_t value = 0, count = cap_max_bits(); value < count; value++)
		if (!(kept >> value & 1) && cap_drop_bound(value) < 0)
			return error_errno(err, "drop capabilities");
	return 0;
}

int identity_drop(uint32_t uid, uint32_t gid, uint64_t kept, struct error *err)
{
	/* A change of ids resets the dumpable flag to what fs.suid_dumpable says. */
	if (setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0 ||
	    prctl(PR_SET_DUMPABLE, 0) < 0)
		return error_errno(err, "become uid %u", uid);
	return privilege_keep(kept, err);
}
