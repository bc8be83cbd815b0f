/* housekeep.c - containers for `tuckbox status`, `cleanup` and `stop`, which start this.
 *
 *     tuckbox-docker containers remove ID...    running or not
 *     tuckbox-docker containers stop            all that run
 *     tuckbox-docker containers sweep           what killed processes left
 *     tuckbox-docker containers list            writes a struct record for each */
#include <stdio.h>
#include <string.h>

#include "contract/report.h"
#include "docker/cli/cli.h"
#include "docker/container/control.h"
#include "docker/container/layout.h"
#include "docker/container/listing.h"

enum { STOP_GRACE_MS = 2000 };

static void write_record(const struct container *container)
{
	const struct container_state *state = &container->state;
	const char *default_name = id_default_name(&container->store->arena, container->id);
	int64_t changed_ns =
		state->status == STATE_EXITED ? state->finished_ns : container->created_ns;
	struct record record = { .version = protocol_version(),
		                 .kind = SANDBOX_CONTAINER,
		                 .state = state->status,
		                 .pid = (int32_t)state->pid,
		                 .named = strcmp(container->name, default_name) != 0,
		                 .written = layout_has_writes(container),
		                 .created_us = (uint64_t)container->created_ns / 1000,
		                 .changed_us = (uint64_t)changed_ns / 1000 };

	snprintf(record.id, sizeof(record.id), "%s", container->id);
	snprintf(record.name, sizeof(record.name), "%s", container->name);
	snprintf(record.image, sizeof(record.image), "%s", container->config.image);
	fwrite(&record, sizeof(record), 1, stdout);
}

static int remove_each(struct store *store, char *const *ids)
{
	int exit_code = 0;

	for (; *ids; ids++) {
		AUTO_CONTAINER struct container container = CONTAINER_NONE;
		struct error err;

		if ((container_find(store, *ids, &container, &err) < 0 ||
		     control_remove(&container, true, &err) < 0) &&
		    err.kind != ERROR_NOT_FOUND)
			exit_code = report_failure(&err, false);
	}
	return exit_code;
}

/* All are asked before any is waited for, so that they share one grace period and one deadline. */
static int stop_each(struct arena *arena, const struct containers *running)
{
	struct daemon_link *links = arena_alloc(arena, running->count * sizeof(*links));
	struct error err;
	int exit_code = 0;

	for (size_t i = 0; i < running->count; i++)
		if (control_stop_begin(&running->items[i], STOP_GRACE_MS, &links[i], &err) < 0)
			exit_code = report_failure(&err, false);
	for (size_t i = 0; i < running->count; i++) {
		if (control_stop_finish(&links[i], &err) < 0)
			exit_code = report_failure(&err, false);
		daemon_disconnect(&links[i]);
	}
	return exit_code;
}

int cli_housekeep(struct store *store, char *const *argv)
{
	AUTO_CONTAINERS struct containers found = { 0 };
	bool stopping = strcmp(*argv, "stop") == 0;
	struct error err;

	if (strcmp(*argv, "remove") == 0)
		return remove_each(store, argv + 1);
	if (strcmp(*argv, "sweep") == 0) {
		container_store_sweep(store);
		control_sweep(store);
		return 0;
	}
	if (listing_containers(store, !stopping, 0, NULL, &found, &err) < 0)
		return report_failure(&err, false);
	if (stopping)
		return stop_each(&store->arena, &found);
	for (size_t i = 0; i < found.count; i++)
		write_record(&found.items[i]);
	return 0;
}
