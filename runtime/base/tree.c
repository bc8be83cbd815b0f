/* tree.c - walking and removing directory trees without recursion. */
#include "base/tree.h"

#include <string.h>

#include "base/arena.h"
#include "base/file.h"

/* A directory that the walk is in. Only the innermost is open; the rest are reached by "..". */
struct level {
	struct level *parent;
	struct tree_entry entry;
	struct arena arena;
	struct strings names;
	size_t next;
};

struct walk {
	const struct tree_visitor *visitor;
	struct level *level;
	int start_fd, fd;
};

static int by_bytes(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void pop(struct walk *walk)
{
	struct level *level = walk->level;

	walk->level = level->parent;
	arena_free(&level->arena);
	free(level);
}

static int descend(struct walk *walk, const struct tree_entry *entry, struct error *err)
{
	AUTO_CLOSEDIR DIR *dir = file_open_dir(entry->dir_fd, entry->name);

	if (!dir)
		return errno == ENOENT ? 0 : error_errno(err, "open directory %s", entry->name);

	struct level *level = malloc(sizeof(*level));
	if (!level)
		abort();
	*level = (struct level){ .parent = walk->level, .entry = *entry };
	walk->level = level;

	for (struct dirent *found; errno = 0, found = file_next_entry(dir);)
		strings_add(&level->arena, &level->names, arena_text(&level->arena, found->d_name));
	if (errno)
		return error_errno(err, "list directory %s", entry->name);
	if (level->names.count)
		qsort(level->names.items, level->names.count, sizeof(char *), by_bytes);

	close_slot(&walk->fd);
	walk->fd = fcntl(dirfd(dir), F_DUPFD_CLOEXEC, 0);
	return walk->fd < 0 ? error_errno(err, "open directory %s", entry->name) : 0;
}

static int ascend(struct walk *walk, struct error *err)
{
	struct tree_entry entry = walk->level->entry;

	pop(walk);
	entry.dir_fd = walk->start_fd;
	if (walk->level) {
		const struct stat *wanted = &walk->level->entry.stat;
		AUTO_CLOSE int left_fd = walk->fd;
		struct stat found;

		entry.dir_fd = walk->fd = openat(left_fd, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (walk->fd < 0 || fstat(walk->fd, &found) < 0)
			return error_errno(err, "leave directory %s", entry.name);
		if (found.st_ino != wanted->st_ino || found.st_dev != wanted->st_dev)
			return error_set(err, ERROR_BUSY, "directory %s was moved", entry.name);
	}
	return walk->visitor->leave ? walk->visitor->leave(walk->visitor->context, &entry, err) : 0;
}

static int visit(struct walk *walk, const char *name, struct error *err)
{
	struct tree_entry entry = { .dir_fd = walk->level ? walk->fd : walk->start_fd,
		                    .name = name,
		                    .depth = walk->level ? walk->level->entry.depth + 1 : 0 };

	if (fstatat(entry.dir_fd, name, &entry.stat, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT && walk->level ? 0 : error_errno(err, "%s", name);

	int verdict = walk->visitor->enter(walk->visitor->context, &entry, err);
	if (verdict < 0)
		return -1;
	return verdict != TREE_SKIP && S_ISDIR(entry.stat.st_mode) ? descend(walk, &entry, err) : 0;
}

int tree_walk(int dir_fd, const char *name, const struct tree_visitor *visitor, struct error *err)
{
	struct walk walk = { .visitor = visitor, .start_fd = dir_fd, .fd = -1 };
	int status = visit(&walk, name, err);

	while (status == 0 && walk.level) {
		struct level *level = walk.level;
		if (level->next < level->names.count)
			status = visit(&walk, level->names.items[level->next++], err);
		else
			status = ascend(&walk, err);
	}
	while (walk.level)
		pop(&walk);
	close_slot(&walk.fd);
	return status;
}

static int remove_entry(void *context, const struct tree_entry *entry, struct error *err)
{
	dev_t *only_device = context;

	if (only_device && entry->depth == 0)
		*only_device = entry->stat.st_dev;
	if (only_device && entry->stat.st_dev != *only_device)
		return error_set(err, ERROR_REFUSED, "%s is a mount point", entry->name);
	if (S_ISDIR(entry->stat.st_mode)) {
		if ((entry->stat.st_mode & S_IRWXU) != S_IRWXU &&
		    fchmodat(entry->dir_fd, entry->name, S_IRWXU, AT_SYMLINK_NOFOLLOW) < 0)
			return error_errno(err, "unlock directory %s", entry->name);
		return 0;
	}
	if (unlinkat(entry->dir_fd, entry->name, 0) < 0 && errno != ENOENT)
		return error_errno(err, "remove %s", entry->name);
	return 0;
}

static int remove_directory(void *context, const struct tree_entry *entry, struct error *err)
{
	(void)context;
	if (unlinkat(entry->dir_fd, entry->name, AT_REMOVEDIR) < 0 && errno != ENOENT)
		return error_errno(err, "remove directory %s", entry->name);
	return 0;
}

static int remove_tree(int dir_fd, const char *name, bool one_file_system, struct error *err)
{
	dev_t device = 0;
	const struct tree_visitor remover = { .enter = remove_entry,
		                              .leave = remove_directory,
		                              .context = one_file_system ? &device : NULL };

	return tree_walk(dir_fd, name, &remover, err) < 0 && err->errnum != ENOENT ? -1 : 0;
}

int tree_remove(int dir_fd, const char *name, struct error *err)
{
	return remove_tree(dir_fd, name, false, err);
}

int tree_remove_sparing_mounts(int dir_fd, const char *name, struct error *err)
{
	return remove_tree(dir_fd, name, true, err);
}
