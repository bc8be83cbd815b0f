/* repack_fuzz.c - any image is repacked within its limit, or refused. It stands both for the base
 * and for the packed tree. */
#include <sys/mman.h>

#include "base/file.h"
#include "fuzz.h"
#include "image/archive/repack.h"
#include "unconfined.h"

enum { MAX_BYTES = 1 << 20 };

/* libsquashfuse leaks a table when it refuses an image. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:sqfs_table_init";
}

static int run_task(const struct confined_task *task, struct error *err)
{
	return task->run(task->context, -1, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("image", MFD_CLOEXEC);
	AUTO_CLOSE int out_fd = memfd_create("repacked", MFD_CLOEXEC);
	struct error err;

	if (file_write_fd(fd, data, size) == 0 &&
	    repack_image(fd, fd, out_fd, MAX_BYTES, &err) == 0 &&
	    lseek(out_fd, 0, SEEK_END) > 2 * MAX_BYTES)
		abort();
	return 0;
}
