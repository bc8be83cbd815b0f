/* walk.c - going through the tree of a volume. */
#include "squash/walk.h"

#include <string.h>
#include <sys/stat.h>

#include "base/scope.h"

static bool seen_before(struct volume_walk *walk, const struct node *node)
{
	unsigned char *byte = &walk->seen[node->number / 8], bit = 1U << node->number % 8;
	bool seen = *byte & bit;

	*byte |= bit;
	return seen;
}

static int visit_entry(struct volume_walk *walk, struct visited_entry *found, struct error *err)
{
	const struct node *node = &found->node;

	if (++walk->entries > VOLUME_MAX_FILES)
		return error_set(err, ERROR_INVALID,
		                 "the image has more than %d files; use a smaller one",
		                 VOLUME_MAX_FILES);
	if (node_get(walk->volume, found->entry.reference, &found->node, err) < 0)
		return -1;
	found->again = seen_before(walk, node);
	if ((node->mode & S_IFMT) != found->entry.type ||
	    (found->again && (S_ISDIR(node->mode) || node->links < 2)))
		return volume_damaged(err, "directory tree");
	return walk->visit(walk, found, err);
}

int walk_directory(struct volume_walk *walk, const struct node *directory, struct error *err)
{
	char previous[SQUASHFS_NAME_LEN + 1] = "";
	struct visited_entry found;
	struct listing listing;
	int status;

	if (++walk->depth > WALK_MAX_DEPTH)
		return error_set(err, ERROR_INVALID,
		                 "the image nests directories more than %d deep; use a flatter one",
		                 WALK_MAX_DEPTH);
	if (listing_open(walk->volume, directory, 0, &listing, err) < 0)
		return -1;
	listing.shows_fifos = walk->shows_fifos;
	while ((status = listing_next(&listing, &found.entry, err)) > 0) {
		if (strcmp(previous, found.entry.name) >= 0)
			return volume_damaged(err, "order of names");
		if (visit_entry(walk, &found, err) < 0)
			return -1;
		memcpy(previous, found.entry.name, sizeof(previous));
	}
	walk->depth--;
	return status;
}

int walk_volume(struct volume_walk *walk, struct node *root, struct error *err)
{
	AUTO_FREE unsigned char *seen = calloc(walk->volume->fs.sb.inodes / 8 + 1, 1);

	if (!seen)
		return error_errno(err, "read the image");
	walk->seen = seen;
	if (node_get_root(walk->volume, root, err) < 0)
		return -1;
	seen_before(walk, root);
	return walk_directory(walk, root, err);
}
