/* diff.c - what differs between two snapshots: a merge of their entries, which are in one order. */
#include "snapshot/diff.h"

#define AUTO_SIDE __attribute__((cleanup(side_free)))

struct side {
	struct reader *reader;
	bool ended;
	struct buffer path;
	struct digest essence;
	struct buffer linked_essences;
};

static void side_free(struct side *side)
{
	buffer_free(&side->path);
	buffer_free(&side->linked_essences);
}

/* The fields that are compared. A hard link has those of the file that it names. */
static struct digest essence_of(const struct side *side)
{
	const struct reader *reader = side->reader;
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct entry entry = reader->entry;

	if (entry.kind == ENTRY_HARD_LINK)
		return digests_in(&side->linked_essences).items[entry.number];
	entry.place = (struct place){ .name = "" };
	entry.linked = false;
	entry.mtime = (struct timespec){ 0 };
	entry_write(&bytes, &entry);
	buffer_add(&bytes, reader->chunks.items, reader->chunks.count * DIGEST_SIZE);
	return digest_of(bytes.data, bytes.size);
}

static int advance(struct side *side, struct error *err)
{
	const struct entry *entry = &side->reader->entry;
	int more;

	while ((more = reader_next(side->reader, err)) > 0 && entry->place.depth == 0)
		continue;
	side->ended = more == 0;
	if (more <= 0)
		return more;
	place_path(&entry->place, &side->path);
	side->essence = essence_of(side);
	if (entry->linked)
		buffer_add(&side->linked_essences, &side->essence, DIGEST_SIZE);
	return 0;
}

/* Depth first, so a slash sorts before every byte that a name can have. */
static int rank(char byte)
{
	return byte == '/' ? 1 : byte ? (unsigned char)byte + 1 : 0;
}

static int compare_sides(const struct side *from, const struct side *to)
{
	const char *a = from->path.data, *b = to->path.data;

	if (from->ended || to->ended)
		return from->ended - to->ended;
	for (; *a && *a == *b; a++)
		b++;
	return rank(*a) - rank(*b);
}

static void report(struct side *side, enum change change, diff_sink *sink, void *context)
{
	if (side->reader->entry.kind == ENTRY_DIRECTORY)
		buffer_add_text(&side->path, "/");
	sink(context, change, &side->path);
}

int diff_snapshots(struct reader *from, struct reader *to, diff_sink *sink, void *context,
                   struct error *err)
{
	AUTO_SIDE struct side old = { .reader = from }, new = { .reader = to };

	for (int order = 0;;) {
		if ((order <= 0 && advance(&old, err) < 0) ||
		    (order >= 0 && advance(&new, err) < 0))
			return -1;
		if (old.ended && new.ended)
			return 0;
		order = compare_sides(&old, &new);
		if (order < 0)
			report(&old, CHANGE_REMOVED, sink, context);
		else if (order > 0)
			report(&new, CHANGE_ADDED, sink, context);
		else if (!digest_equal(&old.essence, &new.essence))
			report(&new, CHANGE_MODIFIED, sink, context);
	}
}
