/* events.h - what the jail does with each message from the watchdog. */
#pragma once

#include "jail/jail.h"

/* Takes the messages that are waiting. Fails with the watchdog's error, or with EPIPE. */
int events_hear(struct jail *jail, struct error *err);
