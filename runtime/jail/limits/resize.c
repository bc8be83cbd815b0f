/* resize.c - giving a sandbox that was built ahead of time the memory limit of its run. */
#include "jail/limits/resize.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "base/file.h"
#include "jail/init.h"
#include "jail/limits/cgroup.h"
#include "jail/setup/proc_sizes.h"

static int write_memory_file(const struct jail *jail, uint64_t bytes, struct error *err)
{
	AUTO_CLOSE int fd = file_open_beneath(jail->generated_fd, "root" SPEC_MEMORY_FILE,
	                                      O_WRONLY | O_TRUNC, 0);

	if (fd < 0 || dprintf(fd, "%" PRIu64 "\n", bytes) < 0)
		return error_errno(err, "write " SPEC_MEMORY_FILE);
	return 0;
}

/* As the owner of the program's user namespace, since root may lack CAP_SYS_RESOURCE. A change of
 * ids resets the dumpable flag. */
static int limit_watches(const struct jail *jail, struct error *err)
{
	if (seteuid(jail->setup.host_id) < 0)
		return error_errno(err, "become uid %u", jail->setup.host_id);
	int status = init_limit_watches(jail, jail->watches_fd, err);
	if (seteuid(0) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
		return error_errno(err, "become uid 0");
	return status;
}

static int apply(struct jail *jail, uint64_t bytes, struct error *err)
{
	/* Always, since an heir has the file of the sandbox before it. */
	if (write_memory_file(jail, bytes, err) < 0)
		return -1;
	if (bytes == jail_limit(jail, LIMIT_MEMORY))
		return 0;
	jail->setup.spec.limits.value[LIMIT_MEMORY] = jail->setup.spec.memory_bytes = bytes;
	jail->memory.ceiling_bytes = 0;
	proc_sizes_refresh(jail, NEVER);
	if (limit_watches(jail, err) < 0)
		return -1;
	if (jail_has(jail, CONTROLLER_MEMORY))
		return cgroup_limit_memory(jail, err);
	init_order(jail, ORDER_MEMORY_LIMIT, &bytes, sizeof(bytes));
	return 0;
}

int resize_memory(struct jail *jail, uint64_t bytes, struct error *err)
{
	if (apply(jail, bytes, err) == 0)
		return 0;
	error_wrap(err, "set the memory limit");
	jail_fail(jail, err);
	return -1;
}
