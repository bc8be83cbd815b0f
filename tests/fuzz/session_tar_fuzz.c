/* session_tar_fuzz.c - whatever archive is taken must give a snapshot that can be read back.
 *
 * An input that starts with RECORDS is what a decoder sends once an archive has taken it over. Any
 * other is an archive, whose checksums are put right, since a fuzzer cannot keep them up. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "files/tar_decoder.h"
#include "fuzz.h"
#include "memory_store.h"
#include "snapshot/reader.h"
#include "snapshot/tar_import.h"
#include "unconfined.h"

#define RECORDS "records\n"

enum { BLOCK_BYTES = 512, CHECKSUM_AT = 148, CHECKSUM_BYTES = 8, MAGIC_AT = 257 };
enum { PIPE_BYTES = 64 << 10 };

static void mend_checksums(char *archive, size_t size)
{
	for (char *block = archive; block + BLOCK_BYTES <= archive + size; block += BLOCK_BYTES) {
		unsigned sum = 0;

		if (memcmp(block + MAGIC_AT, "ustar", 5) != 0)
			continue;
		memset(block + CHECKSUM_AT, ' ', CHECKSUM_BYTES);
		for (size_t i = 0; i < BLOCK_BYTES; i++)
			sum += (unsigned char)block[i];
		snprintf(block + CHECKSUM_AT, CHECKSUM_BYTES, "%06o", sum & 0777777);
	}
}

/* Nothing reads the pipe yet, so the records are cut to what it holds. */
static int run_task(const struct confined_task *task, struct error *err)
{
	static char records[PIPE_BYTES];
	const struct tar_decoder *asked = task->context;
	AUTO_CLOSE int decoded_fd = memfd_create("records", MFD_CLOEXEC);
	ssize_t size = pread(asked->in_fd, records, strlen(RECORDS), 0);

	if (size == strlen(RECORDS) && memcmp(records, RECORDS, strlen(RECORDS)) == 0) {
		size = pread(asked->in_fd, records, sizeof(records), strlen(RECORDS));
	} else {
		task->run(&(struct tar_decoder){ asked->in_fd, decoded_fd, false }, -1, err);
		size = pread(decoded_fd, records, sizeof(records), 0);
	}
	return file_write_fd(asked->out_fd, records, (size_t)size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSE int fd = memfd_create("archive", MFD_CLOEXEC);
	AUTO_TREE_BUILDER struct tree_builder builder = { 0 };
	char *archive = arena_copy(&arena, data, size);
	struct memory_objects memory;
	struct revision revision;
	struct error err;

	mend_checksums(archive, size);
	if (pwrite(fd, archive, size, 0) < 0 ||
	    tree_builder_open("/dev/shm", 4 << 20, &builder, &err) < 0)
		abort();
	if (tar_import(fd, &builder, &err) < 0)
		return 0;
	memory_objects_open(&memory);
	if (tree_builder_write(&builder, &memory.objects, &revision, &err) < 0 ||
	    reader_verify(&memory.objects, &revision.snapshot, &err) < 0)
		abort();
	memory_objects_close(&memory);
	return 0;
}
