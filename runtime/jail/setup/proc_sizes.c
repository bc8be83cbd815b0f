/* proc_sizes.c - the files of /proc that tell the machine's size, cut to the spec's. */
#include "jail/setup/proc_sizes.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cores.h"
#include "base/file.h"

enum { REFRESH_US = 50000, MAX_FILE_BYTES = 16 << 20 };

/* A jail has one sandbox. */
static bool hides_cores;
static uint64_t refreshed_us;

/* In place, since the file is mounted. No text is shorter than the one before it. */
static int store(const struct jail *jail, const char *name, const struct buffer *text,
                 struct error *err)
{
	AUTO_CLOSE int fd = openat(jail->generated_fd, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);

	if (fd < 0 || file_write_fd(fd, text->data, text->size) < 0)
		return error_errno(err, "write /proc/%s", name);
	return 0;
}

static int write_meminfo(const struct jail *jail, struct error *err)
{
	const uint64_t total = jail->spec->memory_bytes, left = less(total, jail->memory.bytes);
	const struct {
		const char *name;
		uint64_t bytes;
	} rows[] = {
		{ "MemTotal:", total },
		{ "MemFree:", left },
		{ "MemAvailable:", left },
		{ "Buffers:", 0 },
		{ "Cached:", 0 },
		{ "SwapCached:", 0 },
		{ "Active:", total - left },
		{ "Inactive:", 0 },
		{ "SwapTotal:", 0 },
		{ "SwapFree:", 0 },
		{ "Shmem:", 0 },
		{ "Slab:", 0 },
		{ "SReclaimable:", 0 },
		{ "CommitLimit:", total },
		{ "Committed_AS:", total - left },
	};
	AUTO_BUFFER struct buffer text = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		buffer_format(&text, "%-14s%10" PRIu64 " kB\n", rows[i].name, rows[i].bytes >> 10);
	return store(jail, "meminfo", &text, err);
}

/* Copies the host's file without the records of the other cores. A core's record starts with
 * `prefix` and then its number, and every record ends with `end`. */
static int write_for_cores(const struct jail *jail, const char *name, const char *prefix,
                           const char *end, struct error *err)
{
	AUTO_BUFFER struct buffer host = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	cpu_set_t cores;

	if (cores_first(0, jail->spec->cores, &cores) < 0)
		return error_errno(err, "find the processors");
	if (file_read(jail->host_proc_fd, name, MAX_FILE_BYTES, &host, err) < 0)
		return -1;
	for (const char *record = host.data, *next; *record; record = next) {
		const char *last = strstr(record, end);
		const char *number =
			strncmp(record, prefix, strlen(prefix)) == 0 ? record + strlen(prefix) : "";
		next = last ? last + strlen(end) : record + strlen(record);
		if (!isdigit((unsigned char)*number) ||
		    CPU_ISSET(strtoul(number, NULL, 10), &cores))
			buffer_add(&text, record, (size_t)(next - record));
	}
	return store(jail, name, &text, err);
}

/* The padding covers the rest of a longer number until the file has been cut. */
static void write_memory_current(const struct jail *jail)
{
	AUTO_CLOSE int fd = file_open_beneath(jail->generated_fd,
	                                      "root/sys/fs/cgroup/memory.current", O_WRONLY, 0);
	char text[24];
	int size = snprintf(text, sizeof(text), "%" PRIu64 "\n", jail->memory.bytes);

	memset(text + size, '\n', sizeof(text) - (size_t)size);
	if (fd >= 0 && file_write_fd(fd, text, sizeof(text)) == 0)
		(void)!ftruncate(fd, size);
}

static int write_changing(const struct jail *jail, struct error *err)
{
	refreshed_us = clock_now_us();
	write_memory_current(jail);
	if (write_meminfo(jail, err) < 0)
		return -1;
	return hides_cores ? write_for_cores(jail, "stat", "cpu", "\n", err) : 0;
}

int proc_sizes_prepare(struct jail *jail, struct error *err)
{
	hides_cores = jail->spec->cores < (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
	return hides_cores ? write_for_cores(jail, "cpuinfo", "processor\t: ", "\n\n", err) : 0;
}

int proc_sizes_create(struct jail *jail, struct strings *out, struct error *err)
{
	strings_split(&jail->arena, out, hides_cores ? "meminfo stat cpuinfo" : "meminfo", " ");
	return write_changing(jail, err);
}

void proc_sizes_refresh(const struct jail *jail, uint64_t now_us)
{
	struct error ignored;

	if (now_us >= refreshed_us + REFRESH_US)
		write_changing(jail, &ignored);
}
