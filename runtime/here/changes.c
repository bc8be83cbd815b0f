/* changes.c - comparing an overlay's upper layer with the host's directory below it. */
#include "here/changes.h"

#include <limits.h>
#include <string.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "base/tree.h"
#include "files/inner_path.h"
#include "here/git_index.h"
#include "here/git_settings.h"

enum { MAX_PATH_BYTES = PATH_MAX - NAME_MAX - 2, BLOCK_BYTES = 32 << 10 };

/* A directory of the upper layer that the walk is in. */
struct level {
	int host_fd; /* -1 if the host has no directory there */
	size_t path_size;
	bool opaque;  /* the host's entries do not show through */
	bool is_copy; /* it is no change by itself */
};

struct comparison {
	struct arena *arena;
	const struct project_tree *tree;
	bool settles;
	struct baseline *baseline;
	struct changes *out;
	struct buffer path, levels;
	struct buffer deleted_sizes; /* of size_t: path.size at each depth of a deleted tree */
	const char *unpacked_refs;   /* the refs beside the last packed-refs that is in conflict */
};

int changes_open_host(const struct project_tree *tree)
{
	return open(tree->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int changes_open_upper(const struct project_tree *tree)
{
	AUTO_CLOSE int fd = open(tree->upper_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? -1 : openat(fd, "files", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

const char *changes_read_link(struct arena *arena, int top_fd, const char *path)
{
	AUTO_CLOSE int fd = file_open_beneath(top_fd, path, O_PATH | O_NOFOLLOW, 0);
	char target[PATH_MAX];
	ssize_t size = readlinkat(fd, "", target, sizeof(target));

	return size > 0 ? arena_copy(arena, target, (size_t)size) : "";
}

/* Only root keeps overlayfs's marks in trusted xattrs. */
static const char *opaque_mark(void)
{
	return geteuid() == 0 ? "trusted.overlay.opaque" : "user.overlay.opaque";
}

static int set_path(struct comparison *comparison, size_t parent_size, const char *name,
                    struct error *err)
{
	comparison->path.size = parent_size;
	buffer_format(&comparison->path, "%s%s", parent_size ? "/" : "", name);
	if (parent_size <= MAX_PATH_BYTES)
		return 0;
	return error_set(err, ERROR_REFUSED,
	                 "%.80s... is longer than %d bytes; drop it with `tuckbox changes discard "
	                 "DIRECTORY`",
	                 comparison->path.data, MAX_PATH_BYTES);
}

/* The digest of the host's file if that is a git index, and else empty. */
static struct sha256_hex find_staged(int host_fd, const char *name)
{
	if (strcmp(name, "index") != 0 || faccessat(host_fd, "HEAD", F_OK, 0) < 0)
		return (struct sha256_hex){ "" };
	return git_index_digest_file(host_fd, name);
}

static void add_change(struct comparison *comparison, const struct stat *host, const char *staged,
                       mode_t old_mode, mode_t new_mode)
{
	const char *path = arena_text(comparison->arena, comparison->path.data);

	/* git deletes the refs that it packs, so those would be lost if the host keeps its own
	 * pack. */
	if (!new_mode && comparison->unpacked_refs &&
	    inner_path_within(path, comparison->unpacked_refs))
		baseline_set_conflict(comparison->baseline, path);

	const bool conflict = (new_mode ? baseline_note_change : baseline_note_deletion)(
		comparison->baseline, path, host, staged);
	if (conflict && strcmp(basename(path), "packed-refs") == 0)
		comparison->unpacked_refs = arena_format(comparison->arena, "%.*srefs",
		                                         (int)(basename(path) - path), path);
	*LIST_ADD(comparison->arena, comparison->out) = (struct change){
		.tree = comparison->tree,
		.path = path,
		.kind = !old_mode  ? CHANGE_ADDED
		        : new_mode ? CHANGE_MODIFIED
		                   : CHANGE_DELETED,
		.old_mode = old_mode,
		.new_mode = new_mode,
		.old_inode = host->st_ino,
		.old_mtime = host->st_mtim,
		.conflict = conflict,
	};
}

static int add_deleted_entry(void *context, const struct tree_entry *entry, struct error *err)
{
	struct comparison *comparison = context;
	struct buffer *sizes = &comparison->deleted_sizes;

	if (entry->depth &&
	    set_path(comparison, ((size_t *)sizes->data)[entry->depth - 1], entry->name, err) < 0)
		return -1;
	sizes->size = entry->depth * sizeof(size_t);
	buffer_add(sizes, &comparison->path.size, sizeof(size_t));
	add_change(comparison, &entry->stat, find_staged(entry->dir_fd, entry->name).text,
	           entry->stat.st_mode, 0);
	return 0;
}

/* The host's `name`, which is at comparison->path, with all below it. */
static int add_deleted(struct comparison *comparison, int host_fd, const char *name,
                       struct error *err)
{
	const struct tree_visitor visitor = { .enter = add_deleted_entry, .context = comparison };
	size_t size = comparison->path.size;
	int status = tree_walk(host_fd, name, &visitor, err);

	comparison->path.data[comparison->path.size = size] = '\0';
	return status;
}

static bool have_same_bytes(int host_fd, const struct tree_entry *upper)
{
	const int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
	AUTO_CLOSE int old_fd = openat(host_fd, upper->name, flags);
	AUTO_CLOSE int new_fd = openat(upper->dir_fd, upper->name, flags);
	char old[BLOCK_BYTES], new[BLOCK_BYTES];
	ssize_t size;

	while ((size = read(old_fd, old, sizeof(old))) > 0)
		if (read(new_fd, new, sizeof(new)) != size || memcmp(old, new, (size_t)size) != 0)
			return false;
	return size == 0;
}

static bool is_same(int host_fd, const struct stat *host, const struct tree_entry *upper)
{
	AUTO_ARENA struct arena arena = { 0 };
	mode_t mode = upper->stat.st_mode;

	if ((host->st_mode ^ mode) & (S_IFMT | ACCESSPERMS))
		return false;
	if (S_ISLNK(mode))
		return strcmp(changes_read_link(&arena, host_fd, upper->name),
		              changes_read_link(&arena, upper->dir_fd, upper->name)) == 0;
	return !S_ISREG(mode) ||
	       (host->st_size == upper->stat.st_size && have_same_bytes(host_fd, upper));
}

/* Whether the sandbox's index stages what the host's does, or did. */
static bool is_only_refreshed(const struct comparison *comparison, const char *staged,
                              const struct tree_entry *upper)
{
	const struct sha256_hex pending = git_index_digest_file(upper->dir_fd, upper->name);

	return *pending.text &&
	       (strcmp(pending.text, staged) == 0 ||
	        baseline_had_staged(comparison->baseline, comparison->path.data, pending.text));
}

/* Returns 1 if the entry is no change. */
static int compare(struct comparison *comparison, int host_fd, const struct stat *host,
                   const struct tree_entry *upper, struct error *err)
{
	const char *path = comparison->path.data;
	mode_t mode = upper->stat.st_mode;
	enum copy_state copy = baseline_find_copy(comparison->baseline, path, host, &upper->stat);
	const struct sha256_hex staged = find_staged(host_fd, upper->name);

	if (*staged.text && is_only_refreshed(comparison, staged.text, upper))
		copy = COPY_OUTDATED;
	if (S_ISDIR(mode) && !S_ISDIR(host->st_mode))
		copy = COPY_NONE;
	if (copy || is_same(host_fd, host, upper)) {
		/* A file that was only touched stays, since make reads its time. */
		bool is_needed =
			copy != COPY_OUTDATED &&
			memcmp(&host->st_mtim, &upper->stat.st_mtim, sizeof(host->st_mtim)) != 0;
		if (S_ISDIR(mode) || is_needed || !comparison->settles ||
		    unlinkat(upper->dir_fd, upper->name, 0) < 0)
			baseline_note_copy(comparison->baseline, path, host, &upper->stat);
		return 1;
	}
	bool replaces = host->st_mode && S_ISDIR(host->st_mode) != S_ISDIR(mode);
	if (replaces && add_deleted(comparison, host_fd, upper->name, err) < 0)
		return -1;
	add_change(comparison, host, staged.text, replaces ? 0 : host->st_mode, mode);
	return 0;
}

/* In an opaque directory, each of the host's entries that the upper layer lacks is deleted. When
 * settling, whiteouts say the same, and the mark goes: one entry can then be dropped by itself. */
static int look_through(struct comparison *comparison, const struct level *level, int upper_fd,
                        struct error *err)
{
	AUTO_CLOSEDIR DIR *host = file_open_dir(level->host_fd, ".");
	struct stat seen;

	if (!host)
		return error_errno(err, "list %s", comparison->path.data);
	for (struct dirent *entry; (entry = file_next_entry(host));) {
		const char *name = entry->d_name;
		bool exists = fstatat(upper_fd, name, &seen, AT_SYMLINK_NOFOLLOW) == 0;
		AUTO_CLOSE int fd =
			exists && S_ISDIR(seen.st_mode) && comparison->settles
				? openat(upper_fd, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC)
				: -1;
		if ((fd >= 0 && fsetxattr(fd, opaque_mark(), "y", 1, 0) < 0) ||
		    (!exists && comparison->settles && mknodat(upper_fd, name, S_IFCHR, 0) < 0))
			return error_errno(err, "mark a deletion in %s", comparison->path.data);
		if (!exists && !comparison->settles &&
		    (set_path(comparison, level->path_size, name, err) < 0 ||
		     add_deleted(comparison, level->host_fd, name, err) < 0))
			return -1;
	}
	return 0;
}

static int enter_directory(struct comparison *comparison, const struct level *parent,
                           const struct tree_entry *entry, bool is_copy, struct error *err)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	AUTO_CLOSE int upper_fd = openat(entry->dir_fd, entry->name, flags);
	char mark = 0;

	fgetxattr(upper_fd, opaque_mark(), &mark, 1);
	struct level level = { .host_fd = openat(parent->host_fd, entry->name, flags | O_PATH),
		               .path_size = comparison->path.size,
		               .opaque = parent->opaque || mark == 'y',
		               .is_copy = is_copy };
	int status = level.opaque && level.host_fd >= 0
	                     ? look_through(comparison, &level, upper_fd, err)
	                     : 0;
	/* Over no directory of the host, the mark has no effect yet, but would hide what comes. */
	if (status == 0 && level.opaque && comparison->settles) {
		if (fremovexattr(upper_fd, opaque_mark()) < 0)
			status = error_errno(err, "unmark %s", comparison->path.data);
		level.opaque = false;
	}
	buffer_add(&comparison->levels, &level, sizeof(level));
	return status;
}

static struct level *innermost(const struct comparison *comparison)
{
	return (struct level *)(comparison->levels.data + comparison->levels.size) - 1;
}

static int enter(void *context, const struct tree_entry *entry, struct error *err)
{
	struct comparison *comparison = context;
	const struct level parent = *innermost(comparison);
	struct stat host = { 0 };
	mode_t mode = entry->stat.st_mode;

	if (entry->depth == 0)
		return 0;
	if (set_path(comparison, parent.path_size, entry->name, err) < 0)
		return -1;
	if (parent.host_fd >= 0 &&
	    fstatat(parent.host_fd, entry->name, &host, AT_SYMLINK_NOFOLLOW) < 0 && errno != ENOENT)
		return error_errno(err, "read %s", comparison->path.data);

	/* A whiteout, or the socket of a server that has gone. */
	if (S_ISCHR(mode) || S_ISSOCK(mode)) {
		if (!host.st_mode && comparison->settles)
			unlinkat(entry->dir_fd, entry->name, 0);
		return host.st_mode ? add_deleted(comparison, parent.host_fd, entry->name, err) : 0;
	}
	int is_copy = compare(comparison, parent.host_fd, &host, entry, err);
	if (is_copy < 0)
		return -1;
	return S_ISDIR(mode) ? enter_directory(comparison, &parent, entry, is_copy, err) : 0;
}

static int leave(void *context, const struct tree_entry *entry, struct error *err)
{
	struct comparison *comparison = context;
	struct level *level = innermost(comparison);

	(void)err;
	if (entry->depth == 0)
		return 0;
	if (level->is_copy && comparison->settles)
		unlinkat(entry->dir_fd, entry->name, AT_REMOVEDIR); /* if it is empty */
	close_slot(&level->host_fd);
	comparison->levels.size -= sizeof(*level);
	return 0;
}

static const char *index_record(struct arena *arena, const struct project_tree *tree)
{
	return arena_format(arena, "%s/indexes", tree->upper_dir);
}

static int compare_tree(struct comparison *comparison, struct error *err)
{
	const struct tree_visitor visitor = { enter, leave, comparison };
	const char *file =
		arena_format(comparison->arena, "%s/baseline", comparison->tree->upper_dir);
	AUTO_CLOSE int upper_fd = changes_open_upper(comparison->tree);
	struct stat host;

	if (upper_fd < 0)
		return errno == ENOENT ? 0
		                       : error_errno(err, "open %s", comparison->tree->upper_dir);
	const struct level top = { .host_fd = changes_open_host(comparison->tree) };
	if (top.host_fd < 0)
		return error_errno(err, "open %s", comparison->tree->path);
	buffer_add(&comparison->levels, &top, sizeof(top));
	/* The top's mode is never applied, and could lock the next run out. */
	if (comparison->settles && fstat(top.host_fd, &host) == 0)
		chmod(arena_format(comparison->arena, "%s/files", comparison->tree->upper_dir),
		      (host.st_mode & ACCESSPERMS) | S_IRWXU);
	baseline_load_indexes(comparison->baseline,
	                      index_record(comparison->arena, comparison->tree));
	if (baseline_load(comparison->baseline, file, err) < 0 ||
	    tree_walk(upper_fd, ".", &visitor, err) < 0)
		return -1;
	return comparison->settles ? baseline_save(comparison->baseline, file, err) : 0;
}

static int compare_project(struct arena *arena, const struct project *project, bool settles,
                           struct changes *out, struct error *err)
{
	int status = 0;

	*out = (struct changes){ 0 };
	file_raise_limit();
	for (size_t i = 0; i < project->tree_count && status == 0; i++) {
		AUTO_BASELINE struct baseline baseline = { .last_start =
			                                           project_last_start(project) };
		struct comparison comparison = { .arena = arena,
			                         .tree = &project->trees[i],
			                         .settles = settles,
			                         .baseline = &baseline,
			                         .out = out };

		status = compare_tree(&comparison, err);
		BUFFER_FOR_EACH (struct level, level, &comparison.levels)
			close_slot(&level->host_fd);
		buffer_free(&comparison.levels);
		buffer_free(&comparison.path);
		buffer_free(&comparison.deleted_sizes);
	}
	return status < 0 ? error_wrap(err, "read the pending changes") : 0;
}

int changes_find(struct arena *arena, const struct project *project, struct changes *out,
                 struct error *err)
{
	return compare_project(arena, project, false, out, err);
}

int changes_settle(struct arena *arena, const struct project *project, struct changes *out,
                   struct error *err)
{
	return compare_project(arena, project, true, out, err);
}

/* Adds, from the top of `tree`, the indexes of the work tree `top` and of its submodules. */
static void find_indexes(struct arena *arena, const struct project_tree *tree, const char *top,
                         struct strings *out)
{
	enum { MAX_INDEXES = 1000 };
	const char *dir = git_resolve(arena, "/", git_find_dir(arena, top));
	struct strings submodules = { 0 };

	if (!dir || !inner_path_within(dir, tree->path))
		return;
	const char *path = git_join(arena, dir, "index") + strlen(tree->path) + 1;
	if (out->count == MAX_INDEXES || strings_has(out, path))
		return;
	strings_add(arena, out, path);
	git_settings_submodules(arena, top, &submodules);
	for (size_t i = 0; i < submodules.count; i++)
		find_indexes(arena, tree, git_join(arena, top, submodules.items[i]), out);
}

int changes_note_indexes(const struct project *project, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct project_tree *tree = &project->trees[project->tree_count - 1];
	AUTO_CLOSE int host_fd = changes_open_host(tree);
	struct strings paths = { 0 };

	find_indexes(&arena, tree, project->root, &paths);
	return baseline_save_indexes(index_record(&arena, tree), host_fd, &paths, err);
}

/* `name` is a whiteout in upper_fd. It becomes a directory of whiteouts. Sets errno. */
static int split_whiteout(int upper_fd, const char *name, int host_fd)
{
	AUTO_CLOSEDIR DIR *host = file_open_dir(host_fd, ".");
	struct stat seen;

	if (!host || fstat(host_fd, &seen) < 0 || unlinkat(upper_fd, name, 0) < 0 ||
	    mkdirat(upper_fd, name, 0) < 0 ||
	    fchmodat(upper_fd, name, seen.st_mode & ALLPERMS, 0) < 0)
		return -1;
	AUTO_CLOSE int fd = file_open_beneath(upper_fd, name, O_PATH | O_DIRECTORY, 0);
	for (struct dirent *entry; (entry = file_next_entry(host));)
		if (mknodat(fd, entry->d_name, S_IFCHR, 0) < 0)
			return -1;
	return 0;
}

int changes_open_parent(const struct project_tree *tree, const char *path)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSE int host_top_fd = changes_open_host(tree);
	AUTO_CLOSE int fd = changes_open_upper(tree);
	const bool exists = faccessat(host_top_fd, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;

	for (const char *at = path, *slash; fd >= 0 && (slash = strchr(at, '/')); at = slash + 1) {
		const char *name = arena_copy(&arena, at, (size_t)(slash - at));
		AUTO_CLOSE int parent_fd = take_fd(&fd);
		AUTO_CLOSE int host_fd = file_open_beneath(
			host_top_fd, arena_copy(&arena, path, (size_t)(slash - path)),
			O_PATH | O_DIRECTORY, 0);
		struct stat seen;

		if (fstatat(parent_fd, name, &seen, AT_SYMLINK_NOFOLLOW) == 0 &&
		    S_ISCHR(seen.st_mode) && exists && split_whiteout(parent_fd, name, host_fd) < 0)
			return -1;
		fd = file_open_beneath(parent_fd, name, O_PATH | O_DIRECTORY, 0);
	}
	return take_fd(&fd);
}
