/* streams.c - handing a command's output to its reader. */
#include "sandbox/streams.h"

#include "base/file.h"
#include "sandbox/escape_filter.h"

/* A process has one terminal, and only the command lines, which have one thread, write to it. */
static struct escape_filter terminal_filters[2];

int streams_write(const struct streams *streams, int stream, const char *data, size_t size)
{
	AUTO_BUFFER struct buffer shown = { 0 };
	int fd = streams->output_fds[stream];

	if (fd < 0)
		return streams->sink ? streams->sink(streams->context, stream, data, size) : 0;
	if (!isatty(fd))
		return file_write_fd(fd, data, size);
	escape_filter_add(&terminal_filters[stream], data, size, &shown);
	return file_write_fd(fd, shown.data, shown.size);
}
