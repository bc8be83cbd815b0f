/* modes.h - chmod(2) without the setuid and setgid bits, for a call under FILTER_DROP_SETID. */
#pragma once

#include "jail/watchdog/call.h"

/* Init makes the call itself, since a filter cannot change an argument. */
int modes_answer(const struct call *call);
