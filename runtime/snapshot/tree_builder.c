/* tree_builder.c - a tree that is put together in any order, and then written as a snapshot. */
#include "snapshot/tree_builder.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "snapshot/writer.h"

enum { DISK_BLOCK_BYTES = 4096, COPY_BYTES = 64 << 10 };

/* What the names of one file share. */
struct tree_builder_file {
	struct entry entry;
	uint64_t spool_start, spool_end, data_end, bytes;
	uint32_t name_count, link_number;
	bool written;
};

struct tree_builder_node {
	struct place place;
	struct tree_builder_node *parent;
	struct tree_builder_file *file;
	struct {
		struct tree_builder_node **items;
		size_t count;
	} children;
	size_t children_written;
};

/* Before each piece of data in the spool. */
struct piece {
	uint64_t offset, size;
};

static struct tree_builder_file *new_file(struct tree_builder *builder, const struct entry *entry)
{
	struct tree_builder_file *file = arena_alloc(&builder->arena, sizeof(*file));

	file->entry = *entry;
	file->entry.data = entry->data_size
	                           ? arena_copy(&builder->arena, entry->data, entry->data_size)
	                           : NULL;
	file->spool_start = file->spool_end = builder->spool_size;
	return file;
}

static struct tree_builder_file *implied_directory(struct tree_builder *builder)
{
	return new_file(builder, &(struct entry){ .kind = ENTRY_DIRECTORY,
	                                          .mode = 0755,
	                                          .mtime.tv_sec = time(NULL) });
}

int tree_builder_open(const char *spool_dir, uint64_t max_bytes, struct tree_builder *out,
                      struct error *err)
{
	char *path = arena_format(&out->arena, "%s/import.XXXXXX", spool_dir);
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		return error_errno(err, "create a file in %s", spool_dir);
	unlink(path);
	if (!(out->spool = fdopen(fd, "w+")))
		abort();
	out->max_bytes = max_bytes;
	out->top = arena_alloc(&out->arena, sizeof(*out->top));
	*out->top = (struct tree_builder_node){ .place.name = "", .file = implied_directory(out) };
	return 0;
}

void tree_builder_close(struct tree_builder *builder)
{
	if (builder->spool)
		fclose(builder->spool);
	digest_map_free(&builder->nodes);
	arena_free(&builder->arena);
}

static int check_size(const struct tree_builder *builder, struct error *err)
{
	if (builder->bytes <= builder->max_bytes &&
	    builder->node_count <= MIN(builder->max_bytes / DISK_BLOCK_BYTES, SNAPSHOT_MAX_ENTRIES))
		return 0;
	return error_set(
		err, ERROR_REFUSED,
		"the archive holds more data or more files than fit a --disk of %s, the most "
		"that a call may have; raise [ceilings] disk",
		units_format(UNIT_BYTES, builder->max_bytes).text);
}

/* A node that is new has no file yet. */
static struct tree_builder_node *child_of(struct tree_builder *builder,
                                          struct tree_builder_node *parent, const char *name,
                                          size_t size, bool create)
{
	char identity[sizeof(parent) + NAME_MAX];

	memcpy(mempcpy(identity, &parent, sizeof(parent)), name, size);

	struct digest key = digest_of(identity, sizeof(parent) + size);
	struct tree_builder_node *node = digest_map_find(&builder->nodes, &key);
	if (node || !create)
		return node;
	node = digest_map_add(&builder->nodes, &key, sizeof(*node));
	node->parent = parent;
	node->place = (struct place){ &parent->place, parent->place.depth + 1,
		                      arena_copy(&builder->arena, name, size) };
	*LIST_ADD(&builder->arena, &parent->children) = node;
	builder->node_count++;
	return node;
}

static int find_node(struct tree_builder *builder, const char *path, bool create,
                     struct tree_builder_node **out, struct error *err)
{
	struct tree_builder_node *node = builder->top;

	if (*path == '/')
		return error_set(err, ERROR_INVALID,
		                 "the path is absolute; make the archive with `tar -C DIR .`");
	for (size_t size; node && *path; path += size + strspn(path + size, "/")) {
		size = strcspn(path, "/");
		if (size == 1 && *path == '.')
			continue;
		if (size == 2 && strncmp(path, "..", 2) == 0)
			return error_set(err, ERROR_INVALID, "a path may not hold '..'");
		if (size > NAME_MAX)
			return error_set(err, ERROR_INVALID, "a name has at most %d bytes",
			                 NAME_MAX);
		if (!node->file)
			node->file = implied_directory(builder);
		if (node->file->entry.kind != ENTRY_DIRECTORY)
			return error_set(err, ERROR_INVALID,
			                 "the path leads through a link or a file");
		node = child_of(builder, node, path, size, create);
		if (check_size(builder, err) < 0)
			return -1;
	}
	*out = node;
	return 0;
}

static int name_file(struct tree_builder *builder, const char *path, struct tree_builder_file *file,
                     struct error *err)
{
	struct tree_builder_node *node = NULL;

	if (find_node(builder, path, true, &node, err) < 0)
		return -1;
	if (file->entry.kind != ENTRY_DIRECTORY && (node->children.count || !node->parent))
		return error_set(err, ERROR_INVALID, "a directory of that name came before it");
	if (node->file) {
		node->file->name_count--;
		builder->node_count++; /* since the file that is replaced keeps its memory */
	}
	node->file = file;
	file->name_count++;
	return check_size(builder, err);
}

int tree_builder_add(struct tree_builder *builder, const char *path, const struct entry *entry,
                     struct error *err)
{
	builder->last = new_file(builder, entry);
	return name_file(builder, path, builder->last, err);
}

int tree_builder_add_hard_link(struct tree_builder *builder, const char *path, const char *target,
                               struct error *err)
{
	struct tree_builder_node *node = NULL;

	if (find_node(builder, target, false, &node, err) < 0)
		return error_wrap(err, "its target");
	if (!node || node->file->entry.kind == ENTRY_DIRECTORY)
		return error_set(err, ERROR_INVALID, "it is a hard link to no earlier file");
	return name_file(builder, path, node->file, err);
}

int tree_builder_add_data(struct tree_builder *builder, uint64_t offset, const void *data,
                          size_t size, struct error *err)
{
	struct tree_builder_file *file = builder->last;
	const struct piece piece = { offset, size };

	if (size == 0)
		return 0;
	if (offset < file->data_end || offset > file->entry.size ||
	    size > file->entry.size - offset)
		return error_set(err, ERROR_INVALID,
		                 "its data lies outside the file, or out of order");

	/* The blocks that it touches, less one that the last piece has paid for. */
	uint64_t first = MAX(offset / DISK_BLOCK_BYTES, howmany(file->data_end, DISK_BLOCK_BYTES));
	uint64_t bytes = (howmany(offset + size, DISK_BLOCK_BYTES) - first) * DISK_BLOCK_BYTES;
	file->data_end = offset + size;
	file->bytes += bytes;
	builder->bytes += bytes;
	if (check_size(builder, err) < 0)
		return -1;
	if (fwrite(&piece, sizeof(piece), 1, builder->spool) != 1 ||
	    fwrite(data, size, 1, builder->spool) != 1)
		return error_errno(err, "put its data aside");
	file->spool_end = builder->spool_size += sizeof(piece) + size;
	return 0;
}

static int copy_data(FILE *spool, const struct tree_builder_file *file, struct writer *writer,
                     struct error *err)
{
	static char block[COPY_BYTES];
	struct piece piece;

	if (fseeko(spool, (off_t)file->spool_start, SEEK_SET) < 0)
		return error_errno(err, "read back the archive's data");
	for (uint64_t at = file->spool_start; at < file->spool_end;
	     at += sizeof(piece) + piece.size) {
		if (fread(&piece, sizeof(piece), 1, spool) != 1)
			return error_errno(err, "read back the archive's data");
		for (uint64_t done = 0; done < piece.size; done += COPY_BYTES) {
			size_t step = (size_t)MIN(piece.size - done, COPY_BYTES);
			if (fread(block, step, 1, spool) != 1)
				return error_errno(err, "read back the archive's data");
			if (writer_add_data(writer, piece.offset + done, block, step, err) < 0)
				return -1;
		}
	}
	return 0;
}

static int write_node(struct tree_builder *builder, const struct tree_builder_node *node,
                      struct writer *writer, uint32_t *linked_count, struct error *err)
{
	struct tree_builder_file *file = node->file;
	struct entry entry = file->entry;

	entry.place = node->place;
	if (file->written) {
		entry = entry_hard_link(&entry, file->link_number);
		return writer_add(writer, &entry, err);
	}
	file->written = true;
	entry.linked = file->name_count > 1;
	if (entry.linked)
		file->link_number = (*linked_count)++;
	builder->bytes += file->bytes;
	if (entry.kind == ENTRY_FILE && (copy_data(builder->spool, file, writer, err) < 0 ||
	                                 writer_end_file(writer, &entry, err) < 0))
		return -1;
	return writer_add(writer, &entry, err);
}

static int by_name(const void *a, const void *b)
{
	return strcmp((*(struct tree_builder_node *const *)a)->place.name,
	              (*(struct tree_builder_node *const *)b)->place.name);
}

static struct tree_builder_node *next_node(struct tree_builder_node *node)
{
	if (node->children.count)
		qsort(node->children.items, node->children.count, sizeof(node), by_name);
	while (node && node->children_written == node->children.count)
		node = node->parent;
	return node ? node->children.items[node->children_written++] : NULL;
}

int tree_builder_write(struct tree_builder *builder, struct object_store *objects,
                       struct revision *out, struct error *err)
{
	AUTO_WRITER struct writer writer = { .objects = objects };
	uint32_t linked_count = 0;

	builder->bytes = 0; /* counted again, without the files that were replaced */
	for (struct tree_builder_node *node = builder->top; node; node = next_node(node))
		if (write_node(builder, node, &writer, &linked_count, err) < 0)
			return -1;
	out->bytes = builder->bytes;
	return writer_finish(&writer, out, err);
}
