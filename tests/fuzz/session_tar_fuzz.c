/* session_tar_fuzz.c - whatever archive is taken must give a snapshot that can be read back. */
#include <sys/mman.h>

#include "base/file.h"
#include "fuzz.h"
#include "memory_store.h"
#include "snapshot/reader.h"
#include "snapshot/tar_import.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("archive", MFD_CLOEXEC);
	AUTO_TREE_BUILDER struct tree_builder builder = { 0 };
	struct memory_objects memory;
	struct revision revision;
	struct error err;

	if (file_write_fd(fd, data, size) < 0 || lseek(fd, 0, SEEK_SET) < 0 ||
	    tree_builder_open("/dev/shm", 4 << 20, &builder, &err) < 0)
		abort();
	if (tar_import(fd, &builder, &err) < 0) {
		if (err.kind == ERROR_SYSTEM) /* the confined decoder has crashed */
			abort();
		return 0;
	}
	memory_objects_open(&memory);
	if (tree_builder_write(&builder, &memory.objects, &revision, &err) < 0 ||
	    reader_verify(&memory.objects, &revision.snapshot, &err) < 0)
		abort();
	memory_objects_close(&memory);
	return 0;
}
