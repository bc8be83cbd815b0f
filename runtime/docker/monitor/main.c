/* main.c - tuckbox-docker-monitor ID: the loop of a container's monitor. See monitor_protocol.h. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/signals.h"
#include "contract/report.h"
#include "docker/container/listing.h"
#include "docker/monitor/monitor.h"

enum slot { AT_STDOUT, AT_STDERR, AT_STDIN, AT_SANDBOX, AT_LISTENER, AT_SIGNALS, AT_CALLERS };

/* From SIGTERM or SIGHUP to SIGKILL for the container. The keeper waits longer than this. */
enum { LEAVE_GRACE_MS = 5000 };

static struct caller *unused_caller(struct monitor *monitor)
{
	EACH_CALLER (caller, monitor)
		if (caller->fd < 0)
			return caller;
	return monitor->caller_count < MAX_CALLERS ? &monitor->callers[monitor->caller_count++]
	                                           : NULL;
}

static void add_caller(struct monitor *monitor, int fd)
{
	struct caller *caller = unused_caller(monitor);
	struct error err;

	if (caller) {
		fcntl(fd, F_SETFL, O_NONBLOCK);
		*caller = (struct caller){ .fd = fd, .terminal_fd = -1 };
		return;
	}
	error_set(&err, ERROR_BUSY, "the container has %d clients already", MAX_CALLERS);
	channel_send_error(fd, &err);
	close(fd);
}

static void drop_caller(struct monitor *monitor, struct caller *caller)
{
	if (caller->in_foreground)
		life_abandon(monitor);
	requests_handle(monitor, caller, &(struct message){ .type = CONTAINER_INPUT_END });
	close(caller->fd);
	close_slot(&caller->terminal_fd);
	buffer_free(&caller->backlog);

	/* A removal or restart that it asked for still happens. */
	bool outlasts_caller =
		caller->pending == CONTAINER_REMOVE || caller->pending == CONTAINER_RESTART;
	monitor->orphaned_request = outlasts_caller ? caller->pending : monitor->orphaned_request;
	*caller = (struct caller){ .fd = -1, .terminal_fd = -1 };
	while (monitor->caller_count && monitor->callers[monitor->caller_count - 1].fd < 0)
		monitor->caller_count--;
	life_close_unused(monitor);
}

static void serve_caller(struct monitor *monitor, struct caller *caller, short events)
{
	AUTO_MESSAGE struct message message = { 0 };
	struct error err;

	if (events & POLLOUT)
		relay_flush(caller);
	if (!(events & ~POLLOUT))
		return;
	if (channel_receive(caller->fd, &message, &err) == 0)
		requests_handle(monitor, caller, &message);
	else if (err.errnum != EAGAIN)
		drop_caller(monitor, caller);
}

/* Back-pressure: output is not read while an attached caller has a backlog, nor a caller's input
 * while the command has not taken the last. */
static size_t fill_slots(struct monitor *monitor, struct pollfd *slots)
{
	const struct process *process = &monitor->process;
	struct pollfd *slot = &slots[AT_CALLERS];
	bool backed_up = false;

	EACH_CALLER (caller, monitor) {
		bool must_wait = monitor->input.size && (caller->streams & STREAM_IN);
		backed_up |= caller->backlog.size && caller->streams;
		*slot++ = (struct pollfd){ .fd = caller->fd,
			                   .events = (must_wait ? 0 : POLLIN) |
			                             (caller->backlog.size ? POLLOUT : 0) };
	}
	slots[AT_STDOUT] = (struct pollfd){ backed_up ? -1 : process->output[0], POLLIN, 0 };
	slots[AT_STDERR] = (struct pollfd){ backed_up ? -1 : process->output[1], POLLIN, 0 };
	slots[AT_STDIN] = (struct pollfd){ monitor->input.size ? process->input : -1, POLLOUT, 0 };
	slots[AT_SANDBOX] =
		(struct pollfd){ is_running(monitor) ? monitor->instance.sandbox.channel : -1,
		                 POLLIN, 0 };
	slots[AT_LISTENER] = (struct pollfd){ monitor->listen_fd, POLLIN, 0 };
	slots[AT_SIGNALS] =
		(struct pollfd){ monitor->leaving ? -1 : monitor->signal_fd, POLLIN, 0 };
	return (size_t)(slot - slots);
}

static void serve_once(struct monitor *monitor)
{
	struct pollfd slots[AT_CALLERS + MAX_CALLERS];
	size_t count = fill_slots(monitor, slots);
	uint64_t next_tick_us = clock_now_us() + DAEMON_TICK_MS * UINT64_C(1000);
	int fd;

	if (poll(slots, count, clock_ms_until(MIN(monitor->kill_at_us, next_tick_us))) < 0)
		return;
	for (int stream = 0; stream < 2; stream++)
		if (slots[stream].revents)
			relay_carry_output(monitor, stream);
	if (slots[AT_STDIN].revents)
		relay_carry_input(monitor);
	if (slots[AT_SANDBOX].revents)
		life_finish(monitor);
	if (slots[AT_SIGNALS].revents) {
		monitor->leaving = true;
		if (is_running(monitor))
			life_stop(monitor, container_stop_signal(&monitor->container),
			          LEAVE_GRACE_MS);
	}
	if (monitor->kill_at_us <= clock_now_us()) {
		monitor->kill_at_us = UINT64_MAX;
		life_signal(monitor, SIGKILL);
	}
	for (size_t i = AT_CALLERS; i < count; i++)
		serve_caller(monitor, &monitor->callers[i - AT_CALLERS], slots[i].revents);
	if (slots[AT_LISTENER].revents &&
	    (fd = channel_accept(monitor->listen_fd, &(struct error){ 0 })) >= 0)
		add_caller(monitor, fd);
}

static int begin(struct monitor *monitor, const char *id, struct error *err)
{
	signal(SIGPIPE, SIG_IGN);
	monitor->signal_fd = signals_open((const int[]){ SIGTERM, SIGHUP, 0 }, err);
	if (monitor->signal_fd < 0 ||
	    container_adopt(&monitor->store, id, &monitor->container, err) < 0)
		return -1;
	monitor->instance = INSTANCE_NONE;
	monitor->freezer = SANDBOX_NONE;
	monitor->process = PROCESS_NONE;
	monitor->log = (struct log_writer){ .dir_fd = monitor->container.dir_fd, .fd = -1 };
	monitor->kill_at_us = UINT64_MAX;
	return 0;
}

static int serve(struct monitor *monitor, const char *id, struct error *err)
{
	const struct daemon daemon = container_daemon(&monitor->store, id);

	monitor->container = CONTAINER_NONE;
	monitor->listen_fd = daemon_begin(&daemon, err);

	int status = monitor->listen_fd < 0 ? -1 : begin(monitor, id, err);
	if (status == 0)
		add_caller(monitor, DAEMON_CALLER_FD);
	while (status == 0 && (is_running(monitor) || (monitor->caller_count && !monitor->leaving)))
		serve_once(monitor);
	container_close(&monitor->container);
	daemon_remove(&daemon, DAEMON_LOCK_FD);
	close_slot(&monitor->listen_fd);
	return status;
}

int main(int argc, char **argv)
{
	static struct monitor monitor;
	struct error err;

	if (argc != 2 || !id_is_whole(argv[1])) {
		report_line("this program is started by `tuckbox docker`");
		return 125;
	}
	if (container_store_open(&monitor.store, &err) < 0 || serve(&monitor, argv[1], &err) < 0)
		channel_send_error(DAEMON_CALLER_FD, &err);
	else if (!monitor.leaving)
		listing_tidy(&monitor.store);
	container_store_close(&monitor.store);
	return 0;
}
