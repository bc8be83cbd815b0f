/* mappings.c - the part of a full scan that reads address spaces. */
#include "jail/watchdog/mappings.h"

#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "jail/arithmetic.h"
#include "jail/watchdog/proc_file.h"

/* A vm_area_struct with its tree node and its anon_vma links, and a region's inode, rounded. */
enum { MAPPING_BYTES = 256, REGION_BYTES = 1280 };

struct visit {
	struct scanner *scanner;
	struct scanned_process *process;
	bool in_region; /* the lines of smaps that follow describe one */
};

static int note_mapping(const char *line, void *context)
{
	struct visit *visit = context;
	struct scanned_process *process = visit->process;
	struct scan *scan = &visit->scanner->scan;
	struct mapping mapping;

	if (proc_parse_mapping(line, visit->scanner->kernel.shmem_device, &mapping) < 0)
		return -1;
	process->weight.mappings++;
	if (mapping.kind == MAPPING_VDSO) {
		process->weight.vdso_start = mapping.start;
		process->weight.vdso_length = mapping.length;
	} else if (mapping.kind == MAPPING_MEMFD) {
		process->weight.maps_shared_memory = true;
		buffer_add(&scan->memfd_inodes, &mapping.inode, sizeof(mapping.inode));
	} else if (mapping.kind == MAPPING_REGION) {
		const struct region_mapping found = { mapping.inode, mapping.offset,
			                              mapping.start, mapping.length,
			                              process->pid,  process->thread };
		process->weight.maps_shared_memory = true;
		buffer_add(&scan->region_mappings, &found, sizeof(found));
	}
	return 0;
}

static int add_region_share(const char *line, void *context)
{
	struct visit *visit = context;
	struct mapping mapping;
	uint64_t kib;

	if (proc_parse_mapping(line, visit->scanner->kernel.shmem_device, &mapping) == 0)
		visit->in_region = mapping.kind == MAPPING_REGION;
	else if (visit->in_region && file_field(line, "Pss:", &kib) == 0)
		visit->scanner->scan.region_mapped_bytes += kib << 10;
	return 0;
}

static int read_anon_share(int proc_fd, struct scanned_process *process, struct error *err)
{
	struct proc_path path = proc_path(process->pid, process->thread, "smaps_rollup");
	AUTO_BUFFER struct buffer text = { 0 };
	int status = proc_read(proc_fd, path.text, &text, err);

	process->weight.anon_share_bytes = 0;
	if (status == 0 && proc_parse_anon_share(text.data, &process->weight.anon_share_bytes) < 0)
		return error_set(err, ERROR_SYSTEM, "/proc/%s lacks Pss_Anon", path.text);
	return status;
}

/* Reading maps takes a microsecond a line. A process that has all but slept since the last time
 * cannot have added more than a few in a hundred, though it can have mapped shared memory. */
static bool may_have_changed(const struct scan *scan, const struct scanned_process *process)
{
	enum { MAPPINGS_PER_US = 200 };
	const struct process_weight *weight = &process->weight;

	return weight->maps_shared_memory || scan->requests.total_bytes || scan->has_memfds ||
	       !weight->mappings ||
	       process->cpu_us - weight->cpu_at_maps_us > weight->mappings / MAPPINGS_PER_US;
}

static int scan_process(struct scanner *scanner, struct scanned_process *process, struct error *err)
{
	struct visit visit = { scanner, process, false };
	struct process_weight *weight = &process->weight;
	const struct scan *scan = &scanner->scan;
	size_t size_before = scan->region_mappings.size;
	pid_t pid = process->pid, thread = process->thread;

	if (may_have_changed(scan, process)) {
		weight->cpu_at_maps_us = process->cpu_us;
		weight->mappings = weight->vdso_length = 0;
		weight->maps_shared_memory = false;
		if (proc_read_lines(scanner->proc_fd, proc_path(pid, thread, "maps").text,
		                    note_mapping, &visit, err) < 0)
			return -1;
	}
	weight->kernel_bytes += weight->mappings * MAPPING_BYTES;
	if (!scan->weighs_anon)
		return 0;
	/* These two walk every page. */
	if (scan->region_mappings.size > size_before &&
	    proc_read_lines(scanner->proc_fd, proc_path(pid, thread, "smaps").text,
	                    add_region_share, &visit, err) < 0)
		return -1;
	return read_anon_share(scanner->proc_fd, process, err) < 0 ? -1 : 0;
}

static int compare(uint64_t left, uint64_t right)
{
	return (left > right) - (left < right);
}

static int by_inode_and_offset(const void *a, const void *b)
{
	const struct region_mapping *left = a, *right = b;

	return compare(left->inode, right->inode) ?: compare(left->offset, right->offset);
}

static int by_inode(const void *a, const void *b)
{
	return compare(((const struct region *)a)->inode, ((const struct region *)b)->inode);
}

static const struct region *find_known(const struct scanner *scanner, const struct region *region)
{
	const struct buffer *known = &scanner->regions;

	return known->size ? bsearch(region, known->data, known->size / sizeof(*region),
	                             sizeof(*region), by_inode)
	                   : NULL;
}

/* One region for each inode, as large as the furthest byte of it that is mapped. */
static void group_mappings(struct buffer *mappings, struct buffer *regions)
{
	struct region *last = NULL;

	if (mappings->size)
		qsort(mappings->data, mappings->size / sizeof(struct region_mapping),
		      sizeof(struct region_mapping), by_inode_and_offset);
	BUFFER_FOR_EACH (struct region_mapping, mapping, mappings) {
		if (!last || last->inode != mapping->inode) {
			buffer_add(regions, &(struct region){ .inode = mapping->inode },
			           sizeof(*last));
			last = (struct region *)(regions->data + regions->size) - 1;
		}
		last->seen_bytes = MAX(last->seen_bytes, plus(mapping->offset, mapping->length));
	}
}

/* A program can unmap the end of a region before any scan has seen it. So whatever was asked for
 * and is not explained by the new regions may belong to any of them. A request is remembered for
 * two scans, since it is heard before its mapping exists. */
static void size_regions(struct scanner *scanner)
{
	struct scan *scan = &scanner->scan;
	struct region_requests *carried = &scanner->unexplained;
	uint64_t unexplained = plus(scan->requests.total_bytes, carried->total_bytes);
	uint64_t largest = MAX(scan->requests.largest_bytes, carried->largest_bytes);
	struct buffer regions = { 0 };
	uint64_t unseen = 0;

	group_mappings(&scan->region_mappings, &regions);
	BUFFER_FOR_EACH (struct region, region, &regions)
		if (!find_known(scanner, region))
			unexplained = less(unexplained, region->seen_bytes);
	BUFFER_FOR_EACH (struct region, region, &regions) {
		const struct region *known = find_known(scanner, region);
		region->seen_bytes = MAX(region->seen_bytes, known ? known->seen_bytes : 0);
		region->worst_bytes = known ? known->worst_bytes
		                            : MIN(largest, plus(region->seen_bytes, unexplained));
		scan->region_size_bytes = plus(scan->region_size_bytes, region->seen_bytes);
		unseen = plus(unseen, less(region->worst_bytes, region->seen_bytes));
	}
	scanner->unseen_region_bytes = MIN(unseen, plus(scanner->unseen_region_bytes, unexplained));
	scan->region_size_bytes = plus(scan->region_size_bytes, scanner->unseen_region_bytes);
	*carried = (struct region_requests){ MIN(unexplained, scan->requests.total_bytes),
		                             scan->requests.largest_bytes };
	buffer_free(&scanner->regions);
	scanner->regions = regions;
}

int mappings_scan(struct scanner *scanner, struct error *err)
{
	struct scan *scan = &scanner->scan;

	scan->region_mappings.size = 0;
	scan->region_size_bytes = scan->region_mapped_bytes = 0;
	BUFFER_FOR_EACH (struct scanned_process, process, &scan->processes)
		if (!process->borrows && scan_process(scanner, process, err) < 0)
			return -1;
	size_regions(scanner);
	scan->ownerless_bytes += scanner->regions.size / sizeof(struct region) * REGION_BYTES;
	return 0;
}
