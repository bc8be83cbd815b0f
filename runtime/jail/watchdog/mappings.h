/* mappings.h - the part of a full scan that reads address spaces. */
#pragma once

#include "jail/watchdog/scan.h"

/* Weighs each process's mappings and, if asked, its share of anonymous pages. Lists the regions
 * and the mapped memfds. */
int mappings_scan(struct scanner *scanner, struct error *err);
