/* pump.c - the loop that serves a command's streams, signals and cancellation. */
#include "sandbox/pump.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "sandbox/pump_output.h"
#include "sandbox/pump_stdin.h"

/* How long a caller who has sent a signal waits for a reader that takes no more output. */
enum { STALL_PATIENCE_MS = 1000 };

enum slot {
	AT_STDOUT = 0,
	AT_STDERR = 2,
	AT_SIGNALS = 4,
	AT_CANCEL,
	AT_STDIN,
	AT_CHANNEL,
	SLOT_COUNT
};

struct pump {
	const struct sandbox *sandbox;
	struct process *process;
	const struct streams *streams;
	struct feed feed;
	struct flow flows[2];
	struct allowance allowance;
	struct pollfd slots[SLOT_COUNT];
	bool finished; /* the result has come */
	bool ending, signalled, cancelled;
};

int pump_collect(void *context, int stream, const char *data, size_t size)
{
	struct buffer *buffers = context;

	buffer_add(&buffers[stream], data, size);
	return 0;
}

/* If the sandbox has gone, sandbox_wait has the better message. */
static void send_signal(const struct pump *pump, int signal, bool to_group)
{
	struct error unsent;

	if (!pump->finished)
		sandbox_signal(pump->sandbox, signal, to_group, &unsent);
}

static void end_command(struct pump *pump, enum status status)
{
	struct error unsent;

	if (!pump->ending && !pump->finished)
		sandbox_end(pump->sandbox, status, &unsent);
	pump->ending = true;
}

static void forward_signal(struct pump *pump)
{
	struct signalfd_siginfo info;
	struct winsize size;

	if (read(pump->streams->signal_fd, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo != SIGWINCH) {
		pump->signalled = true;
		send_signal(pump, (int)info.ssi_signo, info.ssi_code == SI_KERNEL);
	} else if (pump->process->pty && ioctl(pump->streams->input_fd, TIOCGWINSZ, &size) == 0) {
		ioctl(pump->process->output[0], TIOCSWINSZ, &size);
	}
}

/* The program then finds its stream closed, just as it would outside. */
static void pass_on_refusal(struct pump *pump, int stream)
{
	pump->flows[stream].refused = false;
	if (pump->streams->output_fds[stream] < 0)
		pump->cancelled = true;
	else if (pump->process->pty)
		send_signal(pump, SIGPIPE, true);
	else
		close_slot(&pump->process->output[stream]);
}

/* Returns how many descriptors were ready. */
static int serve_once(struct pump *pump, int timeout_ms, struct error *err)
{
	struct pollfd *slots = pump->slots;

	flow_awaited(&pump->flows[0], &slots[AT_STDOUT]);
	flow_awaited(&pump->flows[1], &slots[AT_STDERR]);
	int ready =
		TEMP_FAILURE_RETRY(poll(slots, pump->finished ? AT_STDIN : SLOT_COUNT, timeout_ms));
	if (ready < 0)
		return error_errno(err, "wait for the program");

	for (int stream = 0; stream < 2; stream++) {
		if (flow_step(&pump->flows[stream], &slots[stream ? AT_STDERR : AT_STDOUT], err) <
		    0)
			return -1;
		if (pump->flows[stream].refused)
			pass_on_refusal(pump, stream);
	}
	if (slots[AT_SIGNALS].revents)
		forward_signal(pump);
	if (slots[AT_CANCEL].revents) {
		slots[AT_CANCEL].fd = -1;
		pump->cancelled = true;
	}
	return ready;
}

static int serve_running(struct pump *pump, struct error *err)
{
	while (!pump->slots[AT_CHANNEL].revents) {
		pump->slots[AT_STDIN] = feed_awaited(&pump->feed);
		if (serve_once(pump, clock_ms_until(pump->feed.wake_at_us), err) < 0)
			return -1;
		feed_step(&pump->feed, pump->slots[AT_STDIN].revents);
		if (pump->allowance.exceeded)
			end_command(pump, STATUS_OUTPUT);
		else if (pump->cancelled)
			end_command(pump, STATUS_CANCELLED);
	}
	return 0;
}

/* Returns 1 if it gave up on a reader, and output was lost. */
static int serve_rest(struct pump *pump, struct error *err)
{
	struct flow *flows = pump->flows;

	flow_drain(&flows[0], pump->process->pty);
	flow_drain(&flows[1], false);
	while (!flow_is_done(&flows[0]) || !flow_is_done(&flows[1])) {
		bool writing = flows[0].pending_size || flows[0].stalled || flows[1].pending_size ||
		               flows[1].stalled;
		bool impatient = pump->signalled || pump->cancelled;
		int ready = serve_once(pump,
		                       !writing    ? 0
		                       : impatient ? STALL_PATIENCE_MS
		                                   : -1,
		                       err);
		if (ready <= 0)
			return ready < 0 ? -1 : writing;
	}
	return 0;
}

static int serve(struct pump *pump, struct result *out, struct error *err)
{
	struct error unheard;

	if (serve_running(pump, err) < 0) {
		/* Leaves the channel ready for another command. */
		end_command(pump, STATUS_CANCELLED);
		sandbox_wait(pump->sandbox, out, &unheard);
		return -1;
	}
	pump->finished = true;
	int status = sandbox_wait(pump->sandbox, out, err);
	int lost = serve_rest(pump, status < 0 ? &unheard : err);
	if (status < 0 || lost < 0)
		return -1;

	/* The program may have finished before its output was looked at. */
	out->truncated = pump->allowance.exceeded || lost;
	if (pump->allowance.exceeded && result_limit(out) < 0)
		result_end_by(out, STATUS_OUTPUT);
	else if (lost && out->status == STATUS_OK)
		result_end_by(out, STATUS_CANCELLED);
	return 0;
}

int pump_run(const struct sandbox *sandbox, struct process *process, const struct streams *streams,
             struct result *out, struct error *err)
{
	struct pump pump = {
		.sandbox = sandbox,
		.process = process,
		.streams = streams,
		.allowance.left_bytes = process->output_bytes,
		.slots[AT_SIGNALS] = { .fd = streams->signal_fd, .events = POLLIN },
		.slots[AT_CANCEL] = { .fd = streams->cancel_fd, .events = streams->cancel_events },
		.slots[AT_CHANNEL] = { .fd = sandbox->channel, .events = POLLIN },
	};

	feed_begin(&pump.feed, process, streams);
	for (int stream = 0; stream < 2; stream++)
		flow_begin(&pump.flows[stream], process, streams, stream, &pump.allowance);
	int status = serve(&pump, out, err);
	feed_end(&pump.feed);
	for (int stream = 0; stream < 2; stream++)
		flow_end(&pump.flows[stream]);
	return status;
}
