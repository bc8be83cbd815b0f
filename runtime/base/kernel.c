/* kernel.c - whether the running kernel is new enough. */
#include "base/kernel.h"

#include <string.h>
#include <sys/utsname.h>

int kernel_check_version(struct error *err)
{
	struct utsname host;

	if (uname(&host) < 0 || strverscmp(host.release, OLDEST_KERNEL) >= 0)
		return 0;
	return error_set(err, ERROR_UNSUPPORTED,
	                 "Linux %s is too old for a sandbox; install Linux %s or later",
	                 host.release, OLDEST_KERNEL);
}
