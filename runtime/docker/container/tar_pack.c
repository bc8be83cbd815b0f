/* tar_pack.c - a tree to a tar. */
#include <archive.h>
#include <archive_entry.h>
#include <limits.h>
#include <string.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/tree.h"
#include "docker/container/tar.h"

struct packer {
	struct archive *archive;
	struct archive_entry *header;
	struct archive_entry_linkresolver *links;
	const char *archived_name;
	struct buffer path; /* of the directory that the walk is in, with a final slash */
	struct tar_usage usage;
};

static int write_failed(const struct packer *packer, struct error *err)
{
	errno = archive_errno(packer->archive);
	return error_errno(err, "write the archive");
}

/* A file that has shrunk since its size was taken is padded by libarchive. */
static int write_content(const struct packer *packer, const struct tree_entry *entry,
                         struct error *err)
{
	AUTO_CLOSE int fd =
		file_open_beneath(entry->dir_fd, entry->name, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	char chunk[1 << 16];

	for (off_t left = entry->stat.st_size; left > 0;) {
		ssize_t got = fd < 0 ? -1 : read(fd, chunk, sizeof(chunk));
		if (got <= 0)
			return got < 0 ? error_errno(err, "read %s", packer->path.data) : 0;
		if (archive_write_data(packer->archive, chunk, (size_t)got) < 0)
			return write_failed(packer, err);
		left -= got;
	}
	return 0;
}

static int write_entry(struct packer *packer, const struct tree_entry *entry, struct error *err)
{
	struct archive_entry *header = archive_entry_clear(packer->header), *deferred;
	char target[PATH_MAX] = "";

	archive_entry_copy_stat(header, &entry->stat);
	archive_entry_set_uid(header, 0);
	archive_entry_set_gid(header, 0);
	archive_entry_copy_pathname(header, packer->path.data);
	if (S_ISLNK(entry->stat.st_mode)) {
		if (readlinkat(entry->dir_fd, entry->name, target, sizeof(target) - 1) < 0)
			return error_errno(err, "read the link %s", packer->path.data);
		archive_entry_copy_symlink(header, target);
	}
	archive_entry_linkify(packer->links, &header, &deferred);

	bool has_content = S_ISREG(entry->stat.st_mode) && !archive_entry_hardlink(header);
	if (tar_count(&packer->usage, has_content ? (uint64_t)entry->stat.st_size : 0, err) < 0)
		return -1;
	if (archive_write_header(packer->archive, header) < ARCHIVE_WARN)
		return write_failed(packer, err);
	return has_content ? write_content(packer, entry, err) : 0;
}

static int leave(void *context, const struct tree_entry *entry, struct error *err)
{
	struct packer *packer = context;

	(void)err;
	packer->path.size -= strlen(entry->depth ? entry->name : packer->archived_name) + 1;
	return 0;
}

static int enter(void *context, const struct tree_entry *entry, struct error *err)
{
	struct packer *packer = context;
	mode_t mode = entry->stat.st_mode;
	size_t parent_size = packer->path.size;

	if (S_ISSOCK(mode) || S_ISCHR(mode) || S_ISBLK(mode))
		return 0;
	buffer_add_text(&packer->path, entry->depth ? entry->name : packer->archived_name);
	if (packer->path.size >= PATH_MAX)
		return error_set(err, ERROR_REFUSED, "a path under %.200s is longer than %d bytes",
		                 packer->path.data, PATH_MAX);
	if (write_entry(packer, entry, err) < 0)
		return -1;

	AUTO_CLOSE int dir_fd =
		S_ISDIR(mode) ? openat(entry->dir_fd, entry->name, O_PATH | O_NOFOLLOW | O_CLOEXEC)
			      : -1;
	if (dir_fd < 0 || tree_is_procfs(dir_fd)) {
		packer->path.size = parent_size;
		return TREE_SKIP;
	}
	buffer_add_text(&packer->path, "/");
	return 0;
}

int tar_pack(int dir_fd, const char *name, const char *archived_name, int out_fd, struct error *err)
{
	struct packer packer = { .archive = archive_write_new(),
		                 .header = archive_entry_new(),
		                 .links = archive_entry_linkresolver_new(),
		                 .archived_name = archived_name };
	int status = 0;

	/* This format takes names of any length as bytes, in whatever encoding. */
	archive_write_set_format_gnutar(packer.archive);
	archive_write_set_bytes_per_block(packer.archive, 1 << 16);
	archive_write_set_bytes_in_last_block(packer.archive, 512);
	archive_entry_linkresolver_set_strategy(packer.links, ARCHIVE_FORMAT_TAR_GNUTAR);
	if (tree_is_procfs(dir_fd))
		status = error_set(err, ERROR_REFUSED, "/proc cannot be copied; use exec and cat");
	else if (archive_write_open_fd(packer.archive, out_fd) != ARCHIVE_OK)
		status = write_failed(&packer, err);
	else
		status = tree_walk(dir_fd, name, &(struct tree_visitor){ enter, leave, &packer },
		                   err);
	if (status == 0 && archive_write_close(packer.archive) != ARCHIVE_OK)
		status = write_failed(&packer, err);
	archive_write_free(packer.archive);
	archive_entry_free(packer.header);
	archive_entry_linkresolver_free(packer.links);
	buffer_free(&packer.path);
	return status;
}
