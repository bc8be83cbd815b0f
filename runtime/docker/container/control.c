/* control.c - reaching a container's holder, starting it if need be, and giving it orders. */
#include "docker/container/control.h"

#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/channel.h"
#include "base/clock.h"
#include "base/spawn.h"
#include "contract/wire.h"
#include "docker/notation.h"

enum { REACH_PATIENCE_US = 30000000, REACH_PAUSE_US = 1000, STANDARD_GRACE_SECONDS = 10 };

static int start_holder(const struct container *container, int dir_fd, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSE int listen_fd = channel_listen(container->path, HOLD_SOCKET, err);
	int ends[2];

	if (listen_fd < 0 || channel_pair(ends, err) < 0)
		return -1;

	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	const char *argv[] = { spawn_sibling(&arena, HOLD_PROGRAM), container->id, NULL };
	const int fds[] = { -1, -1, -1, dir_fd, listen_fd, theirs };
	struct spawn spawn = { .argv = argv,
		               .fds = fds,
		               .fd_count = ARRAY_SIZE(fds),
		               .dir = "/",
		               .new_session = true };

	return spawn_start(&spawn, err) < 0 ? -1 : take_fd(&ours);
}

/* Whoever gets the lock starts the holder, and hands the lock on. */
static int reach(const struct container *container, struct error *err)
{
	AUTO_CLOSE int dir_fd = open(container->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (dir_fd < 0 && errno == ENOENT)
		return error_set(err, ERROR_NOT_FOUND, "No such container: %s", container->id);
	if (dir_fd < 0)
		return error_errno(err, "open %s", container->path);
	if (flock(dir_fd, LOCK_EX | LOCK_NB) == 0)
		return start_holder(container, dir_fd, err);
	return channel_connect(container->path, HOLD_SOCKET, err);
}

static int ask(int channel, enum hold_message type, const struct hold_order *order, int passed_fd,
               struct message *answer, struct error *err)
{
	/* A holder that could not start has left its reason, and hung up. */
	if (channel_send_fds(channel, type, order, sizeof(*order), &passed_fd, passed_fd >= 0,
	                     err) < 0 &&
	    err->errnum != EPIPE && err->errnum != ECONNRESET)
		return -1;
	return channel_expect(channel, HOLD_DONE, 0, answer, err);
}

/* A holder that is just coming or going does not answer, and has then done nothing. */
static int call(const struct container *container, enum hold_message type,
                const struct hold_order *order, int passed_fd, struct message *answer,
                struct error *err)
{
	for (uint64_t deadline_us = clock_now_us() + REACH_PATIENCE_US;; usleep(REACH_PAUSE_US)) {
		AUTO_CLOSE int channel = reach(container, err);
		bool reached = channel >= 0;

		if (reached && ask(channel, type, order, passed_fd, answer, err) == 0)
			return take_fd(&channel);
		if (reached ? err->errnum != EPIPE || answer->body.size
		            : err->errnum != ECONNREFUSED && err->errnum != ENOENT)
			return -1;
		if (clock_now_us() > deadline_us)
			return error_wrap(err, "the holder of container %s does not answer",
			                  container->name);
	}
}

int control_open(const struct container *container, enum hold_message type,
                 const struct hold_order *order, int passed_fd, struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };

	return call(container, type, order, passed_fd, &answer, err);
}

int control_attach(const struct container *container, const struct hold_order *order,
                   int64_t *since_ns, struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };
	AUTO_CLOSE int channel = call(container, HOLD_ATTACH, order, -1, &answer, err);

	return channel < 0 || message_read(&answer, since_ns, sizeof(*since_ns), err) < 0
	               ? -1
	               : take_fd(&channel);
}

static int read_number(const struct message *message, struct error *err)
{
	int32_t number;

	return message_read(message, &number, sizeof(number), err) < 0 ? -1 : number;
}

int control_order(const struct container *container, enum hold_message type,
                  const struct hold_order *order, struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };
	AUTO_CLOSE int channel = call(container, type, order, -1, &answer, err);

	return channel < 0 ? -1 : read_number(&answer, err);
}

int control_start_on(int channel, struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };

	if (ask(channel, HOLD_START, &(struct hold_order){ 0 }, -1, &answer, err) < 0)
		return -1;
	return read_number(&answer, err);
}

int control_stop(const struct container *container, enum hold_message type, const char *signal,
                 const char *seconds, struct error *err)
{
	const json_t *own_grace = document_get(container->record, "Config.StopTimeout");
	int64_t grace_s = own_grace ? json_integer_value(own_grace) : STANDARD_GRACE_SECONDS;

	if (!*signal)
		signal = document_text(container->record, "Config.StopSignal");
	if (*seconds && !integer_parse(seconds, &grace_s))
		return error_set(err, ERROR_INVALID, "invalid timeout: %.64s", seconds);

	struct hold_order order = { .signal = *signal ? signal_parse(signal, err) : SIGTERM,
		                    .grace_ms = grace_s < 0 || grace_s > INT32_MAX
		                                        ? -1
		                                        : grace_s * 1000 };
	return order.signal < 0 ? -1 : control_order(container, type, &order, err);
}

int control_kill(const struct container *container, const char *signal, struct error *err)
{
	struct hold_order order = { .signal = *signal ? signal_parse(signal, err) : SIGKILL };

	if (order.signal < 0)
		return -1;
	if (control_order(container, HOLD_KILL, &order, err) < 0)
		return error_wrap(err, "cannot kill container: %s", container->name);
	return 0;
}

int control_remove(const struct container *container, bool force, struct error *err)
{
	int status =
		control_order(container, HOLD_REMOVE, &(struct hold_order){ .force = force }, err);

	/* It may have removed itself since it was found. */
	return status < 0 && err->kind != ERROR_NOT_FOUND ? -1 : 0;
}

int control_wait(struct store *store, const char *reference, enum wait_until until, int *channel,
                 struct error *err)
{
	AUTO_CONTAINER struct container container = CONTAINER_NONE;

	if (container_find_recent(store, reference, &container, err) < 0)
		return -1;
	if (!container.removed &&
	    (until != UNTIL_NOT_RUNNING || document_true(container.record, "State.Running"))) {
		*channel = control_open(&container, HOLD_WAIT,
		                        &(struct hold_order){ .until = until }, -1, err);
		if (*channel >= 0)
			return 0;
		/* It may have removed itself just now. */
		if (err->kind != ERROR_NOT_FOUND ||
		    container_find_recent(store, container.id, &container, err) < 0)
			return -1;
	}
	return (int)document_integer(container.record, "State.ExitCode");
}

int control_exit_code(int channel, struct error *err)
{
	AUTO_MESSAGE struct message news = { 0 };

	if (channel_expect(channel, HOLD_EXITED, 0, &news, err) == 0)
		return read_number(&news, err);
	return err->errnum == EPIPE ? 128 + SIGKILL : -1;
}

int control_borrow(const struct container *container, bool even_if_stopped, struct sandbox *out,
                   struct command *main, struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };
	struct hold_order order = { .force = even_if_stopped };
	AUTO_CLOSE int channel = call(container, HOLD_BORROW, &order, -1, &answer, err);

	if (channel < 0)
		return -1;
	if (answer.fd_count != 1)
		return error_set(err, ERROR_SYSTEM, "the holder lent no sandbox");

	struct wire wire = wire_reader(&container->store->arena, &answer.body);
	*main = (struct command){ 0 };
	wire_command(&wire, main);
	if (wire_finish(&wire, err) < 0 || sandbox_adopt(take_fd(&answer.fds[0]), out, err) < 0)
		return -1;
	return take_fd(&channel);
}
