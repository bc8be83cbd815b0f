/* sandbox_list.c - all of one user's sandboxes, from the keeper and the monitors. */
#include "status/sandbox_list.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/spawn.h"
#include "contract/report.h"
#include "engine/monitor_client.h"
#include "sandbox/keeper.h"

static const char *const kind_names[] = { "run", "session", "container" };
const char *const sandbox_state_names[] = { "running", "idle", "created", "exited" };

pid_t sandbox_list_start_docker(const struct paths *paths, const char *verb, const char *id,
                                int output_fd, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *argv[] = { spawn_sibling(&arena, "tuckbox-docker"), "containers", verb, id,
		               NULL };
	const int fds[] = { -1, output_fd, STDERR_FILENO };

	if (access(paths->containers, F_OK) < 0 || access(argv[0], F_OK) < 0)
		return 0;
	return spawn_start(&(struct spawn){ .argv = argv, .fds = fds, .fd_count = 3 }, err);
}

int sandbox_list_await_docker(pid_t pid, struct error *err)
{
	return pid <= 0 ? pid : spawn_wait(pid, "tuckbox-docker containers", err);
}

static int add_containers(struct arena *arena, const struct paths *paths, struct records *out,
                          struct error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	AUTO_CLOSE int fd = memfd_create("containers", MFD_CLOEXEC);

	if (fd < 0)
		return error_errno(err, "list the containers");
	if (sandbox_list_await_docker(sandbox_list_start_docker(paths, "list", NULL, fd, err),
	                              err) < 0 ||
	    lseek(fd, 0, SEEK_SET) < 0 || file_read_fd(fd, 1 << 30, &bytes, err) < 0)
		return -1;
	return daemon_parse_records(arena, &bytes, out, err);
}

/* The keeper's record stands for a run. For a monitor's sandbox it supplies only the memory. */
static void merge(struct arena *arena, const struct record *kept, struct records *list)
{
	if (kept->kind == SANDBOX_RUN)
		*LIST_ADD(arena, list) = *kept;
	for (size_t i = 0; kept->kind != SANDBOX_RUN && i < list->count; i++)
		if (list->items[i].kind == kept->kind && list->items[i].pid == kept->pid)
			list->items[i].memory_bytes = kept->memory_bytes;
}

int sandbox_list_load(struct arena *arena, const struct settings *settings, struct records *out,
                      size_t *spares, struct error *err)
{
	struct records kept = { 0 }, sessions = { 0 };

	if (keeper_list(arena, settings, &kept, err) < 0) {
		if (err->errnum == ETIME)
			return error_remedy(err, "`tuckbox stop` ends it");
		report_line("plain runs are not listed, since the keeper cannot be asked: %s",
		            err->text);
	}
	if (monitor_list(arena, &settings->paths, true, &sessions, err) < 0)
		return -1;
	for (size_t i = 0; i < sessions.count; i++) {
		const struct record *session = &sessions.items[i];
		/* Otherwise its monitor is on its way out. */
		if (session->state != STATE_IDLE || session->live || session->unsaved)
			*LIST_ADD(arena, out) = *session;
	}
	if (add_containers(arena, &settings->paths, out, err) < 0)
		return -1;
	*spares = 0;
	for (size_t i = 0; i < kept.count; i++) {
		*spares += kept.items[i].kind == SANDBOX_SPARE;
		merge(arena, &kept.items[i], out);
	}
	return 0;
}

bool record_is_up(const struct record *record)
{
	return record->state == STATE_RUNNING || record->state == STATE_IDLE;
}

uint64_t record_ms_since(uint64_t time_us)
{
	uint64_t now_us = clock_read_us(CLOCK_REALTIME);

	return now_us > time_us ? (now_us - time_us) / 1000 : 0;
}

void sandbox_list_emit(struct buffer *json, const char *key, const struct records *list)
{
	emit_open(json, key, '[');
	for (size_t i = 0; i < list->count; i++) {
		const struct record *record = &list->items[i];
		emit_open(json, NULL, '{');
		emit_text(json, "kind", kind_names[record->kind]);
		emit_text(json, "name", record->name);
		emit_text(json, "status", sandbox_state_names[record->state]);
		emit_text(json, "image", record->image);
		emit_integer(json, "ageMs", (int64_t)record_ms_since(record->created_us));
		emit_integer(json, "memoryBytes", (int64_t)record->memory_bytes);
		emit_bool(json, "unsaved", record->unsaved);
		emit_close(json, '}');
	}
	emit_close(json, ']');
}

static struct units_text format_age(uint64_t ms)
{
	static const uint64_t steps_ms[] = { 86400000, 3600000, 60000, 1000 };
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(steps_ms) && ms < 2 * steps_ms[i])
		i++;
	return units_format(UNIT_MS, ms - ms % steps_ms[i]);
}

void sandbox_list_print(const struct records *list)
{
	static const char format[] = "%-9s  %-7s  %5s  %6s  %-16s  %s\n";

	if (list->count)
		printf(format, "KIND", "STATUS", "AGE", "MEMORY", "IMAGE", "NAME");
	for (size_t i = 0; i < list->count; i++) {
		const struct record *record = &list->items[i];
		printf(format, kind_names[record->kind],
		       record->unsaved ? "unsaved" : sandbox_state_names[record->state],
		       format_age(record_ms_since(record->created_us)).text,
		       record_is_up(record) ? units_format(UNIT_BYTES, record->memory_bytes).text
		                            : "-",
		       record->image, *record->name ? record->name : "-");
	}
}
