/* script.c - source code as editors save it, and the mark of a script that is only lent. */
#include "base/script.h"

#include <stdint.h>
#include <string.h>
#include <time.h>

#define UTF8_BOM "\xef\xbb\xbf"

static bool starts_with(const char *text, size_t size, const char *prefix)
{
	return size >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

int script_check(const char *text, size_t size, struct error *err)
{
	if (starts_with(text, size, "\xff\xfe") || starts_with(text, size, "\xfe\xff"))
		return error_set(err, ERROR_INVALID, "the code is UTF-16; save it as UTF-8");
	return 0;
}

static bool has_bare_lf(const char *text, const char *end)
{
	for (const char *lf = text; (lf = memchr(lf, '\n', (size_t)(end - lf))); lf++)
		if (lf == text || lf[-1] != '\r')
			return true;
	return false;
}

void script_clean(const char *text, size_t size, struct buffer *out)
{
	const char *end = text + size;

	if (starts_with(text, size, UTF8_BOM))
		text += strlen(UTF8_BOM);
	if (!has_bare_lf(text, end)) {
		/* A shell's $(cat FILE) takes the last LF away and leaves its CR. */
		end -= end > text && end[-1] == '\r';
		for (const char *cr; (cr = memmem(text, (size_t)(end - text), "\r\n", 2));
		     text = cr + 1)
			buffer_add(out, text, (size_t)(cr - text));
	}
	buffer_add(out, text, (size_t)(end - text));
}

static long marking_nanoseconds(const char *name, const struct stat *file)
{
	uint64_t hash = file->st_ino;

	for (; *name; name++)
		hash = (hash ^ (unsigned char)*name) * 0x100000001b3;
	return (long)(hash % 1000000000);
}

int script_mark(int fd, const char *name)
{
	struct timespec times[2] = { { .tv_nsec = UTIME_OMIT } };
	struct stat file;

	if (fstat(fd, &file) < 0 || fchmod(fd, S_ISVTX | 0755) < 0)
		return -1;
	/* In the past, or make would warn of it. */
	times[1] = (struct timespec){ time(NULL) - 1, marking_nanoseconds(name, &file) };
	return futimens(fd, times);
}

bool script_is_marked(const char *name, const struct stat *file)
{
	return S_ISREG(file->st_mode) && (file->st_mode & S_ISVTX) &&
	       file->st_mtim.tv_nsec == marking_nanoseconds(name, file);
}
