/* pump.c - the loop that serves a command's streams, signals and cancellation. */
#include "sandbox/pump.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/detach_keys.h"
#include "sandbox/pump_output.h"
#include "sandbox/pump_stdin.h"

/* How long a caller who has sent a signal waits for a reader that takes no more output. */
enum { STALL_TIMEOUT_MS = 1000 };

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
	struct pump_stdin input;
	struct pump_output outputs[2];
	struct output_limit limit;
	struct pollfd slots[SLOT_COUNT];
	uint64_t look_due_us;
	unsigned silent_looks;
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
	struct error ignored;

	if (!pump->finished)
		sandbox_signal(pump->sandbox, signal, to_group, &ignored);
}

static void end_command(struct pump *pump, enum status status)
{
	struct error ignored;

	if (!pump->ending && !pump->finished)
		sandbox_end(pump->sandbox, status, &ignored);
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
static void close_stream(struct pump *pump, int stream)
{
	pump->outputs[stream].reader_gone = false;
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

	pump_output_poll(&pump->outputs[0], &slots[AT_STDOUT]);
	pump_output_poll(&pump->outputs[1], &slots[AT_STDERR]);
	int ready =
		TEMP_FAILURE_RETRY(poll(slots, pump->finished ? AT_STDIN : SLOT_COUNT, timeout_ms));
	if (ready < 0)
		return error_errno(err, "wait for the program");

	for (int stream = 0; stream < 2; stream++) {
		if (pump_output_step(&pump->outputs[stream], &slots[stream ? AT_STDERR : AT_STDOUT],
		                     err) < 0)
			return -1;
		if (pump->outputs[stream].reader_gone)
			close_stream(pump, stream);
	}
	if (slots[AT_SIGNALS].revents)
		forward_signal(pump);
	if (slots[AT_CANCEL].revents) {
		slots[AT_CANCEL].fd = -1;
		pump->cancelled = true;
	}
	return ready;
}

static int check_jail(struct pump *pump, struct error *err)
{
	const uint64_t due_us = pump->look_due_us, now_us = clock_now_us();

	if (now_us < due_us)
		return 0;
	pump->look_due_us = now_us + SANDBOX_LOOK_MS * UINT64_C(1000);
	return due_us ? sandbox_check_life(pump->sandbox, &pump->silent_looks, err) : 0;
}

static int serve_running(struct pump *pump, struct error *err)
{
	while (!pump->slots[AT_CHANNEL].revents) {
		pump->slots[AT_STDIN] = pump_stdin_poll(&pump->input);
		if (check_jail(pump, err) < 0 ||
		    serve_once(pump, clock_ms_until(MIN(pump->input.wake_at_us, pump->look_due_us)),
		               err) < 0)
			return -1;
		/* First, since the end of the input would be typed on the terminal. */
		if (pump->cancelled && pump->streams->detach_keys)
			return PUMP_DETACHED;
		pump_stdin_step(&pump->input, pump->slots[AT_STDIN].revents);
		if (detach_keys_are_typed(pump->streams->detach_keys))
			return PUMP_DETACHED;
		if (pump->limit.exceeded)
			end_command(pump, STATUS_OUTPUT);
		else if (pump->cancelled)
			end_command(pump, STATUS_CANCELLED);
	}
	return 0;
}

/* Returns 1 if it gave up on a reader, and output was lost. */
static int serve_rest(struct pump *pump, struct error *err)
{
	struct pump_output *outputs = pump->outputs;

	pump_output_drain(&outputs[0], pump->process->pty);
	pump_output_drain(&outputs[1], false);
	while (!pump_output_is_done(&outputs[0]) || !pump_output_is_done(&outputs[1])) {
		bool writing = outputs[0].pending_size || outputs[0].stalled ||
		               outputs[1].pending_size || outputs[1].stalled;
		bool interrupted = pump->signalled || pump->cancelled;
		int ready = serve_once(pump,
		                       !writing      ? 0
		                       : interrupted ? STALL_TIMEOUT_MS
		                                     : -1,
		                       err);
		if (ready <= 0)
			return ready < 0 ? -1 : writing;
	}
	return 0;
}

static int serve(struct pump *pump, struct result *out, struct error *err)
{
	struct error ignored;
	int outcome = serve_running(pump, err);

	if (outcome == PUMP_DETACHED)
		return outcome;
	if (outcome < 0) {
		/* Leaves the channel ready for another command. */
		end_command(pump, STATUS_CANCELLED);
		sandbox_wait(pump->sandbox, out, &ignored);
		return -1;
	}
	pump->finished = true;
	int status = sandbox_wait(pump->sandbox, out, err);
	int lost = serve_rest(pump, status < 0 ? &ignored : err);
	if (status < 0 || lost < 0)
		return -1;

	/* The program may have finished before its output was looked at. */
	out->truncated = pump->limit.exceeded || lost;
	if (pump->limit.exceeded && result_limit(out) < 0)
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
		.limit.left_bytes = process->output_bytes,
		.slots[AT_SIGNALS] = { .fd = streams->signal_fd, .events = POLLIN },
		.slots[AT_CANCEL] = { .fd = streams->cancel_fd, .events = streams->cancel_events },
		.slots[AT_CHANNEL] = { .fd = sandbox->channel, .events = POLLIN },
	};

	pump_stdin_begin(&pump.input, process, streams);
	for (int stream = 0; stream < 2; stream++)
		pump_output_begin(&pump.outputs[stream], process, streams, stream, &pump.limit);
	int status = serve(&pump, out, err);
	pump_stdin_end(&pump.input);
	for (int stream = 0; stream < 2; stream++)
		pump_output_end(&pump.outputs[stream]);
	return status;
}
