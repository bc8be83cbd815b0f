/* attach.c - the caller's side of an attachment to a container's holder. */
#include "docker/container/attach.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/signalfd.h>

#include "base/channel.h"
#include "base/file.h"
#include "docker/container/control.h"

static const char detach_keys[] = { 0x10, 0x11 }; /* Ctrl-P, Ctrl-Q */

struct relay {
	const struct container *container;
	struct streams streams; /* its input is used up as it is sent */
	int channel;
	bool channel_has_room;
	bool after_control_p;
	bool over;
	int exit_code;
};

int streams_deliver(const struct streams *streams, int stream, const char *data, size_t size)
{
	if (streams->output_fds[stream] >= 0)
		return file_write_fd(streams->output_fds[stream], data, size);
	return streams->sink ? streams->sink(streams->context, stream, data, size) : 0;
}

/* If the holder has gone, the next read tells. */
static void tell(struct relay *relay, enum hold_message type, const char *data, size_t size)
{
	channel_send(relay->channel, type, data, size, &(struct error){ 0 });
	relay->channel_has_room = false;
}

/* The two keys count only when nothing else comes with them, so pasted or piped bytes pass. */
static void send_input(struct relay *relay, const char *data, size_t size)
{
	bool is_typed = document_true(relay->container->record, "Config.Tty");
	bool held = relay->after_control_p;
	size_t keys_left = held ? 1 : 2;

	relay->over = is_typed && size == keys_left && memcmp(data, detach_keys + held, size) == 0;
	relay->after_control_p = is_typed && size == 1 && *data == detach_keys[0];
	if (held || relay->over)
		tell(relay, relay->over ? HOLD_DETACH : HOLD_INPUT, detach_keys, 1);
	if (!relay->over && !relay->after_control_p)
		tell(relay, size ? HOLD_INPUT : HOLD_INPUT_END, data, size);
}

static void carry_input(struct relay *relay)
{
	struct streams *streams = &relay->streams;
	char chunk[HOLD_CHUNK_BYTES];
	ssize_t got = read(streams->input_fd, chunk, sizeof(chunk));

	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return;
	if (got <= 0)
		streams->input_fd = -1;
	send_input(relay, chunk, (size_t)MAX(got, 0));
}

static void carry_first_input(struct relay *relay)
{
	struct streams *streams = &relay->streams;
	size_t size = MIN(streams->input_size, HOLD_CHUNK_BYTES);

	send_input(relay, streams->input, size);
	streams->input += size;
	streams->input_size -= size;
}

static void carry_signal(const struct relay *relay)
{
	struct signalfd_siginfo info;
	struct hold_order order = { 0 };
	struct error too_late;
	struct winsize size;

	if (read(relay->streams.signal_fd, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo != SIGWINCH) {
		order.signal = (int)info.ssi_signo;
		control_order(relay->container, HOLD_KILL, &order, &too_late);
	} else if (ioctl(relay->streams.output_fds[0], TIOCGWINSZ, &size) == 0) {
		order.rows = size.ws_row;
		order.columns = size.ws_col;
		control_order(relay->container, HOLD_RESIZE, &order, &too_late);
	}
}

static int carry_news(struct relay *relay, struct error *err)
{
	AUTO_MESSAGE struct message news = { 0 };

	if (channel_receive(relay->channel, &news, err) < 0)
		return error_wrap(err, "the process that held container %s was killed",
		                  relay->container->name);
	if (news.type == HOLD_EXITED) {
		relay->over = true;
		return message_read(&news, &relay->exit_code, sizeof(relay->exit_code), err);
	}
	if (streams_deliver(&relay->streams, news.type == HOLD_STDERR, news.body.data,
	                    news.body.size) == 0)
		return 0;
	relay->over = true;
	relay->exit_code = 128 + SIGPIPE;
	return errno == EPIPE ? 0 : error_errno(err, "write the container's output");
}

/* Input is read only when the holder has room for it, so output never waits behind it. */
static int step(struct relay *relay, struct error *err)
{
	const struct streams *streams = &relay->streams;
	bool has_input = streams->input_fd >= 0 || streams->input_size;
	struct pollfd slots[] = {
		{ relay->channel, POLLIN | (has_input && !relay->channel_has_room ? POLLOUT : 0),
		  0 },
		{ relay->channel_has_room ? streams->input_fd : -1, POLLIN, 0 },
		{ streams->signal_fd, POLLIN, 0 },
		{ streams->cancel_fd, streams->cancel_events, 0 },
	};

	if (TEMP_FAILURE_RETRY(poll(slots, ARRAY_SIZE(slots), -1)) < 0)
		return error_errno(err, "wait for the container");
	relay->channel_has_room |= (slots[0].revents & POLLOUT) != 0;
	if (relay->channel_has_room && streams->input_size)
		carry_first_input(relay);
	else if (slots[1].revents)
		carry_input(relay);
	else if (slots[3].revents)
		relay->over = true;
	if (slots[2].revents)
		carry_signal(relay);
	return !relay->over && (slots[0].revents & ~POLLOUT) ? carry_news(relay, err) : 0;
}

int attach_relay(const struct container *container, int channel, const struct streams *streams,
                 struct error *err)
{
	struct relay relay = { .container = container, .streams = *streams, .channel = channel };

	while (!relay.over)
		if (step(&relay, err) < 0)
			return -1;
	return relay.exit_code;
}
