/* loop.c - the keeper's one loop. */
#include "keeper/loop.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/signals.h"
#include "keeper/guard.h"
#include "keeper/jails.h"
#include "keeper/layer.h"
#include "keeper/pool.h"
#include "keeper/requests.h"
#include "keeper/scratch.h"
#include "keeper/spare.h"
#include "keeper/spec_cache.h"
#include "keeper/squash.h"

enum {
	CHECK_US = 1000000,
	FIRST_REQUEST_US = 5000000,
	MAX_STOPPED_CHECKS = 5,
	MONITOR_GRACE_US = 15000000, /* more than the 10 s that a container gets to stop */
	EXIT_GRACE_US =
		5000000, /* for jails to end by themselves, and again once they are killed */
};

static void reap(struct keeper *keeper)
{
	bool untidy = false;
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
		if (jails_reap(keeper, pid, status == 0)) {
			keeper->refill_due_us = 0;
			untidy |= WIFSIGNALED(status);
		} else if (!squash_reap(keeper, pid, status)) {
			untidy = true; /* an image server, or the init of a jail that was killed */
		}
	}
	if (untidy) {
		layer_check_all(keeper);
		pool_sweep(keeper);
		scratch_sweep(keeper);
	}
}

/* As at logout or shutdown: the monitors save their sessions and stop their containers first. */
static void terminate(struct keeper *keeper)
{
	if (keeper->terminate_us)
		return;
	keeper->terminate_us = clock_now_us() + MONITOR_GRACE_US;
	requests_retire(keeper);
	for (const struct jail_entry *jail = keeper->jails; jail; jail = jail->next)
		if (jail->monitor_fd >= 0)
			pidfd_send_signal(jail->monitor_fd, SIGTERM, NULL, 0);
}

static void read_signal(struct keeper *keeper, int signal_fd)
{
	struct signalfd_siginfo signal;

	if (read(signal_fd, &signal, sizeof(signal)) == sizeof(signal) &&
	    signal.ssi_signo == SIGCHLD)
		reap(keeper);
	else
		terminate(keeper);
}

static void serve_once(struct keeper *keeper, int signal_fd, uint64_t due_us)
{
	struct pollfd signals = { .fd = signal_fd, .events = POLLIN };

	clients_wait(&keeper->clients, &signals, 1, due_us);
	if (signals.revents)
		read_signal(keeper, signal_fd);
	requests_serve(keeper);
}

/* When it is to leave, if nothing happens first. */
static uint64_t leaving_time(struct keeper *keeper, uint64_t now_us)
{
	bool busy = keeper->clients.first, has_monitor = false;

	for (const struct jail_entry *jail = keeper->jails; jail; jail = jail->next) {
		busy |= jail->record.kind != SANDBOX_SPARE;
		has_monitor |= jail->monitor_fd >= 0;
	}
	if (keeper->terminate_us)
		return has_monitor ? keeper->terminate_us : 0;
	if (busy || keeper->was_busy)
		keeper->busy_us = now_us;
	keeper->was_busy = busy;
	if (busy || keeper->retired)
		return busy ? NEVER : 0;
	if (!keeper->has_pool)
		return keeper->busy_us + FIRST_REQUEST_US;
	return keeper->busy_us + MIN(keeper->pool.keeper_idle_ms, UINT32_MAX) * 1000;
}

/* A jail that is stopped enforces no limit, and an image server that is stopped blocks every read.
 */
static void continue_stopped_children(struct keeper *keeper)
{
	siginfo_t child = { 0 };

	waitid(P_ALL, 0, &child, WSTOPPED | WNOHANG | WNOWAIT | __WALL);
	keeper->stopped_checks = child.si_pid ? keeper->stopped_checks + 1 : 0;
	while (keeper->stopped_checks >= MAX_STOPPED_CHECKS &&
	       waitid(P_ALL, 0, &child, WSTOPPED | WNOHANG | __WALL) == 0 && child.si_pid)
		kill(child.si_pid, SIGCONT);
}

static void check_surroundings(struct keeper *keeper)
{
	layer_check_all(keeper);
	spare_drop_outdated(keeper);
	continue_stopped_children(keeper);
	/* A caller has replaced it, or its directory was removed. */
	if (!daemon_has_name(&keeper->daemon, DAEMON_LOCK_FD))
		requests_retire(keeper);
}

/* Returns whether no child is left. */
static bool reap_for_a_while(struct keeper *keeper, int signal_fd)
{
	uint64_t deadline_us = clock_now_us() + EXIT_GRACE_US;
	struct signalfd_siginfo signal;
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) >= 0;) {
		if (pid && WIFSTOPPED(status))
			kill(pid, SIGCONT);
		else if (pid)
			jails_reap(keeper, pid, false);
		else if (clock_now_us() > deadline_us)
			return false;
		else if (poll(&(struct pollfd){ signal_fd, POLLIN, 0 }, 1, DAEMON_TICK_MS) > 0)
			(void)!read(signal_fd, &signal, sizeof(signal));
		layer_check_all(keeper);
		layer_sweep(keeper, true);
	}
	return true;
}

/* It gives up its name first, so that no caller waits for this. */
static void shut_down(struct keeper *keeper, int signal_fd)
{
	requests_retire(keeper);
	close_slot(&keeper->clients.listen_fd);
	jails_end_all(keeper);
	layer_sweep(keeper, true);
	if (!reap_for_a_while(keeper, signal_fd)) {
		for (const struct jail_entry *jail = keeper->jails; jail; jail = jail->next)
			kill(jail->process.pid, SIGKILL);
		reap_for_a_while(keeper, signal_fd);
	}
	scratch_sweep(keeper);
}

int keeper_loop_run(struct keeper *keeper, struct error *err)
{
	uint64_t check_due_us = 0;
	AUTO_CLOSE int signal_fd =
		signals_open((int[]){ SIGCHLD, SIGTERM, SIGINT, SIGHUP, 0 }, err);

	if (signal_fd < 0)
		return -1;
	keeper->busy_us = clock_now_us();
	clients_add(&keeper->clients, DAEMON_CALLER_FD);
	requests_serve(keeper);
	while (!keeper->stopping) {
		uint64_t now_us = clock_now_us();
		if (now_us >= check_due_us) {
			check_surroundings(keeper);
			check_due_us = now_us + CHECK_US;
		}
		uint64_t leave_us = leaving_time(keeper, now_us);
		if (now_us >= leave_us)
			break;
		spec_cache_sweep(keeper, false);
		uint64_t spare_us = spare_refill(keeper, now_us),
			 guard_us = guard_tick(keeper, now_us);
		layer_sweep(keeper, false);
		serve_once(keeper, signal_fd,
		           MIN(MIN(check_due_us, guard_us), MIN(leave_us, spare_us)));
	}
	shut_down(keeper, signal_fd);
	return 0;
}
