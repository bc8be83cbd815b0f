/* transfer.c - putting files from memory into a workspace. */
#include "engine/transfer.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

int transfer_path(struct arena *arena, const char *text, const char **out, struct error *err)
{
	AUTO_BUFFER struct buffer path = { 0 };
	const char *at = text;
	size_t top = strlen(SPEC_WORKSPACE);

	if (strncmp(at, SPEC_WORKSPACE, top) == 0 && (at[top] == '/' || !at[top]))
		at += top;
	else if (*at == '/' || !*at)
		return error_set(err, ERROR_INVALID, "'%.200s' is not a path in " SPEC_WORKSPACE,
		                 text);
	for (size_t size; *(at += strspn(at, "/")); at += size) {
		size = strcspn(at, "/");
		if (size == 2 && memcmp(at, "..", 2) == 0)
			return error_set(err, ERROR_INVALID, "the path '%.200s' may not hold ..",
			                 text);
		if (size > NAME_MAX || path.size + 1 + size > TRANSFER_MAX_PATH)
			return error_set(err, ERROR_INVALID, "the path '%.64s...' is too long",
			                 text);
		if (size > 1 || *at != '.')
			buffer_format(&path, "%s%.*s", path.size ? "/" : "", (int)size, at);
	}
	*out = path.size ? arena_text(arena, path.data) : ".";
	return 0;
}

static struct tree_node node_of(const struct file_entry *file)
{
	const mode_t file_mode = S_IFREG | (file->executable ? 0755 : 0644);

	if (file->type == FILE_ENTRY_DIRECTORY)
		return (struct tree_node){ .mode = S_IFDIR };
	return (struct tree_node){ .mode = file->type == FILE_ENTRY_LINK ? S_IFLNK : file_mode,
		                   .size = file->type == FILE_ENTRY_LINK ? strlen(file->data)
		                                                         : file->size,
		                   .data = file->data };
}

void transfer_add_original(struct merge *merge, const struct file_entry *file)
{
	const struct tree_node node = node_of(file);

	merge_add_original(merge, file->path, &node, -1);
}

static int put_file_entry(struct tree_writer *writer, struct merge *merge,
                          const struct file_entry *file, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct tree_node node = node_of(file);
	const char *name = "";
	struct stat old;

	if (merge && merge_is_untouched(merge, file->path, &node, -1))
		return 0;
	if (file->type == FILE_ENTRY_DIRECTORY)
		return tree_writer_open_directory(writer, file->path, err) < 0 ? -1 : 0;

	int dir_fd = tree_writer_open_parent(writer, &arena, file->path, &name, err);
	if (dir_fd < 0)
		return error_wrap(err, "%.200s", file->path);
	/* A script that is rewritten stays executable. */
	if (S_ISREG(node.mode) && !file->executable &&
	    fstatat(dir_fd, name, &old, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(old.st_mode))
		node.mode = old.st_mode & (S_IFMT | ACCESSPERMS);
	return merge ? merge_put(merge, writer, dir_fd, file->path, &node, -1, err)
	             : tree_writer_add(writer, file->path, &node, err);
}

int transfer_put(int dir_fd, const struct file_entries *files, struct merge *merge,
                 struct error *err)
{
	struct stat top;

	if (fstat(dir_fd, &top) < 0)
		return error_errno(err, "examine the workspace");

	const struct tree_policy policy = { LINKS_REFUSED, REPLACE_FILE_BY_FILE, .atomic = true,
		                            .use_umask = merge != NULL,
		                            .owner = geteuid() == 0 && top.st_uid != 0 ? &top
		                                                                       : NULL };
	AUTO_TREE_WRITER struct tree_writer writer = { .top_fd = dir_fd, .policy = policy };
	for (size_t i = 0; i < files->count; i++) {
		const struct file_entry *file = &files->items[i];
		if (!file->data && file->type != FILE_ENTRY_DIRECTORY)
			continue;
		if (put_file_entry(&writer, merge, file, err) == 0)
			continue;
		if (err->errnum == EISDIR || err->errnum == EACCES || err->errnum == ENOSPC)
			err->kind = ERROR_INVALID;
		return err->errnum == ENOSPC && !merge ? error_remedy(err, "raise the disk limit")
		                                       : -1;
	}
	return 0;
}

static int before_command(void *context, int workspace_fd, struct error *err)
{
	struct transfer *transfer = context;

	if (transfer_put(workspace_fd, &transfer->in, NULL, err) < 0)
		return -1;
	/* This clock stamps the files, and runs up to a tick behind the exact one. */
	clock_gettime(CLOCK_REALTIME_COARSE, &transfer->began);
	return 0;
}

static int after_command(void *context, int workspace_fd, struct error *err)
{
	return transfer_collect(workspace_fd, ".", ".", context, err);
}

void transfer_attach(struct transfer *transfer, struct run *run)
{
	run->transfer = transfer;
	run->hooks = (struct workspace_hooks){
		.before = transfer->in.count || transfer->only_changed ? before_command : NULL,
		.after = transfer->wanted.count ? after_command : NULL,
		.context = transfer,
	};
}
