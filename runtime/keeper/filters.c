/* filters.c - compiled seccomp filters. */
#include "keeper/filters.h"

#include <malloc.h>
#include <seccomp.h>
#include <sys/mman.h>

#include "base/file.h"
#include "seccomp/compile.h"

enum { MAX_KEPT = 16 };

struct filter_entry {
	struct filter_entry *next; /* an older one */
	struct buffer key;
	int fd;
};

static int compile(const struct rules *rules, struct error *err)
{
	AUTO_FREE struct filter *filter = keeper_alloc(sizeof(*filter));
	AUTO_CLOSE int fd = memfd_create("filter", MFD_CLOEXEC);

	if (compile_filter(rules, filter, err) < 0)
		return -1;
	filter->arch = seccomp_arch_native();
	if (fd < 0 || file_write_fd(fd, filter, sizeof(*filter)) < 0)
		return error_errno(err, "store a filter");
	return take_fd(&fd);
}

static void forget_oldest(struct keeper *keeper)
{
	struct filter_entry **link = &keeper->filters;

	for (int i = 0; i < MAX_KEPT && *link; i++)
		link = &(*link)->next;
	if (!*link)
		return;
	close_slot(&(*link)->fd);
	buffer_free(&(*link)->key);
	free(*link);
	*link = NULL;
}

int filters_open(struct keeper *keeper, const struct rules *rules, struct error *err)
{
	AUTO_BUFFER struct buffer key = { 0 };
	struct wire wire = wire_writer(&key);
	struct filter_entry *entry = keeper->filters;

	wire_rules(&wire, (struct rules *)rules);
	while (entry && !buffer_equals(&entry->key, &key))
		entry = entry->next;
	if (!entry) {
		int fd = compile(rules, err);
		if (fd < 0)
			return -1;
		entry = keeper_alloc(sizeof(*entry));
		*entry = (struct filter_entry){ keeper->filters, key, fd };
		key = (struct buffer){ 0 };
		keeper->filters = entry;
		forget_oldest(keeper);
		malloc_trim(0);
	}
	int fd = fcntl(entry->fd, F_DUPFD_CLOEXEC, 0);
	return fd < 0 ? error_errno(err, "open a filter") : fd;
}
