/* console.h - joining a command to this process's own signals and terminal. Not for threads. */
#pragma once

#include <signal.h>
#include <termios.h>

#include "contract/ports.h"
#include "sandbox/pump.h"

struct console {
	sigset_t forwarded;
	int signal_fd;
	bool wants_raw, is_raw;
	struct termios cooked;
};

/* Ignores SIGPIPE, and sets streams->signal_fd. `raw` is for a command with a pty. */
int console_open(struct console *console, bool raw, struct streams *streams, struct error *err);

/* Call it when the command is about to start. Until then, as while a package is installed, a
 * signal ends this process; from then until console_close none does. Fits run.starting, with the
 * console as context. */
int console_take_over(void *context, struct error *err);

/* Gives the terminal its mode back, and the signals their effect. */
void console_close(struct console *console);

/* Tells the user on stderr where a port is. Fits run.published. */
void console_announce_port(const struct port_mapping *mapping);

/* Leaves both as they are if no standard stream is a terminal. */
void console_measure(uint32_t *rows, uint32_t *columns);

/* Whether stdout and stderr are the same file. Two pipes would then lose the order of writing. */
bool console_outputs_are_one(void);
