/* monitor_main.c - tuckbox-session-monitor: the work on stores that tuckbox's light programs hand
 * over.
 *
 *     monitor NAME be the session's monitor
 *     fill NAME    put the session's files into the caller's own sandbox
 *     retry        save the files that are kept on this host
 *     collect      remove the data that nothing refers to
 *
 * Each answers on DAEMON_CALLER_FD. */
#include <signal.h>
#include <string.h>

#include "base/channel.h"
#include "contract/report.h"
#include "engine/monitor_client.h"
#include "session/monitor.h"
#include "session/unsaved.h"
#include "session/workspace.h"
#include "snapshot/collect.h"

static int monitor(const struct settings *settings, const char *name, struct error *err)
{
	if (monitor_run(settings, name, err) < 0)
		return -1;
	exit(0);
}

static int fill(const struct settings *settings, const char *name, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_MESSAGE struct message request = { 0 };
	AUTO_SANDBOX struct sandbox sandbox = SANDBOX_NONE;
	AUTO_STORE struct store store = { 0 };
	AUTO_HISTORY struct history history = { 0 };
	__attribute__((cleanup(workspace_close))) struct workspace workspace = { .fd = -1 };
	struct monitor_call call = { 0 };

	if (channel_expect(DAEMON_CALLER_FD, MONITOR_CALL, 0, &request, err) < 0)
		return -1;

	struct wire wire = wire_reader(&arena, &request.body);
	monitor_wire_call(&wire, &call);

	uint64_t disk_bytes = call.spec.limits.value[LIMIT_DISK];
	if (wire_finish(&wire, err) < 0 || sandbox_adopt(MONITOR_SANDBOX_FD, &sandbox, err) < 0 ||
	    lease_browse(settings, &store, err) < 0 ||
	    history_open(&store, &settings->sessions, name, false, &history, err) < 0 ||
	    workspace_check_size(&history, disk_bytes, err) < 0)
		return -1;
	return workspace_load(&workspace, &sandbox, &history, disk_bytes, err);
}

static int retry(const struct settings *settings, const char *unused, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct unsaved_list list = { 0 };
	int status = 0;

	(void)unused;
	unsaved_list(&arena, &settings->paths, &list);
	for (size_t i = 0; i < list.count; i++) {
		AUTO_LEASE struct lease lease = { .settings = settings,
			                          .name = list.items[i].name };
		struct error failure;
		if (lease_acquire(&lease, MONITOR_CLOSE, &failure) < 0 ||
		    unsaved_deliver(&lease.history, settings, &failure) < 0 ||
		    history_tidy(&lease.history, &failure) < 0) {
			*err = failure;
			status = session_blame(lease.name, err);
		}
	}
	return status;
}

static int collect(const struct settings *settings, const char *unused, struct error *err)
{
	AUTO_STORE struct store store = { 0 };

	(void)unused;
	if (lease_browse(settings, &store, err) < 0)
		return -1;
	return collect_store(&store, settings->sessions.wait_timeout_ms, err);
}

static const struct job {
	const char *verb;
	bool named; /* it takes a session's name */
	int (*run)(const struct settings *settings, const char *name, struct error *err);
} jobs[] = {
	{ "monitor", true, monitor },
	{ "fill", true, fill },
	{ "retry", false, retry },
	{ "collect", false, collect },
};

static int do_job(const struct job *job, const char *name, struct error *err)
{
	static struct arena arena;
	static struct settings settings;

	/* A file lease that is broken sends SIGIO. */
	signal(SIGIO, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	return settings_load(&arena, &settings, err) < 0 ? -1 : job->run(&settings, name, err);
}

int main(int argc, char **argv)
{
	const struct job *job = NULL;
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		if (argc == 2 + jobs[i].named && strcmp(argv[1], jobs[i].verb) == 0)
			job = &jobs[i];
	if (!job) {
		error_set(&err, ERROR_INVALID, "tuckbox starts this program itself");
		return report_failure(&err, false);
	}
	if (do_job(job, argv[2], &err) == 0) {
		channel_send(DAEMON_CALLER_FD, MONITOR_OK, NULL, 0, &err);
		return 0;
	}
	channel_send_error(DAEMON_CALLER_FD, &err);
	return 0;
}
