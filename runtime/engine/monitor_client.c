/* monitor_client.c - talking to the holder of a session. */
#include "engine/monitor_client.h"

#include <string.h>
#include <sys/socket.h>

#include "base/channel.h"

void holder_wire_call(struct wire *wire, struct holder_call *call)
{
	const char *version = TUCKBOX_VERSION;

	wire_text(wire, &version);
	wire->broken |= strcmp(version, TUCKBOX_VERSION) != 0;
	wire_text(wire, &call->store);
	wire_text(wire, &call->image);
	wire_text(wire, &call->net);
	wire_spec(wire, &call->spec);
	wire_bool(wire, &call->idle);
	wire_bool(wire, &call->join);
	wire_bool(wire, &call->join_any);
}

int holder_ask(const struct settings *settings, const char *name, enum holder_message request,
               struct error *err)
{
	const struct timeval wait = { .tv_sec =
		                              (time_t)(settings->sessions.wait_timeout_ms / 1000) };
	int fd = session_lock_connect(&settings->paths, name, err);

	if (fd < 0)
		return -1;
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &wait, sizeof(wait));
	/* If this fails the holder is leaving, which holder_await will see. */
	channel_send(fd, request, NULL, 0, err);
	return fd;
}

int holder_await(int fd, struct error *err)
{
	AUTO_CLOSE int owned_fd = fd;
	AUTO_MESSAGE struct message message = { 0 };

	while (channel_receive(owned_fd, &message, err) == 0)
		continue;
	if (err->errnum == EAGAIN)
		return error_set(
			err, ERROR_BUSY,
			"it stayed busy for all of [sessions] wait_timeout; see `tuckbox status`");
	return err->errnum == EPIPE ? 0 : -1;
}

int holder_dismiss(const struct settings *settings, const char *name, enum holder_message request,
                   struct error *err)
{
	for (int fd; (fd = holder_ask(settings, name, request, err)) >= 0;)
		if (holder_await(fd, err) < 0)
			return -1;
	return err->kind == ERROR_NOT_FOUND ? 0 : -1;
}
