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
	AUTO_DRAFT struct tree_builder draft = { 0 };
	struct memory_vault memory;
	struct revision revision;
	struct error err;

	if (file_write_fd(fd, data, size) < 0 || lseek(fd, 0, SEEK_SET) < 0 ||
	    tree_builder_open("/dev/shm", 4 << 20, &draft, &err) < 0)
		abort();
	if (tar_import(fd, &draft, &err) < 0) {
		if (err.kind == ERROR_SYSTEM) /* the confined decoder has crashed */
			abort();
		return 0;
	}
	memory_vault_open(&memory);
	if (tree_builder_write(&draft, &memory.vault, &revision, &err) < 0 ||
	    reader_verify(&memory.vault, &revision.snapshot, &err) < 0)
		abort();
	memory_vault_close(&memory);
	return 0;
}
