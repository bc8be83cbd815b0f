/* meter.h - when to poll, when to scan and when to pause, so that no program outruns a reading.
 *
 * Polls come as often as the headroom could be filled. A scan starts when the program has spent
 * enough time in the kernel to have filled most of the headroom unseen, and the sandbox is paused
 * if it could fill the rest before the scan is done. Only a reading of a paused sandbox, or a
 * counter that is over the limit by itself, is reported as `over`. */
#pragma once

#include "jail/watchdog/watchdog.h"

/* A task has started. */
void meter_wake(struct watchdog *watchdog);

/* The jail's pause has ended. */
void meter_resume(struct watchdog *watchdog);

/* Polls now, and acts on what it finds. With `requested`, the jail gets the reading in any case. */
int meter_poll(struct watchdog *watchdog, bool requested, struct error *err);

/* The scanner's done_fd is readable. */
int meter_hear_scan(struct watchdog *watchdog, struct error *err);

/* Notes in each task whether the sandbox is at its limit on processes, or has filled its disk. */
int meter_note_limits(struct watchdog *watchdog, uint64_t threads, struct error *err);
