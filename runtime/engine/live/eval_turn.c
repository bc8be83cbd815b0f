/* eval_turn.c - the loop that serves one turn of an interpreter.
 *
 * At a limit it interrupts, and kills after a grace. The jail has a later deadline of its own,
 * which holds while this process is stopped or waits for a reader. */
#include "engine/live/eval_turn.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/script.h"
#include "engine/live/eval_reply.h"

enum { GRACE_MS = 2000, CPU_CHECK_US = 20000, READ_BYTES = 64 << 10 };

enum slot {
	AT_STDOUT = 0,
	AT_STDERR = 2,
	AT_SIGNALS = 4,
	AT_CANCEL,
	AT_CODE,
	AT_REPLIES,
	AT_CHANNEL,
	SLOT_COUNT
};

struct turn {
	const struct held_process *interpreter;
	const struct streams *streams;
	const struct limits *limits;
	struct result *result;
	struct pollfd slots[SLOT_COUNT];

	struct buffer code;
	size_t sent_bytes;
	struct pump_output outputs[2];
	struct output_limit limit;
	struct eval_reply reply;

	uint64_t started_us, deadline_us, cpu_check_us;
	uint64_t cpu_before_us, cpu_us; /* the interpreter's, when the turn began and since */
	unsigned asked, answered;       /* questions about its progress */
	enum status cause;              /* of the interruption, or STATUS_OK */
	bool interrupted, killed, ended;
};

static void stop_for(struct turn *turn, enum status cause)
{
	if (turn->cause != STATUS_OK)
		return;
	turn->cause = cause;
	turn->deadline_us = clock_now_us() + GRACE_MS * UINT64_C(1000);
}

static int ask_progress(struct turn *turn, struct progress_order order, struct error *err)
{
	turn->asked++;
	return sandbox_ask_progress(&turn->interpreter->sandbox, &order, err);
}

/* Each answer has only the notices and the denials that are new. */
static int hear_jail(struct turn *turn, struct error *err)
{
	struct result now, *result = turn->result;
	int ended = sandbox_await_progress(&turn->interpreter->sandbox, &now, err);

	if (ended < 0)
		return -1;
	turn->ended = ended;
	if (turn->answered++ == 0 && !ended)
		turn->cpu_before_us = now.cpu_us;
	turn->cpu_us = now.cpu_us - MIN(now.cpu_us, turn->cpu_before_us);
	notices_merge(&now.notices, &result->notices);
	for (uint32_t i = 0; i < result->denial_count; i++)
		result_deny(&now, &result->denials[i]);
	*result = now;
	return 0;
}

static void send_code(struct turn *turn)
{
	ssize_t put = write(turn->interpreter->streams.input, turn->code.data + turn->sent_bytes,
	                    turn->code.size - turn->sent_bytes);

	turn->sent_bytes += put > 0 ? (size_t)put : 0;
	if (turn->sent_bytes == turn->code.size || (put < 0 && errno != EAGAIN))
		turn->slots[AT_CODE].fd = -1;
}

static void read_replies(struct turn *turn)
{
	char data[READ_BYTES];
	ssize_t got = read(turn->interpreter->replies, data, sizeof(data));

	if (got > 0)
		eval_reply_take(&turn->reply, data, (size_t)got);
}

static void read_signal(struct turn *turn)
{
	struct signalfd_siginfo info;

	if (read(turn->streams->signal_fd, &info, sizeof(info)) == sizeof(info) &&
	    (info.ssi_signo == SIGINT || info.ssi_signo == SIGTERM || info.ssi_signo == SIGHUP ||
	     info.ssi_signo == SIGQUIT))
		stop_for(turn, STATUS_CANCELLED);
}

static void discard(int fd)
{
	char dropped[READ_BYTES];

	(void)!read(fd, dropped, sizeof(dropped));
}

/* Output that nobody takes any more is still read, or the code could not get to its end. */
static int serve_streams(struct turn *turn, size_t slot_count, int timeout_ms, struct error *err)
{
	struct pollfd *slots = turn->slots;
	bool discards[2];

	for (size_t i = 0; i < 2; i++) {
		const struct pump_output *output = &turn->outputs[i];
		pump_output_poll(output, &slots[2 * i]);
		discards[i] =
			slot_count == SLOT_COUNT && !output->pending_size &&
			(output->reader_gone || (turn->limit.exceeded && output->from_fd >= 0));
		if (discards[i])
			slots[2 * i].fd = turn->interpreter->streams.output[i];
	}

	int ready = TEMP_FAILURE_RETRY(poll(slots, slot_count, timeout_ms));
	if (ready < 0)
		return error_errno(err, "wait for the interpreter");
	for (size_t i = 0; i < 2; i++) {
		if (discards[i] && slots[2 * i].revents)
			discard(slots[2 * i].fd);
		else if (pump_output_step(&turn->outputs[i], &slots[2 * i], err) < 0)
			return -1;
		if (turn->outputs[i].reader_gone)
			stop_for(turn, STATUS_CANCELLED);
	}
	if (slots[AT_SIGNALS].revents)
		read_signal(turn);
	if (slots[AT_CANCEL].revents) {
		slots[AT_CANCEL].fd = -1;
		stop_for(turn, STATUS_CANCELLED);
	}
	return ready;
}

static bool is_over_cpu_time(const struct turn *turn)
{
	uint64_t limit_ms = turn->limits->value[LIMIT_CPU_TIME];

	return limit_in_force(limit_ms) && turn->cpu_us >= limit_ms * 1000;
}

static int enforce_limits(struct turn *turn, struct error *err)
{
	const struct sandbox *sandbox = &turn->interpreter->sandbox;
	uint64_t now_us = clock_now_us();

	if (turn->limit.exceeded)
		stop_for(turn, STATUS_OUTPUT);
	else if (is_over_cpu_time(turn))
		stop_for(turn, STATUS_CPU_TIME);
	else if (now_us >= turn->deadline_us)
		stop_for(turn, STATUS_TIMEOUT);
	if (!turn->killed && (turn->reply.broken || now_us >= turn->deadline_us)) {
		turn->killed = true;
		turn->deadline_us = turn->cpu_check_us = UINT64_MAX;
		return sandbox_end(sandbox, turn->cause ?: STATUS_CANCELLED, err);
	}
	/* Before `begin` the interpreter would ignore the signal, or die of it. */
	if (turn->cause != STATUS_OK && turn->reply.begun && !turn->interrupted) {
		turn->interrupted = true;
		return sandbox_signal(sandbox, SIGINT, true, err);
	}
	if (now_us < turn->cpu_check_us)
		return 0;
	turn->cpu_check_us = now_us + CPU_CHECK_US;
	return turn->asked > turn->answered
	               ? 0
	               : ask_progress(turn, (struct progress_order){ .measure = true }, err);
}

static int serve_code(struct turn *turn, struct error *err)
{
	while (!turn->ended && (!turn->reply.done || turn->killed)) {
		if (enforce_limits(turn, err) < 0 ||
		    serve_streams(turn, SLOT_COUNT,
		                  clock_ms_until(MIN(turn->deadline_us, turn->cpu_check_us)),
		                  err) < 0)
			return -1;
		if (turn->slots[AT_CODE].revents)
			send_code(turn);
		if (turn->slots[AT_REPLIES].revents)
			read_replies(turn);
		if (turn->slots[AT_CHANNEL].revents && hear_jail(turn, err) < 0)
			return -1;
	}
	return 0;
}

/* Leaves nothing unanswered on the channel, where the monitor expects only a verdict. */
static int settle_with_jail(struct turn *turn, struct error *err)
{
	const struct progress_order last = { .timeout_ms = LIMIT_NONE, .measure = true };

	while (!turn->ended && turn->answered < turn->asked)
		if (hear_jail(turn, err) < 0)
			return -1;
	if (turn->ended)
		return 0;
	return ask_progress(turn, last, err) < 0 ? -1 : hear_jail(turn, err);
}

/* Returns 1 if it gave up on a reader, and output was lost. */
static int serve_rest(struct turn *turn, struct error *err)
{
	struct pump_output *outputs = turn->outputs;

	pump_output_drain(&outputs[0], false);
	pump_output_drain(&outputs[1], false);
	while (!pump_output_is_done(&outputs[0]) || !pump_output_is_done(&outputs[1])) {
		int ready = serve_streams(turn, AT_CODE,
		                          turn->cause == STATUS_CANCELLED ? GRACE_MS : -1, err);
		if (ready <= 0)
			return ready < 0 ? -1 : 1;
	}
	return 0;
}

static void note_end(const struct turn *turn)
{
	struct result *result = turn->result;
	char how[96];

	if (turn->reply.broken)
		snprintf(how, sizeof(how), "was killed, as the code wrote into its replies");
	else if (turn->killed)
		snprintf(how, sizeof(how), "was killed, as the code did not stop when interrupted");
	else if (result->status <= STATUS_EXIT)
		snprintf(how, sizeof(how), "exited with code %d", result->exit_code);
	else
		snprintf(how, sizeof(how), "was ended (%s)", status_name(result->status));
	notices_add(
		&result->notices, NOTICE_RESTARTED,
		result->status == STATUS_MEMORY ? LIMIT_MEMORY : NOTICE_NO_LIMIT,
		"the interpreter %s, so its variables are gone; the files are kept, and the next "
		"call starts a new one",
		how);
}

static void judge(struct turn *turn, uint64_t ended_us, bool lost_output)
{
	struct result *result = turn->result;

	if (turn->limit.exceeded)
		stop_for(turn, STATUS_OUTPUT);
	else if (is_over_cpu_time(turn))
		stop_for(turn, STATUS_CPU_TIME);
	if (turn->ended) {
		note_end(turn);
	} else {
		result->exit_code = turn->reply.exit_code;
		result->status = result->exit_code ? STATUS_EXIT : STATUS_OK;
	}
	if (turn->cause != STATUS_OK && result->status != STATUS_MEMORY)
		result_end_by(result, turn->cause);
	result->truncated = turn->limit.exceeded || lost_output;
	result->duration_us = ended_us - turn->started_us;
	result->cpu_us = turn->cpu_us;
	for (int i = 0; i < LIMIT_FIRST_OF_SANDBOX; i++) {
		result->limits.value[i] = turn->limits->value[i];
		result->by[i] = limit_in_force(turn->limits->value[i]) ? BY_SUPERVISOR : BY_NOTHING;
	}
}

static int serve(struct turn *turn, struct error *err)
{
	uint64_t timeout_ms = turn->limits->value[LIMIT_TIMEOUT];
	struct progress_order first = { .timeout_ms = LIMIT_NONE };

	if (limit_in_force(timeout_ms)) {
		turn->deadline_us = turn->started_us + timeout_ms * 1000;
		first.timeout_ms = timeout_ms + UINT64_C(2) * GRACE_MS;
	}
	if (limit_in_force(turn->limits->value[LIMIT_CPU_TIME])) {
		turn->cpu_check_us = turn->started_us + CPU_CHECK_US;
		first.measure = true;
	}
	if (ask_progress(turn, first, err) < 0 || (first.measure && hear_jail(turn, err) < 0))
		return -1;
	send_code(turn);
	if (serve_code(turn, err) < 0)
		return -1;

	uint64_t ended_us = clock_now_us();
	int lost = settle_with_jail(turn, err) < 0 ? -1 : serve_rest(turn, err);
	if (lost < 0)
		return -1;
	/* What is past the limit must not turn up in the log, or in the next turn. */
	for (int i = 0, held; i < 2 && turn->limit.exceeded; i++) {
		int fd = turn->interpreter->streams.output[i];
		for (held = ioctl(fd, FIONREAD, &held) < 0 ? 0 : held; held > 0; held -= READ_BYTES)
			discard(fd);
	}
	judge(turn, ended_us, lost);
	return turn->ended;
}

int eval_turn_run(const struct held_process *interpreter, const struct run *run,
                  const struct limits *limits, struct evaluation *out, struct error *err)
{
	AUTO_BUFFER struct buffer code = { 0 };
	const struct streams *streams = &run->streams;
	struct turn turn = {
		.interpreter = interpreter,
		.streams = streams,
		.limits = limits,
		.result = &out->result,
		.limit.left_bytes = limits->value[LIMIT_OUTPUT],
		.reply = { .out = out, .limit = &turn.limit },
		.started_us = clock_now_us(),
		.deadline_us = UINT64_MAX,
		.cpu_check_us = UINT64_MAX,
		.slots[AT_SIGNALS] = { .fd = streams->signal_fd, .events = POLLIN },
		.slots[AT_CANCEL] = { .fd = streams->cancel_fd, .events = streams->cancel_events },
		.slots[AT_CODE] = { .fd = interpreter->streams.input, .events = POLLOUT },
		.slots[AT_REPLIES] = { .fd = interpreter->replies, .events = POLLIN },
		.slots[AT_CHANNEL] = { .fd = interpreter->sandbox.channel, .events = POLLIN },
	};

	snprintf(turn.reply.token, sizeof(turn.reply.token), "%" PRIu64, turn.started_us);
	script_clean(run->request->code, run->request->code_size, &code);
	buffer_format(&turn.code, "%s %zu\n", turn.reply.token, code.size);
	buffer_add(&turn.code, code.data ?: "", code.size);
	for (int i = 0; i < 2; i++)
		pump_output_begin(&turn.outputs[i], &interpreter->streams, streams, i, &turn.limit);

	int status = serve(&turn, err);
	for (int i = 0; i < 2; i++)
		pump_output_end(&turn.outputs[i]);
	buffer_free(&turn.code);
	buffer_free(&turn.reply.body);
	return status;
}
