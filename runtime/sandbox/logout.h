/* logout.h - whether this user's background processes end at logout. */
#pragma once

#include <stdbool.h>

#define LOGOUT_WARNING                                                                             \
	"detached containers and live sessions stop at your last logout, with their files kept"
#define LOGOUT_REMEDY "loginctl enable-linger"
#define LOGOUT_ADVICE LOGOUT_WARNING "; to prevent that, run `" LOGOUT_REMEDY "`"

/* True for an ordinary user who is logged in under systemd and does not linger. */
bool logout_ends_daemons(void);
