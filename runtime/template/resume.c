/* resume.c - turning a process that has just been executed into a copy of a template.
 *
 * As an auditor of the loader, this runs before the program's libraries are loaded. It leaves the
 * process its arguments, variables and descriptors, and gives it the template's memory. That is
 * copied, not mapped, so it behaves and is charged as the process's own.
 *
 * If any step fails, as when a random address is taken, the command is executed afresh. */
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "contract/template.h"
#include "template/layout.h"
#include "template/machine.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

/* A program's stack may be 8 MiB, and the kernel keeps 256 pages free below that. */
enum { STACK_BYTES = 8 << 20, STACK_GAP_PAGES = 256, OWN_STACK_BYTES = 16 << 10 };

/* From the linker: the two ends of this library. */
extern char __ehdr_start[] __attribute__((visibility("hidden")));
extern char _end[] __attribute__((visibility("hidden")));

struct resumer {
	struct saved_layout layout;
	uint64_t position; /* in the template */
	uintptr_t page_bytes, vdso;
	const char *program; /* the path that was executed, which lies at the top of the stack */
};

static uintptr_t size_of(struct range range)
{
	return range.end - range.start;
}

static uintptr_t end_of(const char *text)
{
	while (*text++)
		;
	return (uintptr_t)text;
}

static struct range whole_pages(const struct resumer *resumer, uintptr_t start, uintptr_t end)
{
	uintptr_t mask = resumer->page_bytes - 1;

	return (struct range){ start & ~mask, (end + mask) & ~mask };
}

static void read_auxiliary(struct resumer *resumer, const Elf64_auxv_t *entry)
{
	resumer->vdso = 0;
	for (; entry->a_type != AT_NULL; entry++)
		if (entry->a_type == AT_PAGESZ)
			resumer->page_bytes = entry->a_un.a_val;
		else if (entry->a_type == AT_SYSINFO_EHDR)
			resumer->vdso = entry->a_un.a_val;
		else if (entry->a_type == AT_EXECFN)
			resumer->program = (const char *)entry->a_un.a_val; /* NOLINT */
}

static bool read_next(struct resumer *resumer, uintptr_t address, size_t size)
{
	long done = SYSCALL(pread64, TEMPLATE_FD, address, size, resumer->position);

	resumer->position += size;
	return done == (long)size;
}

static bool read_layout(struct resumer *resumer)
{
	struct saved_layout *layout = &resumer->layout;
	const struct layout_head *head = &layout->head;

	resumer->position = TEMPLATE_LIBRARY_BYTES;
	return read_next(resumer, (uintptr_t)head, sizeof(*head)) &&
	       head->mapping_count <= MAX_MAPPINGS && head->page_range_count <= MAX_PAGE_RANGES &&
	       head->paths_bytes <= MAX_PATHS_BYTES &&
	       read_next(resumer, (uintptr_t)layout->mappings,
	                 head->mapping_count * sizeof(*layout->mappings)) &&
	       read_next(resumer, (uintptr_t)layout->pages,
	                 head->page_range_count * sizeof(*layout->pages)) &&
	       read_next(resumer, (uintptr_t)layout->paths, head->paths_bytes);
}

/* Nothing lies above the highest of the three. */
static bool unmap_all_but(const struct range kept[3])
{
	for (uintptr_t at = 0;;) {
		const struct range *next = NULL;
		for (const struct range *range = kept; range < kept + 3; range++)
			if (range->end > at && (!next || range->start < next->start))
				next = range;
		if (!next)
			return true;
		if (next->start > at && SYSCALL(munmap, at, next->start - at) < 0)
			return false;
		at = next->end;
	}
}

static bool map_at(struct range range, int protection, int flags, long fd, uint64_t offset)
{
	return SYSCALL(mmap, range.start, size_of(range), protection,
	               flags | MAP_FIXED_NOREPLACE | (fd < 0 ? MAP_ANONYMOUS : 0), fd,
	               fd < 0 ? 0 : offset) == (long)range.start;
}

/* The C library has the addresses of the vDSO's functions. */
static bool move_kernels(const struct resumer *resumer, struct range range)
{
	uintptr_t from = range.start - resumer->layout.head.vdso + resumer->vdso;

	return map_at(range, PROT_NONE, MAP_PRIVATE, -1, 0) &&
	       SYSCALL(mremap, from, size_of(range), size_of(range), MREMAP_MAYMOVE | MREMAP_FIXED,
	               range.start) == (long)range.start;
}

static bool map_one(const struct resumer *resumer, const struct mapped_range *mapping, long fd)
{
	struct range range = mapping->range;

	if (mapping->is_kernels)
		return move_kernels(resumer, range);
	return map_at(range, mapping->protection | (mapping->has_pages ? PROT_WRITE : 0),
	              mapping->flags, fd, mapping->offset) &&
	       (!mapping->wiped_on_fork ||
	        SYSCALL(madvise, range.start, size_of(range), MADV_WIPEONFORK) == 0);
}

static bool map_all(const struct resumer *resumer)
{
	const struct saved_layout *layout = &resumer->layout;
	bool mapped = true;
	long fd = -1;

	for (uint32_t i = 0, count = layout->head.mapping_count; i < count && mapped; i++) {
		const struct mapped_range *mapping = &layout->mappings[i];
		if (mapping->path && fd < 0 &&
		    (fd = SYSCALL(openat, AT_FDCWD, layout->paths + mapping->path,
		                  O_RDONLY | O_CLOEXEC)) < 0)
			return false;
		mapped = map_one(resumer, mapping, fd);
		if (fd >= 0 && (i + 1 == count || mapping[1].path != mapping->path)) {
			SYSCALL(close, fd);
			fd = -1;
		}
	}
	return mapped;
}

static bool fill_all(struct resumer *resumer)
{
	const struct saved_layout *layout = &resumer->layout;

	for (uint32_t i = 0; i < layout->head.page_range_count; i++) {
		struct range pages = layout->pages[i];
		/* One call is cheaper than a fault for each page. */
		if (size_of(pages) > resumer->page_bytes)
			SYSCALL(madvise, pages.start, size_of(pages), MADV_POPULATE_WRITE);
		if (!read_next(resumer, pages.start, size_of(pages)))
			return false;
	}
	for (uint32_t i = 0; i < layout->head.mapping_count; i++) {
		const struct mapped_range *mapping = &layout->mappings[i];
		if (mapping->has_pages && !(mapping->protection & PROT_WRITE) &&
		    SYSCALL(mprotect, mapping->range.start, size_of(mapping->range),
		            mapping->protection) < 0)
			return false;
	}
	return true;
}

static bool stack_can_grow(const struct resumer *resumer, struct range new_stack)
{
	struct range saved = resumer->layout.head.stack;

	return new_stack.start >= saved.end ||
	       new_stack.end + STACK_GAP_PAGES * resumer->page_bytes + STACK_BYTES < saved.end;
}

/* Returns only if it fails. /proc goes on showing the command, as far as `env_end`. */
static void become_template(struct resumer *resumer, int argc, char **argv, const char *env_end)
{
	struct layout_head *head = &resumer->layout.head;

	if (!read_layout(resumer))
		return;
	const struct range kept[] = {
		whole_pages(resumer, (uintptr_t)__ehdr_start, (uintptr_t)_end),
		whole_pages(resumer, (uintptr_t)resumer - OWN_STACK_BYTES,
		            end_of(resumer->program)),
		{ head->kernels.start - head->vdso + resumer->vdso,
		  head->kernels.end - head->vdso + resumer->vdso },
	};
	struct leftovers left = { kept[0], kept[1] };

	left.stack.end = whole_pages(resumer, (uintptr_t)argv[0], 0).start;
	head->bounds.arg_start = (uintptr_t)argv[0];
	head->bounds.arg_end = head->bounds.env_start = end_of(argv[argc - 1]);
	head->bounds.env_end = (uintptr_t)env_end;
	if (stack_can_grow(resumer, kept[1]) && unmap_all_but(kept) && map_all(resumer) &&
	    fill_all(resumer) &&
	    SYSCALL(prctl, PR_SET_MM, PR_SET_MM_MAP, &head->bounds, sizeof(head->bounds)) == 0 &&
	    SYSCALL(close, TEMPLATE_FD) == 0)
		machine_resume(head->stack_pointer, &left);
}

/* The variables that are tuckbox's come last, from `own` on. */
__attribute__((noinline)) static _Noreturn void resume(int argc, char **argv, char **envp,
                                                       char **own)
{
	struct resumer resumer;
	char **end = own;

	while (*end)
		end++;
	read_auxiliary(&resumer, (const Elf64_auxv_t *)(end + 1));
	become_template(&resumer, argc, argv, *own);

	*own = NULL;
	SYSCALL(close, TEMPLATE_FD);
	SYSCALL(execve, resumer.program, argv, envp);
	for (;;)
		SYSCALL(exit_group, 125);
}

__attribute__((constructor)) static void start(int argc, char **argv, char **envp)
{
	for (char **variable = envp; *variable; variable++)
		if (match_prefix(*variable, TEMPLATE_RESUME_VARIABLE))
			resume(argc, argv, envp, variable);
	SYSCALL(close, TEMPLATE_FD);
}
