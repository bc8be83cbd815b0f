/* monitor.h - the state of a container's monitor. Private to this folder. */
#pragma once

#include "base/channel.h"
#include "docker/container/logs.h"
#include "docker/container/monitor_protocol.h"
#include "sandbox/instance.h"

enum { MAX_CALLERS = 500 };

struct caller {
	int fd;                /* not blocking; -1 marks a free place */
	struct buffer backlog; /* messages that it has no room for yet */
	size_t backlog_sent;
	enum container_message pending; /* the request that waits for the container to exit, or 0 */
	struct container_request request;
	uint32_t streams;   /* those that it is attached to */
	bool in_foreground; /* the container ends when this caller does */
	bool has_started;   /* it started the container itself, as only the command line does */
	bool borrows;
	bool has_old_root; /* it borrowed a sandbox that has ended, and keeps that root mounted */
	int terminal_fd;
};

struct monitor {
	struct store store;
	struct container container;
	struct plan plan;
	struct instance instance; /* open while it runs, or while someone borrows it */
	struct sandbox freezer;   /* a channel that keeps the container paused while it is open */
	struct process process;
	struct log_writer log;
	int listen_fd, signal_fd;
	bool throwaway; /* the root is in memory */
	bool leaving;   /* it was sent SIGTERM or SIGHUP */
	uint64_t kill_at_us;
	enum container_message orphaned_request; /* a pending request whose caller has gone, or 0 */
	struct buffer input;                     /* what the main command has not taken yet */
	bool input_ended;
	struct caller callers[MAX_CALLERS];
	size_t caller_count; /* some of them may be free places */
};

#define EACH_CALLER(caller, monitor)                                                               \
	for (struct caller *caller = (monitor)->callers;                                           \
	     caller < (monitor)->callers + (monitor)->caller_count; caller++)

static inline bool is_running(const struct monitor *monitor)
{
	return container_is_running(&monitor->container);
}

/* life.c */
int life_open_sandbox(struct monitor *monitor, bool throwaway, struct error *err);
void life_close_unused(struct monitor *monitor);
int life_start(struct monitor *monitor, struct error *err);
void life_signal(struct monitor *monitor, int signal);
void life_stop(struct monitor *monitor, int signal, int64_t grace_ms); /* negative: for ever */
int life_pause(struct monitor *monitor, bool paused, struct error *err);
void life_abandon(struct monitor *monitor); /* its foreground caller has gone */
void life_finish(struct monitor *monitor);
int life_remove(struct monitor *monitor, struct error *err);
void life_answer_waiters(struct monitor *monitor);

/* requests.c */
void requests_handle(struct monitor *monitor, struct caller *caller, struct message *message);

/* relay.c */
void relay_post(struct caller *caller, uint32_t type, const void *body, size_t size);
void relay_post_number(struct caller *caller, enum container_message type, int32_t number);
void relay_flush(struct caller *caller);
void relay_emit(struct monitor *monitor, int stream, const char *data, size_t size);
bool relay_carry_output(struct monitor *monitor, int stream); /* whether there was any */
void relay_carry_input(struct monitor *monitor);
