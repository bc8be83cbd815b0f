/* control.c - sending requests to a container's monitor, which is started if need be. */
#include "docker/container/control.h"

#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/clock.h"
#include "docker/notation.h"

static void encode_request(const struct container_request *request, bool versioned,
                           struct buffer *out)
{
	struct wire wire = wire_writer(out);

	if (versioned)
		daemon_wire_version(&wire);
	buffer_add(out, request, sizeof(*request));
}

static int send_request(struct daemon_link *link, enum container_message type,
                        const struct container_request *request, bool versioned, struct error *err)
{
	AUTO_BUFFER struct buffer body = { 0 };

	encode_request(request, versioned, &body);
	return daemon_send(link, type, body.data, body.size, err);
}

/* A monitor of release 0.1.0 listens in the container's directory and takes no version. It does not
 * wake while it waits, so only the request can tell how long its silence may last. Returns 1 if
 * there is such a monitor, and the request was sent to it. */
static int send_unversioned(const struct container *container, enum container_message type,
                            const struct container_request *request, struct daemon_link *link,
                            struct error *err)
{
	struct daemon daemon = container_daemon(container->store, container->id);
	bool endless = type == CONTAINER_WAIT || type == CONTAINER_ATTACH || request->grace_ms < 0;

	daemon.dir = container->path;
	daemon.silence_ms =
		endless ? UINT_MAX : MIN(daemon.silence_ms + request->grace_ms, UINT_MAX);
	strcpy(daemon.name, "holder");
	if (!container_is_running(container) || daemon_connect(&daemon, link, err) < 0)
		return 0;
	link->pid = (pid_t)container->state.pid;
	if (container_refuse_across_versions(container, type, err) < 0)
		return -1;
	return send_request(link, type, request, false, err) < 0 ? -1 : 1;
}

static int call(const struct container *container, enum container_message type,
                const struct container_request *request, int passed_fd, struct daemon_link *link,
                struct message *answer, struct error *err)
{
	struct store *store = container->store;
	const struct daemon daemon = container_daemon(store, container->id);
	const char *argv[] = { spawn_sibling(&store->arena, CONTAINER_MONITOR_PROGRAM),
		               container->id, NULL };
	struct message message = { .type = type, .fds = { passed_fd }, .fd_count = passed_fd >= 0 };
	AUTO_BUFFER struct buffer body = { 0 };

	daemon_disconnect(link);
	int sent = send_unversioned(container, type, request, link, err);
	if (sent)
		return sent < 0 ? -1 : daemon_receive(link, answer, err);
	encode_request(request, true, &body);
	message.body = body;
	return daemon_call(&daemon, (struct spawn){ .argv = argv, .dir = "/" }, &message, link,
	                   answer, err);
}

int control_open(const struct container *container, enum container_message type,
                 const struct container_request *request, int passed_fd, struct daemon_link *link,
                 struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };

	if (call(container, type, request, passed_fd, link, &answer, err) == 0)
		return 0;
	daemon_disconnect(link);
	return -1;
}

int control_attach(const struct container *container, uint32_t streams, struct daemon_link *link,
                   int64_t *since_ns, struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };

	if (call(container, CONTAINER_ATTACH, &(struct container_request){ .streams = streams }, -1,
	         link, &answer, err) < 0)
		return -1;
	return message_read(&answer, since_ns, sizeof(*since_ns), err);
}

static int read_number(const struct message *message, struct error *err)
{
	int32_t number;

	return message_read(message, &number, sizeof(number), err) < 0 ? -1 : number;
}

static int receive_number(struct daemon_link *link, struct error *err)
{
	AUTO_MESSAGE struct message message = { 0 };

	return daemon_receive(link, &message, err) < 0 ? -1 : read_number(&message, err);
}

static bool ends_container(enum container_message type, const struct container_request *request)
{
	return type == CONTAINER_STOP || type == CONTAINER_RESTART ||
	       (type == CONTAINER_REMOVE && request->force) ||
	       (type == CONTAINER_KILL && request->signal == SIGKILL);
}

int control_request(const struct container *container, enum container_message type,
                    const struct container_request *request, struct error *err)
{
	AUTO_LINK struct daemon_link link = LINK_NONE;
	AUTO_MESSAGE struct message answer = { 0 };

	if (call(container, type, request, -1, &link, &answer, err) == 0)
		return read_number(&answer, err);
	if (err->errnum != ETIME || !ends_container(type, request) || daemon_kill(&link, err) < 0)
		return -1;
	/* The sandbox has ended with its monitor. Removing or restarting takes a new monitor. */
	if (type == CONTAINER_STOP || type == CONTAINER_KILL)
		return 1;
	return call(container, type, request, -1, &link, &answer, err) < 0 ? -1 : 1;
}

int control_start(const struct container *container, struct daemon_link *link, struct error *err)
{
	const struct container_request request = { 0 };

	if (!link)
		return control_request(container, CONTAINER_START, &request, err);
	if (send_request(link, CONTAINER_START, &request, link->daemon.dir != container->path,
	                 err) < 0)
		return -1;
	/* A running container's output may come before the answer, so attach_relay skips that. */
	return container_is_running(container) ? 0 : receive_number(link, err);
}

/* The old monitor leaves once its container has stopped, and one of this version takes over. */
static int restart_across_versions(const struct container *container,
                                   const struct container_request *request, struct error *err)
{
	if (control_request(container, CONTAINER_STOP, request, err) < 0)
		return -1;

	uint64_t deadline_us = clock_now_us() + MONITOR_SILENCE_MS * UINT64_C(1000);
	while (container_has_monitor(container) && clock_now_us() < deadline_us)
		usleep(DAEMON_RETRY_MS * 1000);
	return control_start(container, NULL, err);
}

int control_stop(const struct container *container, enum container_message type, const char *signal,
                 const char *seconds, struct error *err)
{
	int64_t grace_s = container->config.stop_timeout_s;

	if (*seconds && !integer_parse(seconds, &grace_s))
		return error_set(err, ERROR_INVALID, "invalid timeout: %.64s", seconds);

	struct container_request request = {
		.signal = *signal ? signal_parse(signal, err) : container_stop_signal(container),
		.grace_ms = grace_s < 0 || grace_s > INT32_MAX ? -1 : grace_s * 1000,
	};
	if (request.signal < 0)
		return -1;

	int changed = control_request(container, type, &request, err);
	if (changed < 0 && err->errnum == EPROTO && !container->config.auto_remove)
		return restart_across_versions(container, &request, err);
	return changed;
}

int control_stop_begin(const struct container *container, int64_t grace_ms,
                       struct daemon_link *link, struct error *err)
{
	const struct daemon daemon = container_daemon(container->store, container->id);
	const struct container_request request = { .signal = container_stop_signal(container),
		                                   .grace_ms = grace_ms };
	int sent = send_unversioned(container, CONTAINER_STOP, &request, link, err);

	if (sent)
		return sent;
	if (daemon_connect(&daemon, link, err) < 0)
		return err->kind == ERROR_NOT_FOUND ? 0 : -1;
	return send_request(link, CONTAINER_STOP, &request, true, err);
}

int control_stop_finish(struct daemon_link *link, struct error *err)
{
	if (link->fd < 0 || receive_number(link, err) >= 0 || err->errnum == EPIPE ||
	    err->kind == ERROR_NOT_FOUND)
		return 0;
	return err->errnum == ETIME ? daemon_kill(link, err) : -1;
}

int control_kill(const struct container *container, const char *signal, struct error *err)
{
	struct container_request request = { .signal = *signal ? signal_parse(signal, err)
		                                               : SIGKILL };

	if (request.signal < 0)
		return -1;
	if (control_request(container, CONTAINER_KILL, &request, err) < 0)
		return error_wrap(err, "cannot kill container: %s", container->name);
	return 0;
}

int control_remove(const struct container *container, bool force, struct error *err)
{
	int status = control_request(container, CONTAINER_REMOVE,
	                             &(struct container_request){ .force = force }, err);

	/* It may have removed itself since it was found. */
	return status < 0 && err->kind != ERROR_NOT_FOUND ? -1 : 0;
}

int control_pause(const struct container *container, bool paused, struct error *err)
{
	return control_request(container, paused ? CONTAINER_PAUSE : CONTAINER_UNPAUSE,
	                       &(struct container_request){ 0 }, err);
}

int control_rename(const struct container *container, const char *name, struct error *err)
{
	AUTO_LINK struct daemon_link link = LINK_NONE;

	name += *name == '/';
	if (name_check(name, err) < 0)
		return -1;

	AUTO_CLOSE int fd = memfd_create("name", MFD_CLOEXEC);
	if (fd < 0 || pwrite(fd, name, strlen(name), 0) < 0)
		return error_errno(err, "create a file in memory");
	return control_open(container, CONTAINER_RENAME, &(struct container_request){ 0 }, fd,
	                    &link, err);
}

int control_wait(struct store *store, const char *reference, enum wait_until until,
                 struct daemon_link *link, struct error *err)
{
	AUTO_CONTAINER struct container container = CONTAINER_NONE;

	if (container_find_recent(store, reference, &container, err) < 0)
		return -1;
	if (!container.removed &&
	    (until != UNTIL_NOT_RUNNING || container_is_running(&container))) {
		if (control_open(&container, CONTAINER_WAIT,
		                 &(struct container_request){ .until = until }, -1, link, err) == 0)
			return 0;
		/* It may have removed itself just now. */
		if (err->kind != ERROR_NOT_FOUND ||
		    container_find_recent(store, container.id, &container, err) < 0)
			return -1;
	}
	return (int)container.state.exit_code;
}

int control_exit_code(struct daemon_link *link, struct error *err)
{
	int exit_code = receive_number(link, err);

	return exit_code < 0 && err->errnum == EPIPE ? 128 + SIGKILL : exit_code;
}

int control_borrow(const struct container *container, bool even_if_stopped, struct sandbox *out,
                   struct command *main, struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };
	struct container_request request = { .force = even_if_stopped };
	AUTO_LINK struct daemon_link link = LINK_NONE;

	if (call(container, CONTAINER_BORROW, &request, -1, &link, &answer, err) < 0)
		return -1;
	if (answer.fd_count != 1)
		return error_set(err, ERROR_SYSTEM, "the monitor lent no sandbox");

	struct wire wire = wire_reader(&container->store->arena, &answer.body);
	*main = (struct command){ 0 };
	wire_command(&wire, main);
	if (wire_finish(&wire, err) < 0 || sandbox_adopt(take_fd(&answer.fds[0]), out, err) < 0)
		return -1;
	return take_fd(&link.fd);
}

void control_sweep(struct store *store)
{
	struct strings ids = { 0 };

	daemon_list(&store->arena, container_daemon(store, "").dir, &ids);
	for (size_t i = 0; i < ids.count; i++) {
		const struct daemon daemon = container_daemon(store, ids.items[i]);
		AUTO_CLOSE int lock_fd = daemon_lock(&daemon, &(struct error){ 0 });
		if (lock_fd >= 0)
			daemon_remove(&daemon, lock_fd);
	}
}
