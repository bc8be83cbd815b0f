/* housekeep.c - containers for `tuckbox status`, `cleanup` and `stop`, which start this.
 *
 *     tuckbox-docker containers remove ID...    running or not
 *     tuckbox-docker containers stop            all that run
 *     tuckbox-docker containers list            a struct record for each */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "contract/record.h"
#include "contract/report.h"
#include "docker/cli/cli.h"
#include "docker/container/control.h"
#include "docker/container/listing.h"
#include "docker/notation.h"

enum { SHARED_GRACE_US = 2000000 };

static int list_one(const struct container *container, struct error *err)
{
	const json_t *stored = container->record;
	bool exited = strcmp(document_text(stored, "State.Status"), "exited") == 0;
	struct record record = {
		.version = protocol_version(),
		.kind = SANDBOX_CONTAINER,
		.state = exited                                   ? STATE_EXITED
		         : document_true(stored, "State.Running") ? STATE_RUNNING
		                                                  : STATE_CREATED,
		.pid = (int32_t)document_integer(stored, "State.Pid"),
		.created_us = (uint64_t)time_of(document_text(stored, "Created")) / 1000,
		.changed_us = (uint64_t)time_of(document_text(stored, exited ? "State.FinishedAt"
		                                                             : "Created")) /
		              1000,
	};

	snprintf(record.id, sizeof(record.id), "%s", container->id);
	snprintf(record.name, sizeof(record.name), "%s", container->name);
	snprintf(record.image, sizeof(record.image), "%s", document_text(stored, "Config.Image"));
	return fwrite(&record, sizeof(record), 1, stdout) ? 0 : error_errno(err, "list containers");
}

static int remove_one(const struct container *container, struct error *err)
{
	return control_remove(container, true, err);
}

static int warn_one(const struct container *container, struct error *err)
{
	const char *signal = document_text(container->record, "Config.StopSignal");

	if (document_true(container->record, "State.Running"))
		control_kill(container, *signal ? signal : "TERM", err);
	return 0;
}

/* All were warned together, so they share one period of grace. */
static int stop_one(const struct container *container, struct error *err)
{
	static uint64_t deadline_us;

	if (!document_true(container->record, "State.Running"))
		return 0;
	deadline_us = deadline_us ?: clock_now_us() + SHARED_GRACE_US;
	return control_order(
		container, HOLD_STOP,
		&(struct hold_order){ .signal = SIGCONT, .grace_ms = clock_ms_until(deadline_us) },
		err);
}

static int act_on_each(struct store *store, const struct strings *ids,
                       int (*act)(const struct container *, struct error *))
{
	int exit_code = 0;

	for (size_t i = 0; i < ids->count; i++) {
		AUTO_CONTAINER struct container container = CONTAINER_NONE;
		struct error err;

		if (container_find(store, ids->items[i], &container, &err) < 0) {
			if (err.kind != ERROR_NOT_FOUND)
				report_line("%s", err.text);
		} else if (act(&container, &err) < 0 && err.kind != ERROR_NOT_FOUND) {
			exit_code = report_failure(&err, false);
		}
	}
	return exit_code;
}

int cli_housekeep(struct store *store, char *const *argv)
{
	struct strings ids = { 0 };
	struct error err;

	if (strcmp(*argv, "remove") == 0) {
		while (*++argv)
			strings_add(&store->arena, &ids, *argv);
		store_sweep(store);
		return act_on_each(store, &ids, remove_one);
	}
	listing_tidy(store);
	if (store_list(store, &ids, &err) < 0)
		return report_failure(&err, false);
	if (strcmp(*argv, "stop") != 0)
		return act_on_each(store, &ids, list_one);
	act_on_each(store, &ids, warn_one);
	return act_on_each(store, &ids, stop_one);
}
