/* tree_writer.h - creating files from an untrusted source, in a tree that may hold traps.
 *
 * Nothing is created, changed or removed outside the top directory. The last name of a path is
 * never followed and an existing file is never opened, so neither a symbolic link, a hard link nor
 * a FIFO can redirect a write. A file that cannot be written whole is removed. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/error.h"

#define AUTO_TREE_WRITER __attribute__((cleanup(tree_writer_close)))

/* What a symbolic link among the directories of a path means. */
enum tree_links {
	LINKS_REFUSED,
	LINKS_IN_ROOT, /* it resolves as if the top were the root directory */
};

/* What gives way to a new entry of the same name. Two directories merge in every case, and
 * "file" means anything else. */
enum tree_replace {
	REPLACE_NOTHING, /* fails with EEXIST, also for a mount point */
	REPLACE_FILE_BY_FILE,
	REPLACE_FILE_BY_ANY,
	REPLACE_ANY, /* a directory is removed with its content */
};

struct tree_policy {
	enum tree_links links;
	enum tree_replace replace;
	/* A file is written under a temporary name and then renamed, so the old one stays whole
	 * until the new one is. For the two REPLACE_FILE policies. */
	bool atomic;
	bool use_umask;           /* otherwise modes are set exactly, on existing directories too */
	const struct stat *owner; /* its uid and gid get what is created; NULL for the caller's */

	/* Optional. Called for each directory that a path leads through, unless the previous path
	 * had the same directories. */
	int (*on_directory)(void *context, int dir_fd, const char *name, bool is_new,
	                    struct error *err);
	void *context;
};

/* A regular file, directory, symbolic link or FIFO, or another name for an existing file. */
struct tree_node {
	mode_t mode;                  /* type and permissions */
	const struct timespec *mtime; /* NULL for now */
	uint64_t size;
	const char *data; /* a symbolic link's target, or a file's content */
	/* In place of `data`: writes the content into `fd`, which holds a hole of `size` bytes. */
	int (*fill)(void *context, int fd, struct error *err);
	void *context;

	bool whiteout; /* overlayfs's mark of a deleted name, in place of any other type */

	uint64_t inode;        /* if not 0, nodes with the same number become hard links */
	const char *hard_link; /* if not NULL, the file to link to; the fields above are ignored */
	int hard_link_dir_fd;  /* for tree_writer_put, where `hard_link` is a single name */
};

/* Set the first two fields and zero the rest. The caller keeps top_fd open. */
struct tree_writer {
	int top_fd;
	struct tree_policy policy;

	char *cached_path; /* of the directory that was opened last, as cached_fd */
	int cached_fd;
	char temporary[32], link_pool[40];
	struct arena arena;
	struct {
		struct pending_directory *items;
		size_t count;
	} pending;
};

/* Sets the final modes and times of the directories that tree_writer_add made. May be repeated. */
void tree_writer_close(struct tree_writer *writer);

/* By path. Paths start from the top, whether or not they begin with a slash. One that holds ".."
 * is refused, and missing directories are created with mode 0755. */
int tree_writer_add(struct tree_writer *writer, const char *path, const struct tree_node *node,
                    struct error *err);

/* Both return an O_PATH descriptor that the writer owns, valid until its next call by path. The
 * second opens the parent, and gives the last name: "" for the top itself. */
int tree_writer_open_directory(struct tree_writer *writer, const char *path, struct error *err);
int tree_writer_open_parent(struct tree_writer *writer, struct arena *arena, const char *path,
                            const char **name, struct error *err);

/* By a directory below the top and a single name, for callers that walk a tree of any depth. A
 * directory stays open to its owner until tree_writer_finish_directory. */
int tree_writer_put(struct tree_writer *writer, int dir_fd, const char *name,
                    const struct tree_node *node, struct error *err);

/* Sets the mode and time of the directory `fd`, once its content is written. Sets errno. */
int tree_writer_finish_directory(const struct tree_writer *writer, int fd,
                                 const struct tree_node *node);

/* For a `fill` function: a sink of data, whose context points to the descriptor. */
int tree_write_at(void *fd, uint64_t offset, const char *data, size_t size, struct error *err);

/* Whether `fd` lies in a /proc, which is never written, and is not to be copied either. */
bool tree_is_procfs(int fd);
