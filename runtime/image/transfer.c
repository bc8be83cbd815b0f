/* transfer.c - copying and hashing stretches of large files. */
#include "image/transfer.h"

#include "base/file.h"
#include "image/hash.h"

int64_t transfer_up_to(int from, int to, uint64_t size, struct sha256_hex *digest,
                       struct error *err)
{
	struct image_hash hash = image_hash_start();
	char chunk[65536];
	uint64_t done = 0;

	while (done < size) {
		size_t step = size - done < sizeof(chunk) ? (size_t)(size - done) : sizeof(chunk);
		ssize_t got = TEMP_FAILURE_RETRY(read(from, chunk, step));
		if (got < 0)
			return error_errno(err, "read");
		if (got == 0)
			break;
		if (to >= 0 && file_write_fd(to, chunk, (size_t)got) < 0)
			return error_errno(err, "write");
		if (digest)
			image_hash_add(&hash, chunk, (size_t)got);
		done += (uint64_t)got;
	}
	if (digest)
		*digest = image_hash_finish(&hash);
	return (int64_t)done;
}

int transfer(int from, int to, uint64_t size, struct sha256_hex *digest, struct error *err)
{
	int64_t done = transfer_up_to(from, to, size, digest, err);

	if (done >= 0 && (uint64_t)done < size && size != TRANSFER_ALL)
		return error_set(err, ERROR_INVALID, "the file was cut short; copy it again");
	return done < 0 ? -1 : 0;
}
