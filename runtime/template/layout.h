/* layout.h - the address space of a saved process, as save.c describes it to resume.c.
 *
 * The two are one library, and a template holds the copy of it that made the template. So this
 * form has no version. Both run inside a sandbox, and nothing outside one reads what they write. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/prctl.h>

struct range {
	uintptr_t start, end;
};

struct mapped_range {
	struct range range;
	uint64_t offset;
	uint32_t path;         /* an offset into `paths`; 0 for anonymous memory */
	int protection, flags; /* as for mmap(2) */
	bool has_pages;        /* some of `pages` lie in it */
	bool wiped_on_fork;
	bool is_kernels; /* the vDSO or its data, which can be moved but not made */
};

enum { MAX_MAPPINGS = 4096, MAX_PAGE_RANGES = 8192, MAX_PATHS_BYTES = 128 << 10 };

struct layout_head {
	struct prctl_mm_map bounds;
	struct range stack, kernels;
	uintptr_t vdso, stack_pointer;
	uint32_t mapping_count, page_range_count, paths_bytes;
};

/* A template has the head, then the used part of each array, then the content of `pages`. */
struct saved_layout {
	struct layout_head head;
	struct mapped_range mappings[MAX_MAPPINGS];
	struct range pages[MAX_PAGE_RANGES]; /* those that no file has, and that are not blank */
	char paths[MAX_PATHS_BYTES];
};

/* What resume.c ran on, for the resumed process to unmap. */
struct leftovers {
	struct range library, stack;
};
