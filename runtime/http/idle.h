/* idle.h - a thread that tells the queue how many cores are idle, whenever the queue wants to know.
 */
#pragma once

#include "http/queue.h"

/* The thread lasts as long as the process. */
int idle_watch(struct queue *queue, struct error *err);
