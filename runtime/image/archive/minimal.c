/* minimal.c - what takes the place of archive.c without libarchive and jansson. */
#include "image/archive/archive.h"
#include "image/derive.h"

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

int archive_save(struct job *job, const struct images *images, int fd, struct error *err)
{
	(void)job, (void)images, (void)fd;
	return archive_check_support(err);
}

int derive_image(struct job *job, const struct derivation *derivation, struct error *err)
{
	(void)job, (void)derivation;
	return archive_check_support(err);
}
