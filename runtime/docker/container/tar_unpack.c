/* tar_unpack.c - a tar to a tree, confined to one root. */
#include <archive.h>
#include <archive_entry.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/file.h"
#include "docker/container/owner.h"
#include "docker/container/tar.h"

struct unpacker {
	struct archive *archive;
	int root_fd;
	const char *base;
	enum tar_side side;
	char draft[32]; /* the name under which an entry is made, before it takes its place */
	int64_t bytes, entries;
	struct arena arena;
	/* Modes and times of directories are set last, when nothing more is made in them. */
	struct {
		struct directory {
			const char *path;
			mode_t mode;
			struct timespec changed;
		} * items;
		size_t count;
	} directories;
};

struct place {
	const char *path, *name; /* the name is "" for the base itself */
	int dir_fd;
};

static void place_close(struct place *place)
{
	close_slot(&place->dir_fd);
}

#define AUTO_PLACE __attribute__((cleanup(place_close)))

static int read_failed(const struct unpacker *unpacker, struct error *err)
{
	return error_set(err, ERROR_INVALID, "the archive is no whole tar: %s",
	                 archive_error_string(unpacker->archive) ?: "it is cut short");
}

static int find_place(const struct unpacker *unpacker, struct arena *arena, const char *archived,
                      struct place *out, struct error *err)
{
	AUTO_BUFFER struct buffer path = { 0 };
	struct strings names = { 0 };
	size_t parent_size = 0;

	if (!archived || strlen(archived) >= PATH_MAX)
		return error_set(err, ERROR_INVALID,
		                 "the archive has an entry with no usable name");
	strings_split(arena, &names, archived, "/");
	buffer_add_text(&path, unpacker->base);
	for (size_t i = 0; i < names.count; i++) {
		if (strcmp(names.items[i], "..") == 0)
			return error_set(err, ERROR_INVALID,
			                 "\"%.400s\" leads out of the destination", archived);
		if (strcmp(names.items[i], ".") == 0)
			continue;
		parent_size = path.size;
		buffer_format(&path, "/%s", names.items[i]);
	}
	out->path = arena_text(arena, path.data);
	out->name = parent_size ? out->path + parent_size + 1 : "";
	out->dir_fd = owner_make_dirs(unpacker->root_fd,
	                              arena_copy(arena, path.data, parent_size ?: path.size));
	if (out->dir_fd < 0)
		return error_errno(err, "make the directory of %.400s", archived);
	return tar_shuns(out->dir_fd) ? error_set(err, ERROR_REFUSED, "/proc cannot be written")
	                              : 0;
}

static mode_t mode_of(struct archive_entry *header)
{
	return archive_entry_perm(header) &
	       (archive_entry_filetype(header) == AE_IFDIR ? 01777 : 0777);
}

static struct timespec time_of_change(struct archive_entry *header)
{
	return (struct timespec){ archive_entry_mtime(header), archive_entry_mtime_nsec(header) };
}

static int make_directory(struct unpacker *unpacker, const struct place *place,
                          struct archive_entry *header, struct error *err)
{
	int flags = O_PATH | O_DIRECTORY | (unpacker->side == TAR_ON_HOST ? O_NOFOLLOW : 0);

	if (mkdirat(place->dir_fd, place->name, 0700) < 0) {
		AUTO_CLOSE int fd = errno == EEXIST ? file_open_in_root(unpacker->root_fd,
		                                                        place->path, flags, 0)
		                                    : -1;
		if (fd < 0)
			return error_errno(err, "make the directory %.400s", place->path);
	}
	*LIST_ADD(&unpacker->arena, &unpacker->directories) =
		(struct directory){ arena_text(&unpacker->arena, place->path), mode_of(header),
		                    time_of_change(header) };
	return 0;
}

static int make_file(struct unpacker *unpacker, const struct place *place,
                     struct archive_entry *header, struct error *err)
{
	AUTO_CLOSE int fd = openat(place->dir_fd, unpacker->draft,
	                           O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return error_errno(err, "create %.400s", place->path);
	if (archive_read_data_into_fd(unpacker->archive, fd) < ARCHIVE_WARN) {
		errno = archive_errno(unpacker->archive);
		return errno == ENOSPC || errno == EDQUOT
		               ? error_errno(err, "write %.400s", place->path)
		               : read_failed(unpacker, err);
	}
	if (ftruncate(fd, archive_entry_size(header)) < 0 || fchmod(fd, mode_of(header)) < 0)
		return error_errno(err, "write %.400s", place->path);
	return 0;
}

static int make_hard_link(const struct unpacker *unpacker, const struct place *place,
                          const char *archived, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_PLACE struct place first = { .dir_fd = -1 };

	if (find_place(unpacker, &arena, archived, &first, err) < 0)
		return -1;
	if (linkat(first.dir_fd, first.name, place->dir_fd, unpacker->draft, 0) < 0)
		return error_errno(err, "link %.400s to %.400s", place->path, first.path);
	return 0;
}

static int make_draft(struct unpacker *unpacker, const struct place *place,
                      struct archive_entry *header, struct error *err)
{
	mode_t type = archive_entry_filetype(header);

	if (archive_entry_hardlink(header))
		return make_hard_link(unpacker, place, archive_entry_hardlink(header), err);
	if (type == AE_IFREG)
		return make_file(unpacker, place, header, err);
	if (type != AE_IFLNK && type != AE_IFIFO)
		return error_set(err, ERROR_UNSUPPORTED,
		                 "%.400s is a device, which cannot be copied", place->path);
	if ((type == AE_IFIFO ? mkfifoat(place->dir_fd, unpacker->draft, mode_of(header))
	                      : symlinkat(archive_entry_symlink(header) ?: "", place->dir_fd,
	                                  unpacker->draft)) < 0)
		return error_errno(err, "create %.400s", place->path);
	return 0;
}

/* What stood there is replaced only once its successor is whole. */
static int make_other(struct unpacker *unpacker, const struct place *place,
                      struct archive_entry *header, struct error *err)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, time_of_change(header) };
	int status = make_draft(unpacker, place, header, err);

	if (status == 0 && !archive_entry_hardlink(header))
		utimensat(place->dir_fd, unpacker->draft, times, AT_SYMLINK_NOFOLLOW);
	if (status == 0 && renameat(place->dir_fd, unpacker->draft, place->dir_fd, place->name) < 0)
		status = error_errno(err, "replace %.400s", place->path);
	unlinkat(place->dir_fd, unpacker->draft, 0);
	return status;
}

static int unpack_entry(struct unpacker *unpacker, struct archive_entry *header, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_PLACE struct place place = { .dir_fd = -1 };
	int64_t size = archive_entry_size(header);

	if (++unpacker->entries > TAR_MAX_ENTRIES || size < 0 ||
	    size > TAR_MAX_BYTES - unpacker->bytes)
		return error_set(err, ERROR_REFUSED,
		                 "one copy takes at most %d GiB and %d files; copy it in parts",
		                 (int)(TAR_MAX_BYTES >> 30), TAR_MAX_ENTRIES);
	unpacker->bytes += size;
	if (find_place(unpacker, &arena, archive_entry_pathname(header), &place, err) < 0)
		return -1;
	if (archive_entry_filetype(header) != AE_IFDIR)
		return make_other(unpacker, &place, header, err);
	return *place.name ? make_directory(unpacker, &place, header, err) : 0;
}

/* One that belongs to somebody else, or is a link, keeps what it has. */
static void finish_directories(const struct unpacker *unpacker)
{
	for (size_t i = unpacker->directories.count; i--;) {
		const struct directory *dir = &unpacker->directories.items[i];
		AUTO_CLOSE int fd = file_open_in_root(unpacker->root_fd, dir->path,
		                                      O_RDONLY | O_DIRECTORY | O_NOFOLLOW, 0);

		if (fd >= 0 && !tar_shuns(fd) && fchmod(fd, dir->mode) == 0)
			futimens(fd,
			         (struct timespec[]){ { .tv_nsec = UTIME_OMIT }, dir->changed });
	}
}

static int unpack_all(struct unpacker *unpacker, int in_fd, struct error *err)
{
	struct archive_entry *header;

	if (archive_read_open_fd(unpacker->archive, in_fd, 1 << 16) != ARCHIVE_OK)
		return read_failed(unpacker, err);
	for (int status;
	     (status = archive_read_next_header(unpacker->archive, &header)) != ARCHIVE_EOF;) {
		/* A warning says that a name is not ASCII; its bytes then come as they are. */
		if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
			return read_failed(unpacker, err);
		if (unpack_entry(unpacker, header, err) < 0)
			return -1;
	}
	return 0;
}

int tar_unpack(int in_fd, int root_fd, const char *base, enum tar_side side, struct error *err)
{
	struct unpacker unpacker = {
		.archive = archive_read_new(), .root_fd = root_fd, .base = base, .side = side
	};

	snprintf(unpacker.draft, sizeof(unpacker.draft), ".tuckbox-%08x%08x", arc4random(),
	         arc4random());
	archive_read_support_format_tar(unpacker.archive);
	archive_read_support_format_empty(unpacker.archive);
	archive_read_support_filter_gzip(unpacker.archive);
	archive_read_support_filter_bzip2(unpacker.archive);
	archive_read_support_filter_xz(unpacker.archive);
	archive_read_support_filter_zstd(unpacker.archive);

	int status = unpack_all(&unpacker, in_fd, err);
	finish_directories(&unpacker);
	archive_read_free(unpacker.archive);
	arena_free(&unpacker.arena);
	return status;
}
