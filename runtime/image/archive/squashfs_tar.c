/* squashfs_tar.c - the files of a squashfs as a tar stream. */
#include "image/archive/squashfs_tar.h"

#include <limits.h>
#include <squashfuse.h>
#include <string.h>

#include "files/tar_writer.h"
#include "image/survey.h"

enum { CHUNK_BYTES = 1 << 20, NOBODY = 65534 };

struct source {
	int fds[2]; /* the squashfs and the tar */
	bool placeholders;
	sqfs fs;
	sqfs_inode inode;
};

int squashfs_damaged(struct error *err)
{
	return error_set(err, ERROR_INVALID, "the image is damaged; see: tuckbox image verify");
}

static int read_content(void *context, tar_sink *sink, void *sink_context, struct error *err)
{
	static char chunk[CHUNK_BYTES];
	struct source *source = context;

	for (uint64_t offset = 0; offset < source->inode.xtra.reg.file_size;) {
		sqfs_off_t size = sizeof(chunk);
		if (sqfs_read_range(&source->fs, &source->inode, (sqfs_off_t)offset, &size,
		                    chunk) != SQFS_OK ||
		    size <= 0)
			return squashfs_damaged(err);
		if (sink(sink_context, offset, chunk, (size_t)size, err) < 0)
			return -1;
		offset += (uint64_t)size;
	}
	return 0;
}

static int add_inode(struct source *source, const char *path, struct tar_writer *writer,
                     struct error *err)
{
	sqfs_inode *inode = &source->inode;
	mode_t mode = inode->base.mode;

	if (source->placeholders && S_ISREG(mode)) {
		inode->xtra.reg.file_size = 0;
		inode->base.mtime = inode->base.inode_number;
	}

	char target[PATH_MAX];
	size_t target_size = sizeof(target);
	const struct tar_member member = {
		.path = path,
		.stat = { .st_mode = mode,
		          .st_ino = inode->base.inode_number,
		          .st_nlink = (nlink_t)inode->nlink,
		          .st_size = S_ISREG(mode) ? (off_t)inode->xtra.reg.file_size : 0,
		          .st_mtim.tv_sec = inode->base.mtime },
		.symlink = S_ISLNK(mode) ? target : NULL,
		.content = read_content,
		.context = source,
	};

	if (S_ISCHR(mode) && !inode->xtra.dev.major && !inode->xtra.dev.minor)
		return tar_writer_add_whiteout(writer, path, err);
	if (S_ISCHR(mode) || S_ISBLK(mode) || S_ISSOCK(mode) ||
	    strcmp(path, SURVEY_DESCRIPTION) == 0)
		return 0;
	if (S_ISLNK(mode) && sqfs_readlink(&source->fs, inode, target, &target_size) != SQFS_OK)
		return squashfs_damaged(err);
	return tar_writer_add(writer, &member, err);
}

/* The process ends with this, so nothing is freed. */
static int write_all(void *context, int channel, struct error *err)
{
	static struct tar_writer writer;
	static sqfs_traverse walk;
	struct source *source = context;
	sqfs_err outcome = SQFS_OK;

	(void)channel;
	if (sqfs_init(&source->fs, source->fds[0], 0) != SQFS_OK ||
	    sqfs_traverse_open(&walk, &source->fs, sqfs_inode_root(&source->fs)) != SQFS_OK)
		return squashfs_damaged(err);
	if (tar_writer_open(source->fds[1], TAR_FORMAT_GNU, &writer, err) < 0)
		return -1;
	while (sqfs_traverse_next(&walk, &outcome)) {
		if (walk.dir_end)
			continue;
		if (sqfs_inode_get(&source->fs, &source->inode, sqfs_dentry_inode(&walk.entry)) !=
		    SQFS_OK)
			return squashfs_damaged(err);
		if (add_inode(source, walk.path, &writer, err) < 0)
			return -1;
	}
	return outcome == SQFS_OK ? tar_writer_finish(&writer, err) : squashfs_damaged(err);
}

int squashfs_tar_start(int squashfs_fd, int out_fd, bool placeholders, struct confined_child *out,
                       struct error *err)
{
	struct source source = { .fds = { squashfs_fd, out_fd }, .placeholders = placeholders };
	const struct confined_task task = { .run = write_all,
		                            .context = &source,
		                            .fds = source.fds,
		                            .fd_count = ARRAY_SIZE(source.fds) };

	return confine_start(&(struct confinement){ .uid = NOBODY, .gid = NOBODY }, &task, out,
	                     err);
}
