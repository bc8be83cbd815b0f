/* subverted.c - preloaded, this stands for a libarchive that an archive has taken over. It tries
 * to read $SECRET, and renames each entry to tell how that went. */
#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>

int archive_read_next_header(struct archive *archive, struct archive_entry **entry)
{
	typeof(archive_read_next_header) *real = dlsym(RTLD_NEXT, __func__);
	int status = real(archive, entry);

	if (status == ARCHIVE_OK)
		archive_entry_copy_pathname(
			*entry, open(getenv("SECRET") ?: "/", O_RDONLY) < 0 ? "denied" : "opened");
	return status;
}
