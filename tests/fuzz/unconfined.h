/* unconfined.h - takes the place of base/confine.c. In a child, a task's coverage would be lost. */
#pragma once

#include "base/confine.h"

/* The target defines this. It runs when the task would start. */
static int run_task(const struct confined_task *task, struct error *err);

int confine_start(const struct confinement *confinement, const struct confined_task *task,
                  struct confined_child *out, struct error *err)
{
	*out = (struct confined_child){ 0 };
	return run_task(task, err);
}

int confine_wait(struct confined_child *child, struct error *err)
{
	return 0;
}

void confine_kill(struct confined_child *child)
{
}
