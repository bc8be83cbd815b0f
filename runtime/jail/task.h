/* task.h - the life of one command, from its start to its verdict. */
#pragma once

#include "jail/jail.h"

struct task *task_new(struct jail *jail);
struct task *task_find(const struct jail *jail, uint32_t id);

static inline bool task_is_alive(const struct task *task)
{
	return task->state < TASK_ENDING;
}

/* Starts to kill all of its processes. The first cause that is given is the verdict.
 * STATUS_SIGNAL stands for a system call that the profile punishes with death. */
void task_end(struct jail *jail, struct task *task, enum status status);
void task_signal(const struct task *task, int signal, bool to_group);

/* These only take note; task_settle_all acts on it. */
void task_hear_link(struct jail *jail, struct task *task);
void task_hear_usage(struct jail *jail, const struct task_usage *usage);
void task_hear_death(struct jail *jail, const struct death *death);

/* Sends the results that are due and frees the tasks that are over. */
void task_settle_all(struct jail *jail, uint64_t now_us);

/* When task_settle_all next has work, if no event comes first. */
uint64_t task_due_us(const struct jail *jail);
