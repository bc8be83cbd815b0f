/* monitor.c - the life of a holder: turns, a save after each, and when to leave. */
#include "session/monitor.h"

#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/signals.h"
#include "session/clients.h"
#include "session/session_sandbox.h"

enum {
	TICK_US = 400000, /* between looks at the claim; well within its least timeout */
	STRANDED_RETRY_US = 30000000, /* between saves that nobody has asked for */
	CANCEL_RETRY_US = 20000,
	CANCEL_GRACE_US = 2000000, /* for a caller whose command was cancelled to end its turn */
};

struct holder {
	struct lease claim;
	struct room room;
	struct clients lobby;
	struct session_lock_note note;
	int signal_fd;
	int turn_fd, turn_channel; /* the caller whose turn it is, and a copy of its channel */
	uint64_t tick_us;          /* when the next is due */
	uint64_t stop_us;          /* when it was told to stop, or 0 */
	uint64_t retry_us;         /* no retiring of its own accord before this */
	bool wanted;               /* by another host */
	bool finished;
};

static void post_note(struct holder *holder, bool idle)
{
	holder->note.idle = idle;
	holder->note.live = holder->room.live;
	holder->note.stranded = holder->room.stranded;
	holder->note.used_us = clock_now_us();
	session_lock_post(holder->claim.seat_fd, &holder->note);
}

static void answer(int fd, const struct error *failure)
{
	struct error copy;

	if (!failure) {
		channel_send(fd, HOLDER_OK, NULL, 0, &copy);
		return;
	}
	copy = *failure;
	copy.errnum = 0; /* or a store's EPIPE would read as this holder's end */
	channel_send_error(fd, &copy);
}

static void turn_away(struct holder *holder, struct caller *caller, const struct error *failure)
{
	AUTO_CLOSE int fd = clients_release(&holder->lobby, caller);

	answer(fd, failure);
}

static void finish(struct holder *holder)
{
	room_close(&holder->room);
	post_note(holder, true);
	holder->finished = true;
}

/* Saves and finishes, unless the files would be lost with it. `cause` may be NULL. It hears of a
 * failure, and otherwise sees the holder go. */
static void retire(struct holder *holder, struct caller *cause)
{
	enum save_outcome outcome = SAVE_DONE;
	struct error err;

	if (room_is_open(&holder->room))
		outcome = room_save(&holder->room, &holder->claim, "close", true, &err);
	if (outcome != SAVE_DONE && cause)
		answer(cause->fd, &err);
	if (outcome != SAVE_STRANDED) {
		finish(holder);
		return;
	}
	if (cause)
		close(clients_release(&holder->lobby, cause));
	holder->stop_us = 0;
	holder->retry_us = clock_now_us() + STRANDED_RETRY_US;
}

static int grant(struct holder *holder, struct caller *caller, bool fresh, struct error *err)
{
	const struct room *room = &holder->room;
	const struct holder_grant terms = { .live = room->live, .fresh = fresh };
	const int fds[] = { sandbox_share(&room->instance.sandbox, err),
		            room->instance.network.channel };

	if (fds[0] < 0)
		return -1;
	post_note(holder, false);
	holder->turn_channel = fds[0];
	holder->turn_fd = clients_release(&holder->lobby, caller);
	/* If the caller has gone, its end of file ends the turn. */
	channel_send_fds(holder->turn_fd, HOLDER_GRANT, &terms, sizeof(terms), fds,
	                 fds[1] < 0 ? 1 : 2, err);
	return 0;
}

/* Returns false while the claim is another's. */
static bool serve_first_call(struct holder *holder, struct caller *caller,
                             const struct holder_call *call)
{
	struct error err;
	int claimed = lease_try(&holder->claim, &err);

	if (claimed == 0)
		return false;
	if (claimed > 0)
		channel_send(caller->fd, HOLDER_LOADING, NULL, 0, &err);
	if (claimed < 0 || room_open(&holder->room, &holder->claim, call, &err) < 0 ||
	    grant(holder, caller, true, &err) < 0) {
		answer(caller->fd, &err);
		finish(holder);
	}
	/* Its helpers have started, and the caller's directory must be free to be unmounted. */
	(void)!chdir("/");
	return true;
}

static bool serve_call(struct holder *holder, struct caller *caller)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct wire wire = wire_reader(&arena, &caller->request.body);
	struct holder_call call = { 0 };
	struct error err;

	holder_wire_call(&wire, &call);

	/* What cannot be read is of another build, whose own holder will serve it. */
	bool understood = wire_finish(&wire, &err) == 0;
	if (understood && !room_is_open(&holder->room))
		return serve_first_call(holder, caller, &call);
	/* If the store is down the call still runs, and its save says so. */
	if (understood)
		workspace_reclaim(&holder->room.workspace, &holder->claim, &err);
	if (!understood || !room_suits(&holder->room, &call) ||
	    grant(holder, caller, false, &err) < 0)
		retire(holder, caller);
	return true;
}

/* Returns false if there is nobody who can be served now. */
static bool serve_next(struct holder *holder)
{
	struct caller *caller = clients_find(&holder->lobby, 0);

	if (!caller)
		return false;
	if (caller->request.type == HOLDER_CALL)
		return serve_call(holder, caller);
	if (caller->request.type == HOLDER_DISCARD)
		finish(holder);
	else
		retire(holder, caller);
	return true;
}

static void cancel_command(const struct holder *holder)
{
	struct error ignored;

	sandbox_end(&(struct sandbox){ .channel = holder->turn_channel }, STATUS_CANCELLED,
	            &ignored);
}

static void tidy(struct holder *holder)
{
	struct error ignored;

	if (holder->claim.held && history_tidy(&holder->claim.ledger, &ignored) < 0)
		lease_drop(&holder->claim);
}

static void end_turn(struct holder *holder)
{
	AUTO_CLOSE int fd = take_fd(&holder->turn_fd);
	struct room *room = &holder->room;
	struct error err;

	close_slot(&holder->turn_channel);

	enum save_outcome outcome = room_save(room, &holder->claim, "call", !room->live, &err);
	if (!room->stranded && (!room->live || room->workspace.superseded))
		finish(holder);
	else
		post_note(holder, true);
	answer(fd, outcome == SAVE_DONE ? NULL : &err);
	holder->retry_us = room->stranded ? clock_now_us() + STRANDED_RETRY_US : 0;
	tidy(holder);
	if (room->live)
		room_make_way(holder->claim.settings, holder->claim.name, false);
}

static void hear_turn(struct holder *holder)
{
	AUTO_MESSAGE struct message done = { 0 };
	struct error ignored;

	if (channel_expect(holder->turn_fd, HOLDER_DONE, 0, &done, &ignored) < 0)
		cancel_command(holder);
	for (size_t i = 0; i < done.fd_count; i++)
		clients_drain(&holder->lobby, take_fd(&done.fds[i]));
	end_turn(holder);
}

/* The requests that do not wait for their turn. */
static void hear_urgent(struct holder *holder)
{
	struct clients *lobby = &holder->lobby;
	struct caller *caller;
	struct error stopped;

	if (!holder->stop_us && clients_find(lobby, HOLDER_STOP))
		holder->stop_us = clock_now_us();
	while (holder->stop_us && (caller = clients_find(lobby, HOLDER_CALL))) {
		error_set(&stopped, ERROR_BUSY,
		          "it was stopped while this call waited for its turn");
		turn_away(holder, caller, &stopped);
	}
	while ((holder->turn_fd >= 0 || clients_find(lobby, HOLDER_CALL)) &&
	       (caller = clients_find(lobby, HOLDER_EVICT)))
		turn_away(holder, caller, NULL);

	/* The command may not have started yet, so it is cancelled until the turn ends. */
	if (holder->stop_us && holder->turn_fd >= 0) {
		cancel_command(holder);
		if (clock_now_us() > holder->stop_us + CANCEL_GRACE_US)
			end_turn(holder);
	}
}

/* When it leaves if nobody calls. */
static uint64_t retirement_us(const struct holder *holder)
{
	const struct room *room = &holder->room;
	uint64_t idle_ms = holder->claim.settings->sessions.idle_timeout_ms;

	if (!room_is_open(room))
		return holder->lobby.caller_count ? UINT64_MAX : 0;
	if (!room->live || holder->wanted || !instance_is_open(&room->instance))
		return holder->retry_us;
	return MAX(holder->retry_us, holder->note.used_us + idle_ms * 1000);
}

static uint64_t next_wake_us(const struct holder *holder)
{
	if (holder->turn_fd >= 0)
		return holder->stop_us ? clock_now_us() + CANCEL_RETRY_US : holder->tick_us;
	if (!room_is_open(&holder->room))
		return clock_now_us() + CLAIM_RETRY_MS * 1000;
	return MIN(holder->tick_us, retirement_us(holder));
}

static void await_events(struct holder *holder)
{
	enum { TURN, SIGNALS, SANDBOX };
	struct pollfd watched[] = { [TURN] = { .fd = holder->turn_fd, .events = POLLIN },
		                    [SIGNALS] = { .fd = holder->signal_fd, .events = POLLIN },
		                    [SANDBOX] = { .fd = holder->room.instance.sandbox.channel } };
	struct signalfd_siginfo signal;

	clients_wait(&holder->lobby, watched, ARRAY_SIZE(watched), next_wake_us(holder));
	if (watched[SANDBOX].revents)
		instance_close(&holder->room.instance);
	if (watched[SIGNALS].revents && read(holder->signal_fd, &signal, sizeof(signal)) > 0)
		holder->stop_us = clock_now_us();
	if (clock_now_us() >= holder->tick_us) {
		holder->wanted = lease_tend(&holder->claim);
		holder->tick_us = clock_now_us() + TICK_US;
	}
	if (watched[TURN].revents)
		hear_turn(holder);
	if (!holder->finished)
		hear_urgent(holder);
}

/* Returns false when there is nothing to do but wait. */
static bool act(struct holder *holder)
{
	bool due = clock_now_us() >= retirement_us(holder);

	if (holder->turn_fd >= 0)
		return false;
	if (holder->stop_us)
		retire(holder, clients_find(&holder->lobby, HOLDER_STOP));
	else if (due && (holder->wanted || !clients_find(&holder->lobby, 0)))
		retire(holder, NULL);
	else
		return serve_next(holder);
	return true;
}

int hold_session(const struct settings *settings, const char *name, int seat_fd, int caller_fd,
                 struct error *err)
{
	static struct holder holder = { .turn_fd = -1, .turn_channel = -1 };

	holder.claim = (struct lease){
		.settings = settings, .name = name, .seated = true, .seat_fd = seat_fd
	};
	holder.room = ROOM_NONE;
	holder.tick_us = clock_now_us() + TICK_US;
	snprintf(holder.note.name, sizeof(holder.note.name), "%s", name);
	if ((holder.signal_fd = signals_open((int[]){ SIGTERM, SIGINT, SIGHUP, 0 }, err)) < 0 ||
	    (holder.lobby.listen_fd = session_lock_listen(&settings->paths, name, err)) < 0)
		return -1;
	post_note(&holder, false);
	clients_admit(&holder.lobby, caller_fd);
	while (!holder.finished)
		if (!act(&holder))
			await_events(&holder);
	tidy(&holder);
	/* The callers who are left see their end of file only at exit, when the seat is free. */
	lease_close(&holder.claim);
	return 0;
}
