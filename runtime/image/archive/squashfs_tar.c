/* squashfs_tar.c - the files of a squashfs as a tar stream. */
#include "image/archive/squashfs_tar.h"

#include <string.h>

#include "files/tar_writer.h"
#include "image/survey.h"
#include "squash/walk.h"

enum { NOBODY = 65534 };

struct source {
	int fds[2]; /* the squashfs and the tar */
	bool placeholders;
	struct volume volume;
	struct tar_writer writer;
	struct buffer path;
	struct node node; /* that is being written */
};

static int read_content(void *context, tar_sink *sink, void *sink_context, struct error *err)
{
	struct source *source = context;

	return node_read_all(&source->volume, &source->node, sink, sink_context, err);
}

static int add_node(struct source *source, struct error *err)
{
	static char target[PATH_MAX];
	struct node *node = &source->node;

	if (source->placeholders && S_ISREG(node->mode)) {
		node->size = 0;
		node->mtime = node->number;
	}

	const struct tar_member member = {
		.path = source->path.data,
		.stat = { .st_mode = node->mode,
		          .st_ino = node->number,
		          .st_nlink = node->links,
		          .st_size = S_ISREG(node->mode) ? (off_t)node->size : 0,
		          .st_mtim.tv_sec = node->mtime },
		.symlink = S_ISLNK(node->mode) ? target : NULL,
		.content = read_content,
		.context = source,
	};

	if (S_ISCHR(node->mode))
		return tar_writer_add_whiteout(&source->writer, member.path, err);
	if (strcmp(member.path, SURVEY_DESCRIPTION) == 0)
		return 0;
	if (S_ISLNK(node->mode) && node_read_link(&source->volume, node, target, err) < 0)
		return -1;
	return tar_writer_add(&source->writer, &member, err);
}

static int add_entry(struct volume_walk *walk, const struct visited_entry *found, struct error *err)
{
	struct source *source = walk->context;
	const size_t parent_size = source->path.size;

	buffer_format(&source->path, "%s%s", parent_size ? "/" : "", found->entry.name);
	source->node = found->node;
	if (add_node(source, err) < 0 ||
	    (S_ISDIR(found->node.mode) && walk_directory(walk, &found->node, err) < 0))
		return -1;
	source->path.size = parent_size;
	return 0;
}

/* The process ends with this, so nothing is freed. */
static int write_all(void *context, int channel, struct error *err)
{
	struct source *source = context;
	struct volume_walk walk = { &source->volume, add_entry, source, .shows_fifos = true };
	struct node root;

	(void)channel;
	if (volume_open(source->fds[0], &source->volume, err) < 0 ||
	    tar_writer_open(source->fds[1], TAR_FORMAT_GNU, &source->writer, err) < 0 ||
	    walk_volume(&walk, &root, err) < 0)
		return -1;
	return tar_writer_finish(&source->writer, err);
}

int squashfs_tar_start(int squashfs_fd, int out_fd, bool placeholders, struct confined_child *out,
                       struct error *err)
{
	struct source source = { .fds = { squashfs_fd, out_fd }, .placeholders = placeholders };
	const struct confined_task task = { .run = write_all,
		                            .context = &source,
		                            .fds = source.fds,
		                            .fd_count = ARRAY_SIZE(source.fds) };

	if (volume_validate(squashfs_fd, err) < 0)
		return -1;
	return confine_start(&(struct confinement){ .uid = NOBODY, .gid = NOBODY }, &task, out,
	                     err);
}
