/* regions.c - anonymous shared memory, for the watchdog.
 *
 * A region keeps its pages while any part of it is mapped, also those that no process has touched
 * or has in its page tables, and only root may ask how many they are. So they are taken to be as
 * many as the host's shared memory has grown by, within what the regions could hold. */
#include "jail/watchdog/regions.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "jail/watchdog/proc_scan.h"

static const char region_name[] = " /dev/zero (deleted)\n";

struct region {
	uint64_t inode, extent_bytes;
	bool seen;
};

static int by_inode(const void *a, const void *b)
{
	uint64_t left = ((const struct region *)a)->inode,
		 right = ((const struct region *)b)->inode;

	return (left > right) - (left < right);
}

/* "START-END PERMISSIONS OFFSET DEVICE INODE NAME". Only a shared mapping has this name, but a
 * program that gives it to a file harms only itself. */
static bool parse_region(char *line, struct region *out)
{
	size_t size = strlen(line), name_size = strlen(region_name);
	char *at = line;

	if (size < name_size || strcmp(line + size - name_size, region_name) != 0)
		return false;
	uint64_t start = strtoull(at, &at, 16);
	uint64_t end = strtoull(at + 1, &at, 16);
	uint64_t offset = strtoull(at + strlen(" rw-s"), &at, 16);
	uint64_t inode = strtoull(strchrnul(at + 1, ' '), NULL, 10);
	*out = (struct region){ inode, offset + end - start, true };
	return true;
}

/* Adds the member's regions to `found`. From smaps, also returns its share of their pages. */
static uint64_t scan(const struct jail *jail, const struct member *member, const char *file,
                     struct buffer *found)
{
	AUTO_CLOSE int fd = proc_scan_open(jail, member, file);
	FILE *lines = fd < 0 ? NULL : fdopen(fd, "r");
	AUTO_FREE char *line = NULL;
	uint64_t bytes = 0;
	bool inside = false;
	size_t capacity = 0;

	if (!lines)
		return 0;
	take_fd(&fd);
	while (getline(&line, &capacity, lines) > 0) {
		struct region region;
		if (parse_region(line, &region)) {
			buffer_add(found, &region, sizeof(region));
			inside = true;
		} else if (inside && strncmp(line, "Pss:", 4) == 0) {
			bytes += file_field(line, "Pss:") << 10;
			inside = false;
		}
	}
	fclose(lines);
	return bytes;
}

/* Keeps one entry for each region that was seen now, at the largest extent it ever had. Returns
 * the sum of the extents. */
static uint64_t merge(struct buffer *known)
{
	struct region *regions = (struct region *)known->data;
	size_t count = known->size / sizeof(*regions), kept = 0;
	uint64_t sum = 0;

	if (count)
		qsort(regions, count, sizeof(*regions), by_inode);
	for (size_t i = 0; i < count;) {
		struct region whole = regions[i];
		for (i++; i < count && regions[i].inode == whole.inode; i++) {
			whole.extent_bytes = MAX(whole.extent_bytes, regions[i].extent_bytes);
			whole.seen |= regions[i].seen;
		}
		if (!whole.seen)
			continue;
		regions[kept++] = (struct region){ whole.inode, whole.extent_bytes, false };
		sum = plus(sum, whole.extent_bytes);
	}
	known->size = kept * sizeof(*regions);
	return sum;
}

uint64_t regions_read(struct jail *jail, bool any_mapped, uint64_t known_bytes)
{
	struct regions *regions = &jail->watch.regions;
	const struct proc_scan *census = &jail->census;
	int64_t others_bytes = jail->watch.host.shared_bytes - (int64_t)known_bytes;
	uint64_t grown = (uint64_t)MAX(others_bytes - regions->base_bytes, 0), mapped = 0;

	regions->base_bytes = MIN(regions->base_bytes, others_bytes);
	if (!any_mapped && !regions->known.size && grown < MIB(1))
		return 0;
	for (size_t i = 0; i < census->count; i++) {
		size_t size = regions->known.size;
		scan(jail, &census->members[i], "maps", &regions->known);
		if (regions->known.size > size)
			mapped += scan(jail, &census->members[i], "smaps", &regions->known);
	}
	uint64_t extent = merge(&regions->known);
	if (!extent)
		regions->base_bytes = others_bytes;
	return MIN(extent, MAX(mapped, grown));
}
