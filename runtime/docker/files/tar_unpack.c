/* tar_unpack.c - a tar to a tree, by the rules of `docker cp`. */
#include <string.h>

#include "docker/files/tar.h"
#include "files/inner_path.h"
#include "files/tar_reader.h"

int tar_count(struct tar_usage *usage, uint64_t bytes, struct error *err)
{
	if (++usage->entries > TAR_MAX_ENTRIES || bytes > TAR_MAX_BYTES - usage->bytes)
		return error_set(err, ERROR_REFUSED,
		                 "one copy takes at most %d GiB and %d files; copy it in parts",
		                 (int)(TAR_MAX_BYTES >> 30), TAR_MAX_ENTRIES);
	usage->bytes += bytes;
	return 0;
}

static int unpack_entry(struct tree_writer *writer, const char *base, tar_filter *leaves_out,
                        const struct tar_reader *reader, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *path = reader->path;
	struct tree_node node = reader->node;

	if (leaves_out &&
	    leaves_out(inner_path_resolve(&arena, arena_format(&arena, "/%s/%s", base, path)),
	               node.mode))
		return 0;
	if (S_ISCHR(node.mode) || S_ISBLK(node.mode))
		return error_set(err, ERROR_UNSUPPORTED,
		                 "%.400s is a device, which cannot be copied", path);
	/* The destination itself keeps its mode. */
	if (S_ISDIR(node.mode) && !path[strspn(path, "./")] && !strstr(path, ".."))
		return 0;
	node.mode &= S_IFMT | ACCESSPERMS | (S_ISDIR(node.mode) ? S_ISVTX : 0);
	if (node.hard_link)
		node.hard_link = arena_format(&arena, "%s/%s", base, node.hard_link);
	return tree_writer_add(writer, arena_format(&arena, "%s/%s", base, path), &node, err);
}

int tar_unpack(int in_fd, int root_fd, const char *base, enum tree_links links,
               tar_filter *leaves_out, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_TAR_READER struct tar_reader reader = { 0 };
	AUTO_TREE_WRITER struct tree_writer writer = {
		.top_fd = root_fd, .policy = { links, REPLACE_FILE_BY_FILE, .atomic = true }
	};
	struct tar_usage usage = { 0 };
	int more;

	base = inner_path_resolve(&arena, arena_format(&arena, "/%s", base));
	if (tar_reader_open(in_fd, &reader, err) < 0)
		return -1;
	while ((more = tar_reader_next(&reader, err)) > 0)
		if (tar_count(&usage, reader.node.size, err) < 0 ||
		    unpack_entry(&writer, base[1] ? base : ".", leaves_out, &reader, err) < 0)
			return -1;
	return more;
}
