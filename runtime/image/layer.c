/* layer.c - reading tar files and directories with libarchive, and grafting their entries. */
#include "image/layer.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "image/layer_extract.h"

#define AUTO_READER __attribute__((cleanup(free_reader)))

enum { CHUNK_BYTES = 65536 };

/* For a reader of a directory. */
struct walk {
	const char *start; /* ends in a dot */
	struct archive_entry_linkresolver *links;
	struct stat avoided;
};

struct unpacking {
	struct archive *reader;
	struct layer_target *target;
	struct layer_extract *graft;
	const struct walk *walk; /* or NULL */
};

static void free_reader(struct archive **reader)
{
	archive_read_free(*reader);
}

static int fail_reading(struct archive *reader, struct error *err)
{
	const char *reason = archive_error_string(reader);
	int errnum = archive_errno(reader);

	if (errnum == EACCES || errnum == EIO)
		return error_set(err, ERROR_SYSTEM, "%s: %s", reason ? reason : "read",
		                 strerror(errnum));
	return error_set(err, ERROR_INVALID,
	                 "the archive is cut short or damaged (%s); make or copy it again",
	                 reason ? reason : "unreadable");
}

/* Each filter is named, since libarchive would start other programs for the rest. */
static struct archive *new_reader(void)
{
	struct archive *reader = archive_read_new();

	if (!reader)
		abort();
	archive_read_support_filter_gzip(reader);
	archive_read_support_filter_bzip2(reader);
	archive_read_support_filter_xz(reader);
	archive_read_support_filter_zstd(reader);
	archive_read_support_filter_lz4(reader);
	archive_read_support_format_empty(reader);
	return reader;
}

static int copy_content(struct archive *reader, int fd, off_t size, struct error *err)
{
	const void *data;
	size_t got;
	la_int64_t offset;
	int status;

	while ((status = archive_read_data_block(reader, &data, &got, &offset)) == ARCHIVE_OK) {
		if (offset < 0 || offset > size || got > (uint64_t)(size - offset))
			return error_set(err, ERROR_INVALID, "it holds more than its stated size");
		if (lseek(fd, offset, SEEK_SET) < 0 || file_write_fd(fd, data, got) < 0)
			return error_errno(err, "write it");
	}
	if (status != ARCHIVE_EOF)
		return fail_reading(reader, err);
	return ftruncate(fd, size) < 0 ? error_errno(err, "write it") : 0;
}

/* Many base images hold these, and every sandbox gets a fresh /dev anyway. */
static bool is_harmless_device(struct archive_entry *entry, const char *path)
{
	static const char *const names[] = { "null",    "zero", "full",    "random",
		                             "urandom", "tty",  "console", "ptmx" };

	path += strncmp(path, "./", 2) == 0 ? 2 : 0;
	if (archive_entry_filetype(entry) != AE_IFCHR || strncmp(path, "dev/", 4) != 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(path + 4, names[i]) == 0)
			return true;
	return false;
}

static int add_file(const struct unpacking *unpacking, struct archive_entry *entry,
                    const struct place *place, struct error *err)
{
	AUTO_CLOSE int fd =
		layer_extract_file(unpacking->graft, place, archive_entry_perm(entry), err);

	return fd < 0 ? -1 : copy_content(unpacking->reader, fd, archive_entry_size(entry), err);
}

static int add_by_type(const struct unpacking *unpacking, struct archive_entry *entry,
                       const struct place *place, struct error *err)
{
	const char *target = archive_entry_symlink(entry);

	switch (archive_entry_filetype(entry)) {
	case AE_IFREG:
		return add_file(unpacking, entry, place, err);
	case AE_IFDIR:
		return layer_extract_directory(unpacking->graft, place, archive_entry_perm(entry),
		                               err);
	case AE_IFLNK:
		return layer_extract_symlink(unpacking->graft, place, target ? target : "", err);
	case AE_IFIFO:
		return layer_extract_fifo(unpacking->graft, place, err);
	default:
		return error_set(err, ERROR_REFUSED, "an image may hold no device; leave it out");
	}
}

/* Python and Go judge their caches by these. squashfs counts whole seconds, in 32 bits. */
static int keep_time(struct layer_target *target, struct archive_entry *entry,
                     const struct place *place, struct error *err)
{
	time_t mtime = archive_entry_mtime(entry);
	struct timespec date = { .tv_sec = mtime < 0 || mtime > UINT32_MAX ? 0 : mtime };

	if ((uint64_t)date.tv_sec > target->newest_s && date.tv_sec <= time(NULL))
		target->newest_s = (uint64_t)date.tv_sec;
	if (*place->name && utimensat(place->dir_fd, place->name, (struct timespec[]){ date, date },
	                              AT_SYMLINK_NOFOLLOW) < 0)
		return error_errno(err, "set its time");
	return 0;
}

static int add_entry(const struct unpacking *unpacking, struct archive_entry *entry,
                     const char *path, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *hard_link = archive_entry_hardlink(entry);
	struct place place;

	if (budget_spend(unpacking->target->budget, (uint64_t)archive_entry_size(entry), err) < 0)
		return -1;
	if (archive_entry_filetype(entry) == AE_IFSOCK || is_harmless_device(entry, path))
		return 0;
	if (layer_extract_locate(unpacking->graft, &arena, path, &place, err) < 0)
		return -1;

	int was_whiteout = layer_extract_whiteout(unpacking->graft, &place, err);
	if (was_whiteout != 0)
		return was_whiteout;
	if (hard_link)
		return layer_extract_hard_link(unpacking->graft, &place, hard_link, err);
	if (add_by_type(unpacking, entry, &place, err) < 0)
		return -1;
	return keep_time(unpacking->target, entry, &place, err);
}

/* Makes an entry of a directory look as it would in a tar file. */
static void adapt_walked(const struct unpacking *unpacking, struct archive_entry *entry)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *path = archive_entry_pathname(entry) + strlen(unpacking->walk->start) - 1;
	struct archive_entry *unused;

	/* The directory may hold the store, and so the very tree that is being filled. */
	if ((ino_t)archive_entry_ino64(entry) != unpacking->walk->avoided.st_ino ||
	    archive_entry_dev(entry) != unpacking->walk->avoided.st_dev)
		archive_read_disk_descend(unpacking->reader);
	archive_entry_copy_pathname(entry, arena_text(&arena, path));
	archive_entry_linkify(unpacking->walk->links, &entry, &unused);
}

static int add_entries(struct archive *reader, struct layer_target *target, const struct walk *walk,
                       struct error *err)
{
	AUTO_GRAFT struct layer_extract graft =
		layer_extract_start(target->root_fd, target->budget);
	const struct unpacking unpacking = { reader, target, &graft, walk };
	struct archive_entry *entry;
	int status;

	/* A warning is about a name that is not ASCII, which is then kept as it is. */
	while ((status = archive_read_next_header(reader, &entry)) == ARCHIVE_OK ||
	       status == ARCHIVE_WARN) {
		if (!archive_entry_pathname(entry))
			return fail_reading(reader, err);
		if (walk)
			adapt_walked(&unpacking, entry);
		if (add_entry(&unpacking, entry, archive_entry_pathname(entry), err) < 0)
			return error_wrap(err, "%.300s", archive_entry_pathname(entry));
	}
	return status == ARCHIVE_EOF ? 0 : fail_reading(reader, err);
}

int layer_unpack(struct layer_target *target, int fd, struct error *err)
{
	AUTO_READER struct archive *reader = new_reader();

	archive_read_support_format_tar(reader);
	if (archive_read_open_fd(reader, fd, CHUNK_BYTES) == ARCHIVE_OK)
		return add_entries(reader, target, NULL, err);
	if (archive_errno(reader) == EILSEQ)
		return error_set(err, ERROR_INVALID,
		                 "it is neither a squashfs nor a tar file; make one with `tuckbox "
		                 "image export`, `docker save` or tar");
	return fail_reading(reader, err);
}

int layer_copy(struct layer_target *target, int dir_fd, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_READER struct archive *reader = archive_read_disk_new();
	struct walk walk = { .start = arena_format(&arena, "/proc/self/fd/%d/.", dir_fd) };

	if (fstat(target->root_fd, &walk.avoided) < 0)
		return error_errno(err, "examine the image's root");
	walk.links = archive_entry_linkresolver_new();
	if (!reader || !walk.links)
		abort();
	archive_entry_linkresolver_set_strategy(walk.links, ARCHIVE_FORMAT_TAR);
	archive_read_disk_set_behavior(
		reader, ARCHIVE_READDISK_NO_TRAVERSE_MOUNTS | ARCHIVE_READDISK_NO_XATTR |
				ARCHIVE_READDISK_NO_ACL | ARCHIVE_READDISK_NO_FFLAGS);

	int status = archive_read_disk_open(reader, walk.start) == ARCHIVE_OK
	                     ? add_entries(reader, target, &walk, err)
	                     : fail_reading(reader, err);
	archive_entry_linkresolver_free(walk.links);
	return status;
}

int layer_digest_inflated(int fd, struct budget budget, struct sha256_hex *out, struct error *err)
{
	AUTO_READER struct archive *reader = new_reader();
	struct sha256 hash = sha256_start();
	struct archive_entry *entry;
	char chunk[CHUNK_BYTES];
	ssize_t got;

	archive_read_support_format_raw(reader);
	if (archive_read_open_fd(reader, fd, CHUNK_BYTES) != ARCHIVE_OK ||
	    archive_read_next_header(reader, &entry) != ARCHIVE_OK)
		return fail_reading(reader, err);
	while ((got = archive_read_data(reader, chunk, sizeof(chunk))) > 0) {
		if (budget_spend(&budget, (uint64_t)got, err) < 0)
			return -1;
		sha256_add(&hash, chunk, (size_t)got);
	}
	*out = sha256_finish(&hash);
	return got < 0 ? fail_reading(reader, err) : 0;
}
