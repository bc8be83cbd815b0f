/* save.c - writing this process's memory to stdout. */
#include "template/save.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "template/layout.h"
#include "template/machine.h"

/* Bits of an entry in /proc/PID/pagemap. */
#define PAGE_PRESENT (1ULL << 63)
#define PAGE_SWAPPED (1ULL << 62)
#define PAGE_OF_FILE (1ULL << 61)

/* It lies in a mapping of its own, which is not saved. */
struct saver {
	struct saved_layout layout;
	uintptr_t page_bytes;
	long pagemap_fd;
	uint64_t entries[4096];
	char smaps[16 << 20];
};

static void require(bool condition)
{
	if (!condition)
		SYSCALL(exit_group, 1);
}

/* `out` starts as zeros. */
static void read_text(const char *path, char *out, size_t room)
{
	long fd = SYSCALL(openat, AT_FDCWD, path, O_RDONLY), size;

	for (; (size = SYSCALL(read, fd, out, room)) > 0; out += size)
		require((room -= (size_t)size) > 0);
	require(size == 0);
	SYSCALL(close, fd);
}

/* Moves past the number and the character that ends it. */
static uint64_t take_number(const char **at, unsigned base)
{
	for (uint64_t value = 0;;) {
		char digit = *(*at)++;
		if (digit >= '0' && digit <= '9')
			value = value * base + (unsigned)(digit - '0');
		else if (digit >= 'a' && digit <= 'f')
			value = value * base + (unsigned)(digit - 'a' + 10);
		else
			return value;
	}
}

static const char *after(const char *at, char mark)
{
	while (*at && *at++ != mark)
		;
	return at;
}

uint64_t save_stat_field(int number)
{
	char text[2048] = "";
	const char *at = text;

	read_text("/proc/self/stat", text, sizeof(text));
	for (const char *next = text; *(next = after(next, ')'));)
		at = next;
	for (int field = 2; field < number; field++)
		at = after(at, ' ');
	return take_number(&at, 10);
}

static bool line_has(const char *at, const char *word)
{
	for (; *at && *at != '\n'; at++)
		if (match_prefix(at, word))
			return true;
	return false;
}

static void add_pages(struct saved_layout *layout, struct mapped_range *mapping, struct range pages)
{
	uint32_t *count = &layout->head.page_range_count;

	require(mapping->protection & PROT_READ);
	mapping->has_pages = true;
	if (*count && layout->pages[*count - 1].end == pages.start) {
		layout->pages[*count - 1].end = pages.end;
		return;
	}
	require(*count < MAX_PAGE_RANGES);
	layout->pages[(*count)++] = pages;
}

static void add_written_pages(struct saver *saver, struct mapped_range *mapping)
{
	const uintptr_t page_bytes = saver->page_bytes;

	for (uintptr_t at = mapping->range.start; at < mapping->range.end;) {
		size_t count = (mapping->range.end - at) / page_bytes;
		long size = SYSCALL(pread64, saver->pagemap_fd, saver->entries,
		                    MIN(count * sizeof(uint64_t), sizeof(saver->entries)),
		                    at / page_bytes * sizeof(uint64_t));

		require(size > 0);
		for (size_t i = 0; i < (size_t)size / sizeof(uint64_t); i++, at += page_bytes)
			if (saver->entries[i] & (PAGE_PRESENT | PAGE_SWAPPED) &&
			    !(saver->entries[i] & PAGE_OF_FILE))
				add_pages(&saver->layout, mapping,
				          (struct range){ at, at + page_bytes });
	}
}

/* The mappings of one file follow each other, and share its path. */
static uint32_t add_path(struct saved_layout *layout, const char *line)
{
	const struct layout_head *head = &layout->head;
	uint32_t last = head->mapping_count ? layout->mappings[head->mapping_count - 1].path : 0;
	uint32_t *used = &layout->head.paths_bytes, start = *used;

	if (last && line[match_prefix(line, layout->paths + last)] == '\n')
		return last;
	for (; *line != '\n'; line++) {
		require(*used + 1 < MAX_PATHS_BYTES);
		layout->paths[(*used)++] = *line;
	}
	++*used;
	return start;
}

/* Returns the mapping's name, which ends with its line. */
static const char *parse_mapping(const char *at, const char *flags, struct mapped_range *out)
{
	out->range.start = take_number(&at, 16);
	out->range.end = take_number(&at, 16);
	out->protection = (at[0] == 'r' ? PROT_READ : 0) | (at[1] == 'w' ? PROT_WRITE : 0) |
	                  (at[2] == 'x' ? PROT_EXEC : 0);
	out->flags = (at[3] == 's' ? MAP_SHARED : MAP_PRIVATE) |
	             (line_has(flags, " gd") ? MAP_GROWSDOWN : 0) |
	             (line_has(flags, " nr") ? MAP_NORESERVE : 0);
	out->wiped_on_fork = line_has(flags, " wf");
	at = after(at, ' ');
	out->offset = take_number(&at, 16);
	for (at = after(after(at, ' '), ' '); *at == ' ';)
		at++;
	return at;
}

static void add_mapping(struct saver *saver, const char *line, const char *flags)
{
	struct saved_layout *layout = &saver->layout;
	struct layout_head *head = &layout->head;
	struct mapped_range mapping = { 0 };
	const char *name = parse_mapping(line, flags, &mapping);
	bool is_lost = line_has(name, " (deleted)"); /* as the file of this library is */

	/* After a fork, only the saver's own mapping is one that a fork leaves out. */
	if (line_has(flags, " dc") || match_prefix(name, "[vsyscall]"))
		return;
	require(!(mapping.flags & MAP_SHARED) || (!is_lost && !line_has(flags, " mw")));
	mapping.is_kernels = match_prefix(name, "[vdso]") || match_prefix(name, "[vvar");
	if (match_prefix(name, "[vdso]"))
		head->vdso = mapping.range.start;
	if (match_prefix(name, "[stack]"))
		head->stack = mapping.range;

	if (mapping.is_kernels) {
		head->kernels.start = head->kernels.start ?: mapping.range.start;
		head->kernels.end = mapping.range.end;
	} else if (is_lost && mapping.protection) {
		add_pages(layout, &mapping, mapping.range);
	} else {
		mapping.path = *name == '/' && !is_lost ? add_path(layout, name) : 0;
		add_written_pages(saver, &mapping);
	}
	require(head->mapping_count < MAX_MAPPINGS);
	layout->mappings[head->mapping_count++] = mapping;
}

static void describe(struct saver *saver)
{
	const char *first = saver->smaps; /* of the lines about one mapping */

	saver->pagemap_fd = SYSCALL(openat, AT_FDCWD, "/proc/self/pagemap", O_RDONLY);
	saver->layout.head.paths_bytes = 1;
	read_text("/proc/self/smaps", saver->smaps, sizeof(saver->smaps));
	for (const char *line = first; *line; line = after(line, '\n')) {
		const char *value = line + match_prefix(line, "MMUPageSize:");
		while (value > line && *value == ' ')
			value++;
		if (value > line && !saver->page_bytes)
			saver->page_bytes = take_number(&value, 10) << 10;
		if (match_prefix(line, "VmFlags:")) {
			require(saver->page_bytes);
			add_mapping(saver, first, line);
			first = after(line, '\n');
		}
	}
	saver->layout.head.bounds = (struct prctl_mm_map){
		.start_code = save_stat_field(26),
		.end_code = save_stat_field(27),
		.start_stack = save_stat_field(28),
		.start_data = save_stat_field(45),
		.end_data = save_stat_field(46),
		.start_brk = save_stat_field(47),
		.brk = (uint64_t)SYSCALL(brk, 0),
		.exe_fd = (uint32_t)-1,
	};
}

static void write_out(uintptr_t address, size_t size)
{
	for (long done; size; address += (size_t)done, size -= (size_t)done)
		require((done = SYSCALL(write, STDOUT_FILENO, address, size)) > 0);
}

_Noreturn void save_memory(uintptr_t stack_pointer)
{
	long address = SYSCALL(mmap, 0, sizeof(struct saver), PROT_READ | PROT_WRITE,
	                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
	struct saver *saver = (struct saver *)address; /* NOLINT(performance-no-int-to-ptr) */

	require(address > 0 && SYSCALL(madvise, address, sizeof(*saver), MADV_DONTFORK) == 0);
	describe(saver);

	struct saved_layout *layout = &saver->layout;
	struct layout_head *head = &layout->head;
	head->stack_pointer = stack_pointer;
	write_out((uintptr_t)head, sizeof(*head));
	write_out((uintptr_t)layout->mappings, head->mapping_count * sizeof(*layout->mappings));
	write_out((uintptr_t)layout->pages, head->page_range_count * sizeof(*layout->pages));
	write_out((uintptr_t)layout->paths, head->paths_bytes);
	for (const struct range *pages = layout->pages;
	     pages < layout->pages + head->page_range_count; pages++)
		write_out(pages->start, pages->end - pages->start);
	for (;;)
		SYSCALL(exit_group, 0);
}
