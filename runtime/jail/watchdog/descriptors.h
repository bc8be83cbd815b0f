/* descriptors.h - the part of a full scan that weighs what lies behind descriptors. */
#pragma once

#include "jail/watchdog/scan.h"

/* Adds to each process's weight; an object that several hold goes to the first. Descriptors that
 * are in flight are only counted, unless the sandbox is paused. */
int descriptors_scan(struct scanner *scanner, struct error *err);
