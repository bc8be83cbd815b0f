/* attach.c - the caller's side of an attachment to a container's monitor. */
#include "docker/container/attach.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/signalfd.h>

#include "base/channel.h"
#include "base/detach_keys.h"
#include "docker/container/control.h"

struct relay {
	const struct container *container;
	struct streams streams; /* its input is used up as it is sent */
	struct daemon_link *link;
	bool channel_has_room;
	bool over, has_exited;
	int exit_code;
};

/* A failure shows at the next read. */
static void send_message(struct relay *relay, enum container_message type, const char *data,
                         size_t size)
{
	channel_send(relay->link->fd, type, data, size, &(struct error){ 0 });
	relay->channel_has_room = false;
}

/* Size 0 is the end of the input. `data` has room for DETACH_KEYS_MAX more. */
static void send_input(struct relay *relay, char *data, size_t size)
{
	struct detach_keys *keys = relay->streams.detach_keys;
	size_t passed = keys ? detach_keys_filter(keys, data, size) : size;

	relay->over = detach_keys_are_typed(keys);
	if (passed)
		send_message(relay, CONTAINER_INPUT, data, passed);
	if (!size)
		send_message(relay, CONTAINER_INPUT_END, data, 0);
}

static void carry_input(struct relay *relay)
{
	struct streams *streams = &relay->streams;
	char chunk[CONTAINER_CHUNK_BYTES + DETACH_KEYS_MAX];
	ssize_t got = read(streams->input_fd, chunk, CONTAINER_CHUNK_BYTES);

	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return;
	if (got <= 0)
		streams->input_fd = -1;
	send_input(relay, chunk, (size_t)MAX(got, 0));
}

static void carry_first_input(struct relay *relay)
{
	struct streams *streams = &relay->streams;
	size_t size = MIN(streams->input_size, CONTAINER_CHUNK_BYTES);
	char chunk[CONTAINER_CHUNK_BYTES + DETACH_KEYS_MAX];

	send_input(relay, memcpy(chunk, streams->input, size), size);
	streams->input += size;
	streams->input_size -= size;
}

static void carry_signal(const struct relay *relay)
{
	struct signalfd_siginfo info;
	struct container_request request = { 0 };
	struct error too_late;
	struct winsize size;

	if (read(relay->streams.signal_fd, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo != SIGWINCH) {
		request.signal = (int)info.ssi_signo;
		control_request(relay->container, CONTAINER_KILL, &request, &too_late);
	} else if (ioctl(relay->streams.output_fds[0], TIOCGWINSZ, &size) == 0) {
		request.rows = size.ws_row;
		request.columns = size.ws_col;
		control_request(relay->container, CONTAINER_RESIZE, &request, &too_late);
	}
}

static int receive_output(struct relay *relay, struct error *err)
{
	AUTO_MESSAGE struct message message = { 0 };

	if (channel_receive(relay->link->fd, &message, err) < 0)
		return err->errnum != EPIPE
		               ? -1
		               : error_wrap(err, "the monitor of container %s was killed",
		                            relay->container->name);
	if (message.type == CONTAINER_DONE)
		return 0;
	if (message.type == CONTAINER_EXITED) {
		relay->over = relay->has_exited = true;
		return message_read(&message, &relay->exit_code, sizeof(relay->exit_code), err);
	}
	if (streams_write(&relay->streams, message.type == CONTAINER_STDERR, message.body.data,
	                  message.body.size) == 0)
		return 0;
	relay->over = true;
	relay->exit_code = 128 + SIGPIPE;
	return errno == EPIPE ? 0 : error_errno(err, "write the container's output");
}

/* Input is read only when the monitor has room for it, so output never waits behind it. */
static int step(struct relay *relay, struct error *err)
{
	const struct streams *streams = &relay->streams;
	bool has_input = streams->input_fd >= 0 || streams->input_size;
	struct pollfd slots[] = {
		{ 0 }, /* the link */
		{ relay->channel_has_room ? streams->input_fd : -1, POLLIN, 0 },
		{ streams->signal_fd, POLLIN, 0 },
		{ streams->cancel_fd, streams->cancel_events, 0 },
		{ has_input && !relay->channel_has_room ? relay->link->fd : -1, POLLOUT, 0 },
	};

	if (daemon_poll(relay->link, slots, ARRAY_SIZE(slots), UINT64_MAX, err) < 0)
		return -1;
	relay->channel_has_room |= (slots[4].revents & POLLOUT) != 0;
	if (relay->channel_has_room && streams->input_size)
		carry_first_input(relay);
	else if (slots[1].revents)
		carry_input(relay);
	else if (slots[3].revents)
		relay->over = true;
	if (slots[2].revents)
		carry_signal(relay);
	return !relay->over && slots[0].revents ? receive_output(relay, err) : 0;
}

int attach_relay(const struct container *container, struct daemon_link *link,
                 const struct streams *streams, struct error *err)
{
	struct relay relay = { .container = container, .streams = *streams, .link = link };

	while (!relay.over)
		if (step(&relay, err) < 0)
			return -1;
	if (streams->detach_keys && !relay.has_exited)
		send_message(&relay, CONTAINER_DETACH, "", 0);
	return relay.exit_code;
}
