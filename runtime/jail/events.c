/* events.c - what the jail does with each message from the watchdog. */
#include "jail/events.h"

#include <string.h>

#include "base/channel.h"
#include "base/clock.h"
#include "jail/limits/cpu.h"
#include "jail/limits/memory.h"
#include "jail/task.h"

/* More than the channel holds, so that a turn of the loop hears all that came before it. */
enum { MAX_EVENTS_AT_ONCE = 512 };

static int hear_death(struct jail *jail, const struct message *event, struct error *err)
{
	struct death death;

	if (message_read(event, &death, sizeof(death), err) < 0)
		return -1;
	task_hear_death(jail, &death);
	return 0;
}

static void answer_usage(struct jail *jail, const struct reading *reading)
{
	struct error ignored;

	for (struct caller *caller = jail->callers; caller; caller = caller->next) {
		if (caller->progress == PROGRESS_MEASURING)
			caller->progress = PROGRESS_DUE;
		if (!caller->awaits_usage)
			continue;
		const struct usage usage = { .memory_bytes = jail->memory.bytes,
			                     .cpu_us = cpu_read(jail),
			                     .pids = reading->threads };
		channel_send(caller->fd, ANSWER, &usage, sizeof(usage), &ignored);
		caller->awaits_usage = false;
	}
}

static int hear_reading(struct jail *jail, const struct message *event, struct error *err)
{
	const struct buffer *body = &event->body;
	struct task_usage usage;
	struct reading reading;

	if (body->size < sizeof(reading))
		return error_set(err, ERROR_SYSTEM, "the watchdog's reading is cut short");
	memcpy(&reading, body->data, sizeof(reading));
	for (size_t at = sizeof(reading); at + sizeof(usage) <= body->size; at += sizeof(usage)) {
		memcpy(&usage, body->data + at, sizeof(usage));
		task_hear_usage(jail, &usage);
	}
	jail->disk.unlinked_bytes = reading.unlinked_bytes;
	memory_hear_reading(jail, &reading);
	if (!reading.requested)
		return 0;
	if (jail->quota.due_us == NEVER)
		cpu_act(jail, clock_now_us());
	answer_usage(jail, &reading);
	return 0;
}

static int hear_refusal(struct jail *jail, const struct message *event, struct error *err)
{
	struct refusal refusal;

	if (message_read(event, &refusal, sizeof(refusal), err) < 0)
		return -1;
	struct task *task = task_find(jail, refusal.task);
	if (task)
		result_deny(&task->result, &refusal.denial);
	if (task && refusal.fatal)
		task_end(jail, task, STATUS_SIGNAL);
	return 0;
}

static int hear_victim(struct jail *jail, const struct message *event, struct error *err)
{
	struct victim victim;

	if (message_read(event, &victim, sizeof(victim), err) < 0)
		return -1;
	memory_hear_victim(jail, &victim);
	return 0;
}

static int hear_new_call(struct jail *jail, const struct message *event, struct error *err)
{
	struct filter_call call;

	if (message_read(event, &call, sizeof(call), err) < 0)
		return -1;
	buffer_format(&jail->used_calls, "%s ", call.name);
	return 0;
}

static int hear(struct jail *jail, const struct message *event, struct error *err)
{
	switch (event->type) {
	case EVENT_DEATH:
		return hear_death(jail, event, err);
	case EVENT_READING:
		return hear_reading(jail, event, err);
	case EVENT_REFUSAL:
		return hear_refusal(jail, event, err);
	case EVENT_VICTIM:
		return hear_victim(jail, event, err);
	case EVENT_NEW_CALL:
		return hear_new_call(jail, event, err);
	case EVENT_NOTICED:
		jail->noticed = true;
		return 0;
	case EVENT_KILLED:
		jail->kill_deadline_us = 0;
		return 0;
	case EVENT_STOPPED:
		return message_read(event, &jail->pause.confirmed_serial, sizeof(uint32_t), err);
	default:
		return error_set(err, ERROR_SYSTEM, "the watchdog has no event %u", event->type);
	}
}

int events_hear(struct jail *jail, struct error *err)
{
	AUTO_MESSAGE struct message event = { 0 };

	for (int count = 0; count < MAX_EVENTS_AT_ONCE; count++) {
		if (channel_receive(jail->init_fd, &event, err) < 0)
			return err->errnum == EAGAIN ? 0 : -1;
		if (hear(jail, &event, err) < 0)
			return -1;
	}
	return 0;
}
