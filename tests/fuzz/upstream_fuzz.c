/* upstream_fuzz.c - a sandboxed server's bytes as a response, which can add no line to a head. */
#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "fuzz.h"
#include "http/upstream.h"

static void check_head(const struct upstream *upstream)
{
	if (upstream->status < 101 || upstream->status > 599 || upstream->start > upstream->end)
		abort();
	for (size_t i = 0; i < upstream->head.fields.count; i++) {
		const struct http_field *field = &upstream->head.fields.items[i];
		if (!*field->name || strpbrk(field->name, ": \r\n") ||
		    strpbrk(field->value, "\r\n"))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSE int fd = memfd_create("response", MFD_CLOEXEC);
	struct upstream upstream = { .fd = fd, .caller_fd = -1 };
	struct error err;
	char part[7];

	if (file_write_fd(fd, data, size) < 0 || lseek(fd, 0, SEEK_SET) < 0)
		abort();
	if (upstream_read_head(&arena, &upstream, &err) < 0)
		return 0;
	check_head(&upstream);

	size_t total = upstream.head.size;
	for (ssize_t got; (got = upstream_read_body(&upstream, part, sizeof(part))) > 0;)
		if ((total += (size_t)got) > size)
			abort();
	return 0;
}
