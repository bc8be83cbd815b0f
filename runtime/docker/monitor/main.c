/* main.c - tuckbox-docker-hold ID: the loop of a container's holder. See hold.h. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "contract/report.h"
#include "docker/container/listing.h"
#include "docker/monitor/monitor.h"

enum slot { AT_STDOUT, AT_STDERR, AT_STDIN, AT_SANDBOX, AT_LISTENER, AT_CALLERS };

static struct caller *free_place(struct holder *holder)
{
	EACH_CALLER (caller, holder)
		if (caller->fd < 0)
			return caller;
	return holder->caller_count < HOLDER_MAX_CALLERS ? &holder->callers[holder->caller_count++]
	                                                 : NULL;
}

static void admit(struct holder *holder, int fd)
{
	struct caller *caller = free_place(holder);
	struct error err;

	if (caller) {
		fcntl(fd, F_SETFL, O_NONBLOCK);
		*caller = (struct caller){ .fd = fd, .terminal_fd = -1 };
		return;
	}
	error_set(&err, ERROR_BUSY, "the container has %d clients already", HOLDER_MAX_CALLERS);
	channel_send_error(fd, &err);
	close(fd);
}

static void dismiss(struct holder *holder, struct caller *caller)
{
	if (caller->in_foreground)
		holder_abandon(holder);
	holder_obey(holder, caller, &(struct message){ .type = HOLD_INPUT_END });
	close(caller->fd);
	close_slot(&caller->terminal_fd);
	buffer_free(&caller->backlog);

	/* What it ordered still happens, though nobody hears of it. */
	bool binding = caller->pending == HOLD_REMOVE || caller->pending == HOLD_RESTART;
	holder->left_order = binding ? caller->pending : holder->left_order;
	*caller = (struct caller){ .fd = -1, .terminal_fd = -1 };
	while (holder->caller_count && holder->callers[holder->caller_count - 1].fd < 0)
		holder->caller_count--;
	holder_close_unused(holder);
}

static void serve_caller(struct holder *holder, struct caller *caller, short events)
{
	AUTO_MESSAGE struct message message = { 0 };
	struct error err;

	if (events & POLLOUT)
		caller_flush(caller);
	if (!(events & ~POLLOUT))
		return;
	if (channel_receive(caller->fd, &message, &err) == 0)
		holder_obey(holder, caller, &message);
	else if (err.errnum != EAGAIN)
		dismiss(holder, caller);
}

/* The slowest attached reader sets the command's pace, and the command that of its writers. */
static size_t fill_slots(struct holder *holder, struct pollfd *slots)
{
	const struct process *process = &holder->process;
	struct pollfd *slot = &slots[AT_CALLERS];
	bool backed_up = false;

	EACH_CALLER (caller, holder) {
		bool must_wait = holder->input.size && (caller->streams & STREAM_IN);
		backed_up |= caller->backlog.size && caller->streams;
		*slot++ = (struct pollfd){ .fd = caller->fd,
			                   .events = (must_wait ? 0 : POLLIN) |
			                             (caller->backlog.size ? POLLOUT : 0) };
	}
	slots[AT_STDOUT] = (struct pollfd){ backed_up ? -1 : process->output[0], POLLIN, 0 };
	slots[AT_STDERR] = (struct pollfd){ backed_up ? -1 : process->output[1], POLLIN, 0 };
	slots[AT_STDIN] = (struct pollfd){ holder->input.size ? process->input : -1, POLLOUT, 0 };
	slots[AT_SANDBOX] =
		(struct pollfd){ holder->running ? holder->instance.sandbox.channel : -1, POLLIN,
		                 0 };
	slots[AT_LISTENER] = (struct pollfd){ HOLD_LISTEN_FD, POLLIN, 0 };
	return (size_t)(slot - slots);
}

static void serve_once(struct holder *holder)
{
	struct pollfd slots[AT_CALLERS + HOLDER_MAX_CALLERS];
	size_t count = fill_slots(holder, slots);
	int fd;

	if (poll(slots, count, clock_ms_until(holder->kill_at_us)) < 0)
		return;
	for (int stream = 0; stream < 2; stream++)
		if (slots[stream].revents)
			holder_carry_output(holder, stream);
	if (slots[AT_STDIN].revents)
		holder_carry_input(holder);
	if (slots[AT_SANDBOX].revents)
		holder_finish(holder);
	if (holder->kill_at_us <= clock_now_us()) {
		holder->kill_at_us = UINT64_MAX;
		holder_signal(holder, SIGKILL);
	}
	for (size_t i = AT_CALLERS; i < count; i++)
		serve_caller(holder, &holder->callers[i - AT_CALLERS], slots[i].revents);
	if (slots[AT_LISTENER].revents &&
	    (fd = channel_accept(HOLD_LISTEN_FD, &(struct error){ 0 })) >= 0)
		admit(holder, fd);
}

static int begin(struct holder *holder, const char *id, struct error *err)
{
	holder->container = CONTAINER_NONE;
	holder->instance = INSTANCE_NONE;
	holder->process = PROCESS_NONE;
	holder->log = (struct log_writer){ .dir_fd = HOLD_DIR_FD, .fd = -1 };
	holder->kill_at_us = UINT64_MAX;
	if (store_open(&holder->store, err) < 0 ||
	    container_adopt(&holder->store, id, HOLD_DIR_FD, &holder->container, err) < 0)
		return -1;
	/* Its last holder may have removed it while the caller waited for the lock. */
	holder->container.removed = access(holder->container.path, F_OK) < 0;
	return 0;
}

int main(int argc, char **argv)
{
	static struct holder holder;
	struct error err;

	if (argc != 2 || !id_is_whole(argv[1])) {
		report_line("this program is started by `tuckbox docker`");
		return 125;
	}
	signal(SIGPIPE, SIG_IGN);
	if (begin(&holder, argv[1], &err) < 0) {
		channel_send_error(HOLD_CALLER_FD, &err);
		return 1;
	}
	admit(&holder, HOLD_CALLER_FD);
	while (holder.running || holder.caller_count)
		serve_once(&holder);
	close(HOLD_LISTEN_FD);
	container_close(&holder.container);
	listing_tidy(&holder.store);
	store_close(&holder.store);
	return 0;
}
