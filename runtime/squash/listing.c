/* listing.c - reading and searching directories. */
#include "squash/listing.h"

#include <endian.h>
#include <string.h>
#include <sys/stat.h>

/* A directory's size counts three bytes for the "." and ".." that are not stored. */
enum { UNSTORED_BYTES = 3, MAX_GROUP = 256 };

static struct listing listing_start(struct volume *volume, const struct node *directory)
{
	return (struct listing){
		.volume = volume,
		.at = directory->directory.listing,
		.size = directory->size > UNSTORED_BYTES ? directory->size - UNSTORED_BYTES : 0,
	};
}

/* The length of a name is stored less one. */
static int read_name(struct volume *volume, struct cursor *at, uint32_t stored_length,
                     char out[SQUASHFS_NAME_LEN + 1], struct error *err)
{
	if (stored_length >= SQUASHFS_NAME_LEN)
		return volume_damaged(err, "file name");

	size_t length = stored_length + 1;
	if (volume_read_metadata(volume, at, out, length, err) < 0)
		return -1;
	out[length] = '\0';
	if (strcspn(out, "/") != length || strcmp(out, ".") == 0 || strcmp(out, "..") == 0)
		return volume_damaged(err, "file name");
	return 0;
}

/* Jumps, by a large directory's index, to the last group that is past neither `name` (if there is
 * one) nor `offset`. */
static int skip_groups(struct listing *listing, const struct node *directory, const char *name,
                       uint64_t offset, struct error *err)
{
	struct volume *volume = listing->volume;
	struct cursor at = directory->rest;

	for (uint32_t i = 0; i < directory->directory.index_count; i++) {
		struct squashfs_dir_index index;
		char first[SQUASHFS_NAME_LEN + 1];

		if (volume_read_metadata(volume, &at, &index, sizeof(index), err) < 0 ||
		    read_name(volume, &at, le32toh(index.size), first, err) < 0)
			return -1;
		if (!index.index)
			return volume_damaged(err, "directory index");
		if (le32toh(index.index) > offset || (name && strcmp(first, name) > 0))
			break;
		listing->offset = le32toh(index.index);
		listing->at.block =
			volume->fs.sb.directory_table_start + le32toh(index.start_block);
		listing->at.offset =
			(size_t)((directory->directory.listing.offset + listing->offset) %
		                 SQUASHFS_METADATA_SIZE);
	}
	return 0;
}

static int read_group_header(struct listing *listing, struct error *err)
{
	struct squashfs_dir_header header;

	if (volume_read_metadata(listing->volume, &listing->at, &header, sizeof(header), err) < 0)
		return -1;
	if (le32toh(header.count) >= MAX_GROUP)
		return volume_damaged(err, "directory");
	listing->offset += sizeof(header);
	listing->left_in_group = le32toh(header.count) + 1;
	listing->group_block = le32toh(header.start_block);
	listing->group_number = le32toh(header.inode_number);
	return 0;
}

static int read_entry(struct listing *listing, struct entry *out, struct error *err)
{
	struct squashfs_dir_entry stored;

	if (listing->left_in_group == 0 && read_group_header(listing, err) < 0)
		return -1;
	if (volume_read_metadata(listing->volume, &listing->at, &stored, sizeof(stored), err) < 0 ||
	    read_name(listing->volume, &listing->at, le16toh(stored.size), out->name, err) < 0)
		return -1;
	listing->left_in_group--;
	listing->offset += sizeof(stored) + le16toh(stored.size) + 1;
	out->type = sqfs_mode(le16toh(stored.type));
	out->number = listing->group_number + (uint32_t)(int16_t)le16toh(stored.inode_number);
	out->reference = (uint64_t)listing->group_block << 16 | le16toh(stored.offset);
	return out->type ? 0 : volume_damaged(err, "directory entry");
}

static bool has_more(const struct listing *listing)
{
	return listing->offset < listing->size;
}

int listing_open(struct volume *volume, const struct node *directory, uint64_t offset,
                 struct listing *out, struct error *err)
{
	struct entry passed;

	*out = listing_start(volume, directory);
	if (skip_groups(out, directory, NULL, offset, err) < 0)
		return -1;
	while (out->offset < offset && has_more(out))
		if (read_entry(out, &passed, err) < 0)
			return -1;
	return 0;
}

int listing_next(struct listing *listing, struct entry *out, struct error *err)
{
	while (has_more(listing)) {
		struct node node = { 0 };

		if (read_entry(listing, out, err) < 0 ||
		    (S_ISCHR(out->type) &&
		     node_get(listing->volume, out->reference, &node, err) < 0))
			return -1;
		if (S_ISREG(out->type) || S_ISDIR(out->type) || S_ISLNK(out->type) ||
		    (S_ISCHR(node.mode) && node.device == 0) ||
		    (S_ISFIFO(out->type) && listing->shows_fifos))
			return 1;
	}
	return 0;
}

int listing_find(struct volume *volume, const struct node *directory, const char *name,
                 struct entry *out, struct error *err)
{
	struct listing listing = listing_start(volume, directory);
	int found;

	if (skip_groups(&listing, directory, name, UINT64_MAX, err) < 0)
		return -1;
	while ((found = listing_next(&listing, out, err)) > 0) {
		int order = strcmp(out->name, name);
		if (order >= 0)
			return order == 0;
	}
	return found;
}
