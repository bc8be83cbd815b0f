/* layer.c - whiteouts, modes and times of a layer's entries, on their way to the tree writer. */
#include "image/archive/layer.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "files/copy.h"
#include "files/inner_path.h"
#include "files/tar_reader.h"

#define WHITEOUT ".wh."
#define OPAQUE ".wh..wh..opq"

enum { MAX_DEPTH = 128 };

/* Links give an entry many paths, but it has one directory and one name there. */
static const char *key_of(struct arena *arena, int dir_fd, const char *name)
{
	struct stat dir = { 0 };

	fstat(dir_fd, &dir);
	return arena_format(arena, "%jx/%s", (uintmax_t)dir.st_ino, name);
}

static int mark_own(void *context, int dir_fd, const char *name, bool is_new, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct layer *layer = context;

	string_map_set(&layer->own, key_of(&arena, dir_fd, name), "");
	return is_new ? unpack_budget_spend(layer->target->budget, 0, err) : 0;
}

void layer_open(struct layer_target *target, struct layer *out)
{
	const struct tree_policy policy = { LINKS_IN_ROOT, REPLACE_ANY, .on_directory = mark_own,
		                            .context = out };

	*out = (struct layer){ target, .writer = { .top_fd = target->root_fd, .policy = policy } };
}

void layer_close(struct layer *layer)
{
	tree_writer_close(&layer->writer);
	string_map_free(&layer->own);
	string_map_free(&layer->devices);
}

/* A whiteout hides nothing of its own layer, whether that came before it or comes after. */
static int remove_earlier(void *context, const struct tree_entry *entry, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct layer *layer = context;

	if (strcmp(entry->name, ".") == 0 ||
	    string_map_get(&layer->own, key_of(&arena, entry->dir_fd, entry->name)))
		return 0;
	return tree_remove(entry->dir_fd, entry->name, err) < 0 ? -1 : TREE_SKIP;
}

static int hide(struct layer *layer, int dir_fd, const char *name, struct error *err)
{
	const struct tree_visitor visitor = { .enter = remove_earlier, .context = layer };

	return tree_walk(dir_fd, name, &visitor, err) < 0 && err->errnum != ENOENT ? -1 : 0;
}

static int apply_whiteout(struct layer *layer, int dir_fd, const char *name, struct error *err)
{
	const char *hidden = name + strlen(WHITEOUT);

	if (!*hidden || strcmp(hidden, ".") == 0 || strcmp(hidden, "..") == 0)
		return error_set(err, ERROR_REFUSED,
		                 "%s: a whiteout must name a file of its directory", name);
	return hide(layer, dir_fd, strcmp(name, OPAQUE) == 0 ? "." : hidden, err);
}

static const char *from_root(struct arena *arena, const char *path)
{
	return inner_path_resolve(arena, arena_format(arena, "/%s", path));
}

static bool is_device(const struct layer *layer, struct arena *arena, const struct tree_node *node)
{
	if (node->hard_link)
		return string_map_get(&layer->devices, from_root(arena, node->hard_link)) != NULL;
	return S_ISCHR(node->mode) || S_ISBLK(node->mode) || S_ISSOCK(node->mode);
}

/* It still takes the place of what an earlier layer has there. */
static int leave_out(struct layer *layer, struct arena *arena, const char *path, struct error *err)
{
	const char *whole = from_root(arena, path), *name = basename(whole);
	AUTO_CLOSE int dir_fd = file_open_in_root(layer->target->root_fd,
	                                          arena_copy(arena, whole, (size_t)(name - whole)),
	                                          O_PATH | O_DIRECTORY, 0);

	string_map_set(&layer->devices, whole, "");
	return dir_fd < 0 ? 0 : hide(layer, dir_fd, name, err);
}

/* Every file will belong to the program, and must be readable to be packed. */
static mode_t mode_in_image(mode_t mode)
{
	if (S_ISDIR(mode))
		return (mode & (S_IFMT | S_ISVTX | ACCESSPERMS)) | S_IRWXU;
	return S_ISFIFO(mode) ? S_IFIFO | 0600 : (mode & (S_IFMT | ACCESSPERMS)) | S_IRUSR;
}

/* Python and Go judge their caches by these times. squashfs counts whole seconds, in 32 bits. */
static struct timespec time_in_image(struct layer_target *target, const struct tree_node *node)
{
	time_t seconds = node->mtime && !node->hard_link ? node->mtime->tv_sec : 0;

	if (seconds < 0 || seconds > UINT32_MAX)
		seconds = 0;
	if ((uint64_t)seconds > target->newest_s && seconds <= time(NULL))
		target->newest_s = (uint64_t)seconds;
	return (struct timespec){ .tv_sec = seconds };
}

/* One that lost its mark would go into the image as an empty file. */
static int add_placeholder(struct layer *layer, int dir_fd, const char *name,
                           struct tree_node *node, struct error *err)
{
	struct stat made;

	node->mode |= LAYER_PLACEHOLDER;
	if (tree_writer_put(&layer->writer, dir_fd, name, node, err) < 0)
		return -1;
	if (fstatat(dir_fd, name, &made, AT_SYMLINK_NOFOLLOW) < 0)
		return error_errno(err, "examine %s", name);
	if (made.st_mode != node->mode || made.st_mtime != node->mtime->tv_sec)
		return error_set(err, ERROR_UNSUPPORTED,
		                 "the store's file system does not keep the modes and times of "
		                 "files; set TUCKBOX_HOME to a directory on another");
	return 0;
}

int layer_add(struct layer *layer, const char *path, const struct tree_node *node,
              struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct strings names = { 0 };
	const char *name = "";

	strings_split(&arena, &names, path, "/");
	if (names.count > MAX_DEPTH)
		return error_set(err, ERROR_REFUSED, "%.300s is more than %d directories deep",
		                 path, MAX_DEPTH);
	if (unpack_budget_spend(layer->target->budget, node->size, err) < 0)
		return -1;
	if (is_device(layer, &arena, node))
		return leave_out(layer, &arena, path, err);

	int dir_fd = tree_writer_open_parent(&layer->writer, &arena, path, &name, err);
	if (dir_fd < 0 && err->errnum == ENOENT)
		return error_set(
			err, ERROR_REFUSED,
			"%.300s goes through a link that leads outside the image, or to nothing",
			path);
	if (dir_fd < 0)
		return -1;
	if (strncmp(name, WHITEOUT, strlen(WHITEOUT)) == 0)
		return apply_whiteout(layer, dir_fd, name, err);

	const struct timespec mtime = time_in_image(layer->target, node);
	struct tree_node adapted = *node;
	adapted.mode = mode_in_image(node->mode);
	adapted.mtime = S_ISDIR(node->mode) ? NULL : &mtime; /* directories get the image's date */
	mark_own(layer, dir_fd, name, false, err);
	if (layer->target->placeholders && !node->hard_link && S_ISREG(node->mode))
		return add_placeholder(layer, dir_fd, name, &adapted, err);
	return tree_writer_add(&layer->writer, path, &adapted, err);
}

int layer_unpack(struct layer_target *target, int fd, struct error *err)
{
	AUTO_TAR_READER struct tar_reader reader = { 0 };
	AUTO_LAYER struct layer layer;
	int more;

	layer_open(target, &layer);
	if (tar_reader_open(fd, &reader, err) < 0)
		return -1;
	while ((more = tar_reader_next(&reader, err)) > 0)
		if (layer_add(&layer, reader.path, &reader.node, err) < 0)
			return -1;
	if (more < 0 && err->errnum == EILSEQ)
		return error_set(err, ERROR_INVALID,
		                 "it is neither a squashfs nor a tar file; make one with `tuckbox "
		                 "image export`, `docker save` or tar");
	return more;
}

struct directory_walk {
	struct layer *layer;
	struct buffer path;
	size_t parent_sizes[MAX_DEPTH + 1]; /* of `path`, by depth */
	struct stat source, root;
};

static int add_walked(void *context, const struct tree_entry *entry, struct error *err)
{
	struct directory_walk *walk = context;
	AUTO_COPY_SOURCE struct copy_source source = { .fd = -1 };
	const struct stat *seen = &entry->stat;

	walk->path.size = walk->parent_sizes[entry->depth];
	buffer_format(&walk->path, "%s%s", entry->depth ? "/" : "", entry->name);
	if (copy_source_open(entry, &source) < 0)
		return error_errno(err, "read %.300s", walk->path.data);
	if (seen->st_dev != walk->source.st_dev)
		source.node.inode = 0;
	if (layer_add(walk->layer, walk->path.data, &source.node, err) < 0)
		return -1;
	walk->parent_sizes[entry->depth + 1] = walk->path.size;
	/* The directory may hold the store, and so the very tree that is being filled. */
	return seen->st_dev != walk->source.st_dev || (seen->st_dev == walk->root.st_dev &&
	                                               seen->st_ino == walk->root.st_ino)
	               ? TREE_SKIP
	               : 0;
}

int layer_copy(struct layer_target *target, int dir_fd, struct error *err)
{
	AUTO_LAYER struct layer layer;
	struct directory_walk walk = { .layer = &layer };

	layer_open(target, &layer);
	if (fstat(dir_fd, &walk.source) < 0 || fstat(target->root_fd, &walk.root) < 0)
		return error_errno(err, "examine the directory");

	int status = tree_walk(dir_fd, ".", &(struct tree_visitor){ add_walked, NULL, &walk }, err);
	buffer_free(&walk.path);
	return status;
}
