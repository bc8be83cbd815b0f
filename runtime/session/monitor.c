/* monitor.c - the life of a monitor: turns, a save after each, and when to leave. */
#include "session/monitor.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/signals.h"
#include "sandbox/clients.h"
#include "session/drain.h"
#include "session/ending.h"
#include "session/port_requests.h"
#include "session/process_requests.h"
#include "session/reuse.h"
#include "session/session_sandbox.h"

enum {
	MAX_CLIENTS = 256,
	TICK_US = 400000,         /* between looks at the lease; well within its least timeout */
	SAVE_RETRY_US = 30000000, /* between saves that nobody has asked for */
	CANCEL_RETRY_US = 20000,
	CANCEL_GRACE_US = 2000000, /* for a caller whose command was cancelled to end its turn */
};

struct monitor {
	struct lease lease;
	struct session_sandbox sandbox;
	struct clients clients;
	struct drain drain;
	struct process_table processes;
	struct ending ending;
	struct error save_failure; /* of the last save, if save_failed */
	bool save_failed;
	bool has_run; /* a call has done more than open the session */
	struct record record;
	uint64_t used_us; /* when the last call began or ended */
	int signal_fd;
	int turn_fd, turn_channel; /* the caller whose turn it is, and a copy of its channel */
	uint64_t tick_us;          /* when the next is due */
	uint64_t stop_us;          /* when it was told to stop, or 0 */
	uint64_t retry_us;         /* no retiring of its own accord before this */
	bool wanted;               /* by another host */
	bool finished;
};

static void post_record(struct monitor *monitor, bool idle)
{
	struct record *record = &monitor->record;

	record->state = idle ? STATE_IDLE : STATE_RUNNING;
	record->live = monitor->sandbox.live;
	record->unsaved = monitor->sandbox.in_memory;
	record->changed_us = clock_read_us(CLOCK_REALTIME);
	monitor->used_us = clock_now_us();
	daemon_post_record(record);
}

static void answer(int fd, const struct error *failure)
{
	struct error copy;

	if (!failure) {
		channel_send(fd, MONITOR_OK, NULL, 0, &copy);
		return;
	}
	copy = *failure;
	copy.errnum = 0; /* or a store's EPIPE would read as this monitor's end */
	channel_send_error(fd, &copy);
}

static void dismiss(struct monitor *monitor, struct client *caller, const struct error *failure)
{
	AUTO_CLOSE int fd = clients_remove(&monitor->clients, caller);

	answer(fd, failure);
}

static void expect_end(struct monitor *monitor, const char *reason)
{
	ending_expect(&monitor->ending, &monitor->sandbox, monitor->processes.last_id, reason);
}

static void finish(struct monitor *monitor, const char *reason)
{
	expect_end(monitor, reason);
	session_sandbox_close(&monitor->sandbox);
	post_record(monitor, true);
	monitor->finished = true;
}

/* Saves and finishes, unless the files would be lost with it. `cause` may be NULL. It is told of a
 * failure, and otherwise sees the monitor go. */
static void retire(struct monitor *monitor, struct client *cause, const char *reason)
{
	enum save_outcome outcome = SAVE_DONE;
	struct error err;

	if (session_sandbox_is_open(&monitor->sandbox))
		outcome = session_sandbox_save(&monitor->sandbox, &monitor->lease, "close", true,
		                               &err);
	if (outcome != SAVE_DONE && cause)
		answer(cause->fd, &err);
	if (outcome != SAVE_IN_MEMORY) {
		finish(monitor, reason);
		return;
	}
	if (cause)
		close(clients_remove(&monitor->clients, cause));
	post_record(monitor, true);
	monitor->stop_us = 0;
	monitor->retry_us = clock_now_us() + SAVE_RETRY_US;
}

static int grant(struct monitor *monitor, struct client *caller, const struct monitor_call *call,
                 bool fresh, struct error *err)
{
	struct session_sandbox *sandbox = &monitor->sandbox;
	struct monitor_grant terms = { .live = sandbox->live, .fresh = fresh };
	const int fds[] = { sandbox_share(&sandbox->instance.sandbox, err),
		            sandbox->instance.network.channel };

	if (fds[0] < 0)
		return -1;
	if (!call->no_notices) {
		ending_tell(&monitor->ending, &terms.notices);
		notices_merge(&terms.notices, &monitor->processes.notices);
		monitor->processes.notices.count = 0;
	}
	if (call->company != COMPANY_ANY)
		sandbox->company = call->company;
	monitor->has_run |= !call->join_any && !call->only_opens;
	expect_end(monitor, NULL);
	post_record(monitor, false);
	monitor->turn_channel = fds[0];
	monitor->turn_fd = clients_remove(&monitor->clients, caller);
	/* If the caller has gone, its end of file ends the turn. */
	channel_send_fds(monitor->turn_fd, MONITOR_GRANT, &terms, sizeof(terms), fds,
	                 fds[1] < 0 ? 1 : 2, err);
	return 0;
}

/* Returns false while the lease is another's. */
static bool serve_first_call(struct monitor *monitor, struct client *caller,
                             const struct monitor_call *call)
{
	struct error err;
	int taken = lease_try(&monitor->lease, &err);

	if (taken == 0)
		return false;
	if (taken > 0)
		channel_send(caller->fd, MONITOR_LOADING, NULL, 0, &err);
	snprintf(monitor->record.image, sizeof(monitor->record.image), "%s", call->image);
	if (taken < 0 || session_sandbox_open(&monitor->sandbox, &monitor->lease, call, &err) < 0 ||
	    grant(monitor, caller, call, true, &err) < 0) {
		answer(caller->fd, &err);
		finish(monitor, "");
	}
	/* Its helpers have started, and the caller's directory must be free to be unmounted. */
	(void)!chdir("/");
	return true;
}

static bool serve_call(struct monitor *monitor, struct client *caller)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct wire wire = wire_reader(&arena, &caller->request.body);
	struct monitor_call call = { 0 };
	struct error err;

	monitor_wire_call(&wire, &call);

	/* What cannot be read is of another build, whose own monitor will serve it. */
	bool understood = wire_finish(&wire, &err) == 0;
	if (understood && !session_sandbox_is_open(&monitor->sandbox))
		return serve_first_call(monitor, caller, &call);
	/* If the store is down the call still runs, and its save says so. */
	if (understood)
		workspace_reclaim(&monitor->sandbox.workspace, &monitor->lease, &err);
	if (understood && session_sandbox_matches(&monitor->sandbox, &call) &&
	    grant(monitor, caller, &call, false, &err) == 0)
		return true;
	/* A new sandbox would refuse it too, and this one would have ended for nothing. */
	if (understood && !call.must_exist && monitor->lease.held && !monitor->sandbox.in_memory &&
	    workspace_check_size(&monitor->lease.history, call.spec.limits.value[LIMIT_DISK],
	                         &err) < 0) {
		dismiss(monitor, caller, &err);
		return true;
	}

	/* Until code has run, the image was only a guess, and nothing is lost with it. */
	bool was_guess =
		understood && !monitor->has_run && strcmp(monitor->record.image, call.image) != 0;
	retire(monitor, caller,
	       was_guess ? ""
	                 : ending_by_call(&monitor->sandbox, monitor->record.image,
	                                  understood ? &call : NULL));
	return true;
}

/* Requests about processes wait among the clients too, but for no turn. */
static struct client *next_in_line(const struct monitor *monitor)
{
	struct client *client = monitor->clients.first;

	while (client && (!client->request.type || client->request.type == MONITOR_PROCESS))
		client = client->next;
	return client;
}

/* Returns false if there is nobody who can be served now. */
static bool serve_next(struct monitor *monitor)
{
	struct client *caller = next_in_line(monitor);

	if (!caller)
		return false;
	if (caller->request.type == MONITOR_CALL)
		return serve_call(monitor, caller);
	if (caller->request.type == MONITOR_DISCARD)
		finish(monitor, ending_by_request(MONITOR_DISCARD));
	else
		retire(monitor, caller, ending_by_request(caller->request.type));
	return true;
}

static void cancel_command(const struct monitor *monitor)
{
	struct error ignored;

	sandbox_end(&(struct sandbox){ .channel = monitor->turn_channel }, STATUS_CANCELLED,
	            &ignored);
	process_table_cancel_loan(&monitor->processes);
}

static void tidy(struct monitor *monitor)
{
	struct error ignored;

	if (monitor->lease.held && history_tidy(&monitor->lease.history, &ignored) < 0)
		lease_drop(&monitor->lease);
}

static void save(struct monitor *monitor, const char *note)
{
	struct session_sandbox *sandbox = &monitor->sandbox;

	monitor->save_failed = session_sandbox_save(sandbox, &monitor->lease, note, !sandbox->live,
	                                            &monitor->save_failure) != SAVE_DONE;
	monitor->retry_us = sandbox->in_memory ? clock_now_us() + SAVE_RETRY_US : 0;
	process_table_mark_saved(&monitor->processes);
}

/* A process's files are saved before anyone hears of its end. That waits for the end of a turn in
 * which the caller may be writing files itself. */
static void serve_processes(struct monitor *monitor)
{
	struct process_table *table = &monitor->processes;

	if (process_table_has_unsaved(table) &&
	    (monitor->turn_fd < 0 || process_table_has_loan(table))) {
		save(monitor, "process");
		tidy(monitor);
	}
	if (process_requests_serve(table, &monitor->clients,
	                           monitor->save_failed ? &monitor->save_failure : NULL) ||
	    process_table_is_working(table))
		monitor->used_us = clock_now_us();
}

static void end_turn(struct monitor *monitor)
{
	AUTO_CLOSE int fd = take_fd(&monitor->turn_fd);
	struct session_sandbox *sandbox = &monitor->sandbox;

	close_slot(&monitor->turn_channel);
	process_table_end_turn(&monitor->processes);
	save(monitor, "call");
	sandbox->is_reset = false;
	if (!sandbox->live && !monitor->save_failed && !monitor->stop_us)
		session_sandbox_reset(sandbox, &monitor->lease.history);
	if (!sandbox->in_memory &&
	    (!(sandbox->live || sandbox->is_reset) || sandbox->workspace.superseded))
		finish(monitor, "another host took the session over");
	else
		post_record(monitor, true);
	answer(fd, monitor->save_failed ? &monitor->save_failure : NULL);
	tidy(monitor);
	if (sandbox->live)
		session_sandbox_evict(monitor->lease.settings, monitor->lease.name, false);
}

static void read_turn(struct monitor *monitor)
{
	AUTO_MESSAGE struct message done = { 0 };
	struct error ignored;

	if (channel_receive(monitor->turn_fd, &done, &ignored) < 0) {
		monitor->sandbox.single_use = true; /* the command may not be gone yet */
		cancel_command(monitor);
	} else if (process_table_serve_turn(&monitor->processes, monitor->turn_fd, &done)) {
		expect_end(monitor, NULL);
		return;
	}
	for (size_t i = 0; i < done.fd_count; i++)
		drain_add(&monitor->drain, take_fd(&done.fds[i]));
	end_turn(monitor);
}

/* The requests that do not wait for their turn. */
static void serve_urgent(struct monitor *monitor)
{
	struct clients *clients = &monitor->clients;
	struct client *caller;
	struct error stopped;

	while ((caller = clients_find(clients, DAEMON_STATUS))) {
		AUTO_CLOSE int fd = clients_remove(clients, caller);
		channel_send(fd, DAEMON_STATUS, &monitor->record, sizeof(monitor->record),
		             &stopped);
	}
	serve_processes(monitor);
	port_requests_serve(monitor->lease.settings, &monitor->sandbox.instance, clients);
	if (!monitor->stop_us && clients_find(clients, MONITOR_STOP))
		monitor->stop_us = clock_now_us();
	while (monitor->stop_us && (caller = clients_find(clients, MONITOR_CALL))) {
		error_set(&stopped, ERROR_BUSY,
		          "it was stopped while this call waited for its turn");
		dismiss(monitor, caller, &stopped);
	}
	while ((monitor->turn_fd >= 0 || clients_find(clients, MONITOR_CALL)) &&
	       (caller = clients_find(clients, MONITOR_EVICT)))
		dismiss(monitor, caller, NULL);

	/* The command may not have started yet, so it is cancelled until the turn ends. */
	if (monitor->stop_us && monitor->turn_fd >= 0) {
		cancel_command(monitor);
		if (clock_now_us() > monitor->stop_us + CANCEL_GRACE_US)
			end_turn(monitor);
	}
}

/* When it leaves if nobody calls. */
static uint64_t retirement_us(const struct monitor *monitor)
{
	const struct session_sandbox *sandbox = &monitor->sandbox;
	uint64_t idle_ms = monitor->lease.settings->sessions.idle_timeout_ms;

	if (!session_sandbox_is_open(sandbox))
		return monitor->clients.count ? UINT64_MAX : 0;
	if (sandbox->is_reset && !sandbox->in_memory && !monitor->wanted)
		return monitor->used_us + REUSE_WAIT_US;
	if (!sandbox->live || monitor->wanted || !instance_is_open(&sandbox->instance))
		return monitor->retry_us;
	return MAX(monitor->retry_us, monitor->used_us + idle_ms * 1000);
}

static uint64_t next_wake_us(const struct monitor *monitor)
{
	if (monitor->turn_fd >= 0)
		return monitor->stop_us ? clock_now_us() + CANCEL_RETRY_US : monitor->tick_us;
	if (!session_sandbox_is_open(&monitor->sandbox))
		return clock_now_us() + LEASE_RETRY_MS * 1000;
	return MIN(monitor->tick_us, retirement_us(monitor));
}

static void await_events(struct monitor *monitor)
{
	enum { TURN, SIGNALS, SANDBOX, PIPES };
	struct pollfd watched[PIPES + DRAIN_MAX_PIPES + PROCESS_TABLE_MAX_SLOTS] = {
		[TURN] = { .fd = monitor->turn_fd, .events = POLLIN },
		[SIGNALS] = { .fd = monitor->signal_fd, .events = POLLIN },
		[SANDBOX] = { .fd = monitor->sandbox.instance.sandbox.channel }
	};
	struct signalfd_siginfo signal;
	uint64_t until_us = next_wake_us(monitor);
	size_t pipe_count = drain_watch(&monitor->drain, &watched[PIPES], &until_us);
	struct pollfd *process_slots = &watched[PIPES + pipe_count];
	size_t process_count = process_table_watch(&monitor->processes, process_slots, &until_us);

	clients_wait(&monitor->clients, watched, PIPES + pipe_count + process_count, until_us);
	process_table_read(&monitor->processes, process_slots, &monitor->sandbox.instance.sandbox);
	drain_read(&monitor->drain, &watched[PIPES], pipe_count);
	if (watched[SANDBOX].revents)
		instance_close(&monitor->sandbox.instance);
	if (watched[SIGNALS].revents && read(monitor->signal_fd, &signal, sizeof(signal)) > 0)
		monitor->stop_us = clock_now_us();
	if (clock_now_us() >= monitor->tick_us) {
		monitor->wanted = lease_renew(&monitor->lease);
		monitor->tick_us = clock_now_us() + TICK_US;
	}
	if (watched[TURN].revents)
		read_turn(monitor);
	if (!monitor->finished)
		serve_urgent(monitor);
}

static const char *retirement_reason(const struct monitor *monitor)
{
	if (!instance_is_open(&monitor->sandbox.instance))
		return "the last one's supervisor or keeper was killed";
	if (monitor->wanted)
		return "another host wanted the session";
	return "the last one went unused for too long ([sessions] idle_timeout)";
}

/* Returns false when there is nothing to do but wait. */
static bool act(struct monitor *monitor)
{
	bool due = clock_now_us() >= retirement_us(monitor);

	if (monitor->turn_fd >= 0)
		return false;
	if (monitor->stop_us)
		retire(monitor, clients_find(&monitor->clients, MONITOR_STOP),
		       ending_by_request(MONITOR_STOP));
	else if (due && (monitor->wanted || !next_in_line(monitor)))
		retire(monitor, NULL, retirement_reason(monitor));
	else
		return serve_next(monitor);
	return true;
}

int monitor_run(const struct settings *settings, const char *name, struct error *err)
{
	static struct monitor monitor = { .turn_fd = -1,
		                          .turn_channel = -1,
		                          .clients.max_count = MAX_CLIENTS };
	AUTO_ARENA struct arena arena = { 0 };
	const struct daemon daemon =
		monitor_daemon(&arena, &settings->paths, session_id(name).text);

	monitor.lease = (struct lease){
		.settings = settings, .name = name, .locked = true, .lock_fd = DAEMON_LOCK_FD
	};
	monitor.sandbox = SESSION_SANDBOX_NONE;
	monitor.ending = ending_read(&monitor.lease);
	monitor.processes.last_id = monitor.ending.written.last_process_id;
	monitor.tick_us = clock_now_us() + TICK_US;
	if ((monitor.clients.listen_fd = daemon_begin(&daemon, err)) < 0 ||
	    (monitor.signal_fd = signals_open((int[]){ SIGTERM, SIGINT, SIGHUP, 0 }, err)) < 0)
		return -1;
	monitor.record = (struct record){ .version = protocol_version(),
		                          .kind = SANDBOX_SESSION,
		                          .pid = getpid(),
		                          .created_us = clock_read_us(CLOCK_REALTIME) };
	snprintf(monitor.record.id, sizeof(monitor.record.id), "%s", session_id(name).text);
	snprintf(monitor.record.name, sizeof(monitor.record.name), "%s", name);
	post_record(&monitor, false);
	/* The starter's call is the first, since the monitor has the starter's settings. */
	poll(&(struct pollfd){ DAEMON_CALLER_FD, POLLIN, 0 }, 1, DAEMON_TICK_MS);
	clients_add(&monitor.clients, DAEMON_CALLER_FD);
	while (!monitor.finished)
		if (!act(&monitor))
			await_events(&monitor);
	tidy(&monitor);
	/* The callers who are left see their end of file only at exit, when the lock is free. */
	lease_close(&monitor.lease);
	return 0;
}
