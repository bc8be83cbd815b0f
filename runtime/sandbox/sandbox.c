/* sandbox.c - the caller's side of a channel to a jail. */
#include "sandbox/sandbox.h"

#include <linux/sockios.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/channel.h"
#include "contract/wire.h"
#include "sandbox/keeper.h"

static int explain_silence(struct error *err)
{
	if (err->errnum != EPIPE)
		return -1;
	error_set(err, ERROR_SYSTEM,
	          "the sandbox's supervisor was killed, so there is no verdict; run it again");
	err->errnum = EPIPE;
	return -1;
}

static bool has_unread_request(const struct sandbox *sandbox)
{
	int bytes;

	return ioctl(sandbox->channel, SIOCOUTQ, &bytes) == 0 && bytes > 0;
}

int sandbox_check_life(const struct sandbox *sandbox, unsigned *silent_looks, struct error *err)
{
	enum { SILENCE_MS = 10000 };

	if (!has_unread_request(sandbox)) {
		*silent_looks = 0;
		channel_send(sandbox->channel, JAIL_PING, NULL, 0, &(struct error){ 0 });
	} else if (++*silent_looks == SILENCE_MS / SANDBOX_LOOK_MS) {
		/* A late answer would be taken for that of the next request. */
		shutdown(sandbox->channel, SHUT_RDWR);
		return error_set(
			err, ERROR_SYSTEM,
			"the sandbox's supervisor, tuckbox-jail, has not answered for %d s: it is "
			"stopped or frozen, or waits for a disk; run `tuckbox stop`",
			SILENCE_MS / 1000);
	}
	return 0;
}

static bool stays_silent(const struct sandbox *sandbox, int timeout_ms)
{
	struct pollfd answer = { .fd = sandbox->channel, .events = POLLIN };

	return sandbox->channel >= 0 && TEMP_FAILURE_RETRY(poll(&answer, 1, timeout_ms)) == 0;
}

static int await_answer(const struct sandbox *sandbox, struct error *err)
{
	for (unsigned silent_looks = 0; stays_silent(sandbox, SANDBOX_LOOK_MS);)
		if (sandbox_check_life(sandbox, &silent_looks, err) < 0)
			return -1;
	return 0;
}

static int expect(const struct sandbox *sandbox, uint32_t type, size_t fd_count,
                  struct message *out, struct error *err)
{
	if (await_answer(sandbox, err) < 0)
		return -1;
	return channel_expect(sandbox->channel, type, fd_count, out, err) < 0 ? explain_silence(err)
	                                                                      : 0;
}

/* A jail that has gone is no failure here: the next answer that is awaited tells why it went. */
static int tell_with(const struct sandbox *sandbox, uint32_t type, const void *body, size_t size,
                     const int *fd, struct error *err)
{
	if (channel_send_fds(sandbox->channel, type, body, size, fd, fd != NULL, err) == 0)
		return 0;
	return err->errnum == EPIPE || err->errnum == ECONNRESET ? 0 : -1;
}

static int tell(const struct sandbox *sandbox, uint32_t type, const void *body, size_t size,
                struct error *err)
{
	return tell_with(sandbox, type, body, size, NULL, err);
}

static int ask(const struct sandbox *sandbox, uint32_t type, const void *body, size_t size,
               size_t fd_count, struct message *answer, struct error *err)
{
	if (tell(sandbox, type, body, size, err) < 0)
		return -1;
	return expect(sandbox, ANSWER, fd_count, answer, err);
}

/* A new jail reads nothing until its image is ready: give it a `timeout_ms`, or -1 for none.
 * One that is running needs only 0. */
static int await_open(int channel, int timeout_ms, struct sandbox *out, struct error *err)
{
	AUTO_MESSAGE struct message ready = { 0 };
	struct jail_facts facts;

	*out = SANDBOX_NONE;
	out->channel = channel;

	int status = tell(out, JAIL_OPEN, NULL, 0, err);
	if (status == 0 && timeout_ms && stays_silent(out, timeout_ms))
		status = error_set(err, ERROR_SYSTEM,
		                   "the sandbox's supervisor has not mounted the binds within %d "
		                   "s; one may be on a file system that does not answer",
		                   timeout_ms / 1000);
	if (status < 0 || expect(out, ANSWER, 2, &ready, err) < 0 ||
	    message_read(&ready, &facts, sizeof(facts), err) < 0) {
		sandbox_close(out);
		return -1;
	}
	out->disk_device = facts.disk_device;
	out->stamp = facts.stamp;
	out->root_fd = take_fd(&ready.fds[0]);
	out->code_fd = take_fd(&ready.fds[1]);
	return 0;
}

int sandbox_adopt(int channel, struct sandbox *out, struct error *err)
{
	return await_open(channel, 0, out, err);
}

/* The keeper does not see a caller's files if that is in another mount namespace, or in one whose
 * mounts do not propagate. Its jail then finds a bind missing, or another file in its place. */
static bool may_be_other_view(const struct error *err)
{
	return err->errnum == ENOENT || err->errnum == ENOTDIR || err->errnum == EACCES ||
	       err->kind == ERROR_BUSY;
}

int sandbox_open_uncounted(const struct settings *settings, const struct spec *spec,
                           enum sandbox_kind kind, const char *image, struct sandbox *out,
                           struct error *err)
{
	enum { BIND_TIMEOUT_MS = 12000 };
	bool has_binds = spec_has_binds(spec);

	/* Nothing has run yet, so another can take the place of a sandbox that was killed. */
	for (int tries = 1;; tries++) {
		int channel = keeper_open(settings, spec, kind, image, err);
		if (channel < 0)
			return -1;
		if (await_open(channel, has_binds ? BIND_TIMEOUT_MS : -1, out, err) == 0)
			return 0;
		if (tries == 1 && has_binds && may_be_other_view(err))
			keeper_replace(settings);
		else if (tries == 3 || (err->errnum != EPIPE && err->errnum != ECANCELED))
			return -1;
	}
}

int sandbox_open(const struct settings *settings, const struct spec *spec, enum sandbox_kind kind,
                 const char *image, struct sandbox *out, struct error *err)
{
	if (keeper_count_run(settings, err) < 0)
		return -1;
	return sandbox_open_uncounted(settings, spec, kind, image, out, err);
}

int sandbox_share(const struct sandbox *sandbox, struct error *err)
{
	int ends[2];

	if (channel_pair(ends, err) < 0)
		return -1;
	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];
	if (channel_send_fds(sandbox->channel, JAIL_SHARE, NULL, 0, &theirs, 1, err) < 0)
		return error_wrap(err, "the sandbox has ended");
	return take_fd(&ours);
}

/* The channel goes last, so that the jail and not the caller pays for the unmounting. */
void sandbox_close(struct sandbox *sandbox)
{
	close_slot(&sandbox->root_fd);
	close_slot(&sandbox->code_fd);
	close_slot(&sandbox->channel);
}

int sandbox_start(const struct sandbox *sandbox, const struct command *command, struct process *out,
                  struct error *err)
{
	AUTO_BUFFER struct buffer request = { 0 };
	AUTO_MESSAGE struct message streams = { 0 };
	struct wire wire = wire_writer(&request);
	size_t count = command->terminal == TERMINAL_NONE ? 3 : 2;

	wire_command(&wire, (struct command *)command);
	if (tell_with(sandbox, JAIL_START, request.data, request.size, command->template_fd, err) <
	            0 ||
	    expect(sandbox, ANSWER, count, &streams, err) < 0)
		return -1;
	out->input = take_fd(&streams.fds[0]);
	out->output[0] = take_fd(&streams.fds[1]);
	out->output[1] = count == 3 ? take_fd(&streams.fds[2]) : -1;
	out->pty = command->terminal == TERMINAL_PTY;
	out->output_bytes = command->output_bytes;
	return 0;
}

int sandbox_signal(const struct sandbox *sandbox, int signal, bool to_group, struct error *err)
{
	const struct signal_order order = { signal, to_group };

	return tell(sandbox, JAIL_SIGNAL, &order, sizeof(order), err);
}

int sandbox_end(const struct sandbox *sandbox, enum status status, struct error *err)
{
	return tell(sandbox, JAIL_END, &status, sizeof(status), err);
}

int sandbox_wait(const struct sandbox *sandbox, struct result *out, struct error *err)
{
	AUTO_MESSAGE struct message result = { 0 };

	if (expect(sandbox, JAIL_RESULT, 0, &result, err) < 0)
		return -1;
	return message_read(&result, out, sizeof(*out), err);
}

int sandbox_ask_progress(const struct sandbox *sandbox, const struct progress_order *order,
                         struct error *err)
{
	return tell(sandbox, JAIL_PROGRESS, order, sizeof(*order), err);
}

int sandbox_await_progress(const struct sandbox *sandbox, struct result *out, struct error *err)
{
	AUTO_MESSAGE struct message result = { 0 };

	if (await_answer(sandbox, err) < 0)
		return -1;
	if (channel_receive(sandbox->channel, &result, err) < 0)
		return explain_silence(err);
	return message_read(&result, out, sizeof(*out), err) < 0 ? -1 : result.type == JAIL_RESULT;
}

void process_close(struct process *process)
{
	close_slot(&process->input);
	close_slot(&process->output[0]);
	close_slot(&process->output[1]);
}

int sandbox_rename(const struct sandbox *sandbox, const char *hostname, struct error *err)
{
	return tell(sandbox, JAIL_RENAME, hostname, strlen(hostname), err);
}

void sandbox_destroy(struct sandbox *sandbox, bool wait)
{
	AUTO_MESSAGE struct message unread = { 0 };
	struct error ignored;

	close_slot(&sandbox->root_fd);
	close_slot(&sandbox->code_fd);
	tell(sandbox, JAIL_DESTROY, NULL, 0, &ignored);
	/* Once it has read the order, it may take long to write out a large root. */
	if (wait && stays_silent(sandbox, SANDBOX_LOOK_MS) && has_unread_request(sandbox))
		wait = !stays_silent(sandbox, 4 * SANDBOX_LOOK_MS) || !has_unread_request(sandbox);
	while (wait && channel_receive(sandbox->channel, &unread, &ignored) == 0)
		;
	sandbox_close(sandbox);
}

int sandbox_freeze(const struct sandbox *sandbox, bool frozen, struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };
	const uint8_t flag = frozen;
	bool noticed;

	if (ask(sandbox, JAIL_FREEZE, &flag, sizeof(flag), 0, &answer, err) < 0 ||
	    message_read(&answer, &noticed, sizeof(noticed), err) < 0)
		return -1;
	return noticed;
}

int sandbox_used_calls(const struct sandbox *sandbox, struct buffer *out, struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };

	if (ask(sandbox, JAIL_CALLS, NULL, 0, 0, &answer, err) < 0)
		return -1;
	buffer_add(out, answer.body.data, answer.body.size);
	return 0;
}

int sandbox_usage(const struct sandbox *sandbox, struct usage *out, struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };

	if (ask(sandbox, JAIL_USAGE, NULL, 0, 0, &answer, err) < 0)
		return -1;
	return message_read(&answer, out, sizeof(*out), err);
}

int sandbox_upper(const struct sandbox *sandbox, struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };

	if (ask(sandbox, JAIL_UPPER, NULL, 0, 1, &answer, err) < 0)
		return -1;
	return take_fd(&answer.fds[0]);
}

int sandbox_cover(const struct sandbox *sandbox, const char *source, int target_fd,
                  struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };

	if (channel_send_fds(sandbox->channel, JAIL_COVER, source, strlen(source), &target_fd, 1,
	                     err) < 0 ||
	    expect(sandbox, ANSWER, 1, &answer, err) < 0)
		return -1;
	return take_fd(&answer.fds[0]);
}

void sandbox_uncover(const struct sandbox *sandbox, int cover_fd)
{
	AUTO_MESSAGE struct message answer = { 0 };
	struct error ignored;

	if (channel_send_fds(sandbox->channel, JAIL_UNCOVER, NULL, 0, &cover_fd, 1, &ignored) == 0)
		expect(sandbox, ANSWER, 0, &answer, &ignored);
}

static int open_namespace(const struct sandbox *sandbox, int which, struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };

	if (ask(sandbox, JAIL_SPACES, NULL, 0, 2, &answer, err) < 0)
		return -1;
	return take_fd(&answer.fds[which]);
}

int sandbox_network(const struct sandbox *sandbox, struct error *err)
{
	return open_namespace(sandbox, 0, err);
}

int sandbox_owner(const struct sandbox *sandbox, struct error *err)
{
	return open_namespace(sandbox, 1, err);
}
