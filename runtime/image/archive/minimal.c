/* minimal.c - what takes the place of archive.c without libarchive and jansson. */
#include "image/archive/archive.h"

int archive_check_support(struct error *err)
{
	return error_set(err, ERROR_UNSUPPORTED,
	                 "this minimal build of tuckbox takes only squashfs files; make one with "
	                 "`tuckbox image export` on a machine with the full build");
}

int archive_import(struct job *job, int fd, const char *name, struct error *err)
{
	(void)job, (void)fd, (void)name;
	return archive_check_support(err);
}
