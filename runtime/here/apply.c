/* apply.c - writing pending changes to the host. */
#include "here/apply.h"

#include <libgen.h>
#include <string.h>

#include "base/file.h"
#include "files/copy.h"

enum outcome { FAILED = -1, WRITTEN, CONFLICT, KEPT };

struct application {
	struct tree_writer *writer;
	int upper_fd;
	bool force;

	/* Of the change in hand. */
	const struct change *change;
	const struct tree_node *source;
	int dir_fd;
	const char *name;
	bool interfered;
};

/* Whether the host still has what the comparison saw; nothing, if a deletion came first. */
static bool is_undisturbed(const struct application *application)
{
	const struct change *change = application->change;
	struct stat seen;

	if (fstatat(application->dir_fd, application->name, &seen, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT && change->kind == CHANGE_ADDED;
	/* Replacing one name of a file moves the ctime of its others. */
	return change->kind != CHANGE_ADDED && seen.st_mode == change->old_mode &&
	       (S_ISDIR(seen.st_mode) ||
	        (seen.st_ino == change->old_inode &&
	         memcmp(&seen.st_mtim, &change->old_mtime, sizeof(seen.st_mtim)) == 0));
}

/* The last look at the host's file comes after the slow part, just before the rename. */
static int fill(void *context, int fd, struct error *err)
{
	struct application *application = context;
	const struct tree_node *source = application->source;

	if (source->fill(source->context, fd, err) < 0)
		return -1;
	if (application->change->kind == CHANGE_MODIFIED && fsync(fd) < 0)
		return error_errno(err, "write");
	application->interfered = !is_undisturbed(application);
	return application->interfered ? error_set(err, ERROR_BUSY, "it has changed") : 0;
}

static enum outcome put(struct application *application, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_COPY_SOURCE struct copy_source source = { .fd = -1 };
	const char *path = application->change->path;
	AUTO_CLOSE int dir_fd = file_open_beneath(
		application->upper_fd, dirname(arena_text(&arena, path)), O_PATH | O_DIRECTORY, 0);
	struct tree_entry entry = { .dir_fd = dir_fd, .name = application->name };

	if (dir_fd < 0 || fstatat(dir_fd, entry.name, &entry.stat, AT_SYMLINK_NOFOLLOW) < 0 ||
	    copy_source_open(&entry, &source) < 0)
		return error_errno(err, "read the pending %.400s", path);

	/* A directory keeps the bits that the host gave it, such as setgid. */
	mode_t mode = source.node.mode;
	mode_t kept = S_ISDIR(mode) ? application->change->old_mode & ~ACCESSPERMS : 0;
	const struct tree_node node = { .mode = (mode & (S_IFMT | ACCESSPERMS)) | kept,
		                        .mtime = source.node.mtime,
		                        .size = source.node.size,
		                        .data = source.node.data,
		                        .fill = fill,
		                        .context = application };
	application->source = &source.node;
	application->interfered = false;
	int status = tree_writer_add(application->writer, path, &node, err);
	application->source = NULL;
	if (status == 0)
		return WRITTEN;
	return application->interfered ? CONFLICT : FAILED;
}

static enum outcome apply_change(struct application *application, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct change *change = application->change;

	if (change->held && !change->named)
		return KEPT;
	if (change->conflict && !application->force)
		return CONFLICT;
	application->dir_fd = tree_writer_open_parent(application->writer, &arena, change->path,
	                                              &application->name, err);
	/* A file or a link is in the place of one of its directories. */
	if (application->dir_fd < 0)
		return err->kind == ERROR_INVALID ? CONFLICT : FAILED;
	if (!is_undisturbed(application))
		return CONFLICT;
	if (change->kind != CHANGE_DELETED)
		return put(application, err);
	if (unlinkat(application->dir_fd, application->name,
	             S_ISDIR(change->old_mode) ? AT_REMOVEDIR : 0) == 0)
		return WRITTEN;
	return errno == ENOTEMPTY ? KEPT : error_errno(err, "remove %.400s", change->path);
}

/* Deletions go first, the innermost first, since an addition may need their place. */
static int apply_tree(struct application *application, const struct project_tree *tree,
                      const struct changes *changes, enum outcome *outcomes, struct error *err)
{
	for (size_t step = 0; step < 2 * changes->count; step++) {
		bool deleting = step < changes->count;
		size_t index = deleting ? changes->count - 1 - step : step - changes->count;
		const struct change *change = application->change = &changes->items[index];

		if (change->tree == tree && (change->kind == CHANGE_DELETED) == deleting &&
		    (outcomes[index] = apply_change(application, err)) == FAILED)
			return -1;
	}
	return 0;
}

static int open_and_apply(const struct project_tree *tree, const struct changes *changes,
                          bool force, enum outcome *outcomes, struct error *err)
{
	AUTO_CLOSE int host_fd = open(tree->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int upper_fd = changes_open_upper(tree);
	struct stat owner;

	if (host_fd < 0 || fstat(host_fd, &owner) < 0)
		return error_errno(err, "open %s", tree->path);

	/* With one temporary name, a repeat replaces the file that a crash has left. */
	AUTO_TREE_WRITER struct tree_writer writer = {
		.top_fd = host_fd,
		.policy = { .replace = REPLACE_FILE_BY_FILE,
		            .atomic = true,
		            .owner = geteuid() == 0 ? &owner : NULL },
		.temporary = ".tuckbox-apply",
	};
	struct application application = { .writer = &writer,
		                           .upper_fd = upper_fd,
		                           .force = force };
	if (apply_tree(&application, tree, changes, outcomes, err) < 0)
		return -1;
	tree_writer_close(&writer);
	return syncfs(host_fd) < 0 ? error_errno(err, "write %s to its disk", tree->path) : 0;
}

int apply_changes(struct arena *arena, const struct project *project, const struct changes *changes,
                  bool force, struct applied *out, struct error *err)
{
	enum outcome *outcomes = arena_alloc(arena, (changes->count + 1) * sizeof(*outcomes));

	*out = (struct applied){ 0 };
	for (size_t i = 0; i < project->tree_count && changes->count; i++)
		if (open_and_apply(&project->trees[i], changes, force, outcomes, err) < 0)
			return error_remedy(err, "nothing is lost: mend that, and apply again");
	for (size_t i = 0; i < changes->count; i++) {
		struct change change = changes->items[i];
		change.conflict |= outcomes[i] == CONFLICT;
		out->has_conflict |= outcomes[i] == CONFLICT;
		if (outcomes[i] == WRITTEN)
			out->count += !change_is_directory(&change);
		else
			*LIST_ADD(arena, &out->left) = change;
	}
	return 0;
}
