/* limits.c - the table of limits. */
#include "contract/limits.h"

#include <string.h>

#define MIB(count) ((uint64_t)(count) << 20)

const struct limit_row limit_rows[LIMIT_COUNT] = {
	[LIMIT_TIMEOUT] = { "timeout", "timeout", "timeout", UNIT_MS, 1, 30000, 300000,
	                    "wall-clock time" },
	[LIMIT_CPU_TIME] = { "cpu-time", "cpu_time", "cpuTime", UNIT_MS, 1, LIMIT_NONE, LIMIT_NONE,
	                     "CPU time of all its processes together" },
	[LIMIT_OUTPUT] = { "output", "output", "output", UNIT_BYTES, 1, MIB(16), MIB(1024),
	                   "stdout and stderr together" },
	[LIMIT_COMPILE_TIMEOUT] = { "compile-timeout", "compile_timeout", "compileTimeout", UNIT_MS,
	                            1, 30000, 300000, "wall-clock time of compiling" },
	[LIMIT_MEMORY] = { "memory", "memory", "memory", UNIT_BYTES, MIB(1), MIB(256), MIB(2048),
	                   "memory of all its processes together" },
	[LIMIT_DISK] = { "disk", "disk", "disk", UNIT_BYTES, 4096, MIB(100), MIB(1024),
	                 "all that it writes" },
	[LIMIT_CPUS] = { "cpus", "cpus", "cpus", UNIT_MILLICORES, 10, LIMIT_NONE, LIMIT_NONE,
	                 "CPU quota in cores" },
	[LIMIT_CPU_SHARES] = { "cpu-shares", "cpu_shares", "cpuShares", UNIT_COUNT, 2, 512, 2048,
	                       "CPU weight under contention" },
	[LIMIT_PIDS] = { "pids", "pids", "pids", UNIT_COUNT, 1, 512, 4096,
	                 "processes and threads" },
	[LIMIT_OPEN_FILES] = { "open-files", "open_files", "openFiles", UNIT_COUNT, 8, 1024,
	                       LIMIT_NONE, "open files of each process" },
	[LIMIT_IO_READ] = { "io-read", "io_read", "ioRead", UNIT_BYTES, 1024, LIMIT_NONE,
	                    LIMIT_NONE, "bytes a second read from host disks" },
	[LIMIT_IO_WRITE] = { "io-write", "io_write", "ioWrite", UNIT_BYTES, 1024, LIMIT_NONE,
	                     LIMIT_NONE, "bytes a second written to host disks" },
};

int limit_find(const char *name)
{
	for (int i = 0; i < LIMIT_COUNT; i++) {
		const struct limit_row *row = &limit_rows[i];
		if (strcmp(name, row->option) == 0 || strcasecmp(name, row->key) == 0 ||
		    strcmp(name, row->field) == 0)
			return i;
	}
	return -1;
}

int limit_parse(enum limit limit, const char *text, uint64_t *out, struct error *err)
{
	const struct limit_row *row = &limit_rows[limit];
	uint64_t value = LIMIT_NONE;

	if (strcasecmp(text, "none") != 0 && units_parse(row->unit, text, &value, err) < 0)
		return -1;
	if (value < row->least)
		return error_set(err, ERROR_INVALID, "'%.64s' is too small; the least is %s", text,
		                 limit_format(limit, row->least).text);
	*out = value;
	return 0;
}

struct units_text limit_format(enum limit limit, uint64_t value)
{
	if (!limit_in_force(value))
		return (struct units_text){ "none" };
	return units_format(limit_rows[limit].unit, value);
}

void limits_override(struct limits *limits, const struct limits *layer)
{
	for (int i = 0; i < LIMIT_COUNT; i++)
		if (layer->value[i])
			limits->value[i] = layer->value[i];
}
