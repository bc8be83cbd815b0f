/* tar_import.c - from an untrusted tar archive to the entries of a snapshot. */
#include "snapshot/tar_import.h"

#include <string.h>

#include "files/tar_reader.h"

static int add_data(void *builder, uint64_t offset, const char *data, size_t size,
                    struct error *err)
{
	return tree_builder_add_data(builder, offset, data, size, err);
}

static int describe(const struct tree_node *node, struct entry *out, struct error *err)
{
	*out = (struct entry){ .kind = entry_kind_of(node->mode),
		               .mode = node->mode & ALLPERMS,
		               .mtime = *node->mtime,
		               .size = node->size };
	if (!out->kind)
		return error_set(err, ERROR_INVALID,
		                 "a workspace cannot hold a device; leave it out");
	if (out->kind != ENTRY_SYMLINK)
		return 0;
	out->mode = ACCESSPERMS;
	out->data = node->data;
	out->data_size = strlen(node->data);
	if (out->data_size == 0 || out->data_size >= PATH_MAX)
		return error_set(err, ERROR_INVALID, "a link's target has 1 to %d bytes",
		                 PATH_MAX - 1);
	return 0;
}

static int import_entry(struct tar_reader *reader, struct tree_builder *builder, struct error *err)
{
	struct entry entry;

	if (reader->node.hard_link)
		return tree_builder_add_hard_link(builder, reader->path, reader->node.hard_link,
		                                  err);
	if (describe(&reader->node, &entry, err) < 0 ||
	    tree_builder_add(builder, reader->path, &entry, err) < 0)
		return -1;
	return entry.kind == ENTRY_FILE ? tar_reader_content(reader, add_data, builder, err) : 0;
}

int tar_import(int fd, struct tree_builder *builder, struct error *err)
{
	AUTO_TAR_READER struct tar_reader reader = { 0 };
	int more;

	if (tar_reader_open(fd, &reader, err) < 0)
		return -1;
	while ((more = tar_reader_next(&reader, err)) > 0)
		if (import_entry(&reader, builder, err) < 0)
			return error_wrap(err, "%.200s", reader.path);
	if (more == 0 && !reader.has_end_mark)
		return error_set(err, ERROR_INVALID,
		                 "not a whole tar archive: its end mark is missing");
	return more;
}
