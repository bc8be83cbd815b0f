/* console.c - the signals and the terminal of a command-line front end. */
#include "sandbox/console.h"

#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include "contract/report.h"

static const int forwarded_signals[] = { SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGWINCH };

int console_take_over(void *context, struct error *err)
{
	struct console *console = context;

	sigprocmask(SIG_BLOCK, &console->forwarded, NULL);
	if (!console->wants_raw || tcgetpgrp(STDIN_FILENO) != getpgrp() ||
	    tcgetattr(STDIN_FILENO, &console->cooked) < 0)
		return 0;

	struct termios raw = console->cooked;
	cfmakeraw(&raw);
	if (tcsetattr(STDIN_FILENO, TCSADRAIN, &raw) < 0)
		return error_errno(err, "put the terminal into raw mode");
	console->is_raw = true;
	return 0;
}

bool console_outputs_are_one(void)
{
	struct stat output, errors;

	return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
	       output.st_dev == errors.st_dev && output.st_ino == errors.st_ino;
}

void console_announce_port(const struct port_mapping *mapping)
{
	report_line("port %u is published at %s", mapping->port, port_host_side(mapping).text);
}

void console_measure(uint32_t *rows, uint32_t *columns)
{
	struct winsize size;

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (ioctl(fd, TIOCGWINSZ, &size) == 0) {
			*rows = size.ws_row;
			*columns = size.ws_col;
			return;
		}
	}
}

int console_open(struct console *console, bool raw, struct streams *streams, struct error *err)
{
	struct sigaction hangup;

	*console = (struct console){ .wants_raw = raw };
	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&console->forwarded);
	for (size_t i = 0; i < ARRAY_SIZE(forwarded_signals); i++)
		sigaddset(&console->forwarded, forwarded_signals[i]);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* nohup */
		sigaddset(&console->forwarded, SIGHUP);
	console->signal_fd = signalfd(-1, &console->forwarded, SFD_NONBLOCK | SFD_CLOEXEC);
	streams->signal_fd = console->signal_fd;
	return console->signal_fd < 0 ? error_errno(err, "listen for signals") : 0;
}

void console_close(struct console *console)
{
	struct signalfd_siginfo late;

	if (console->is_raw)
		tcsetattr(STDIN_FILENO, TCSADRAIN, &console->cooked);
	/* Those that came too late for the command must not cost the caller its result. */
	while (read(console->signal_fd, &late, sizeof(late)) > 0)
		;
	sigprocmask(SIG_UNBLOCK, &console->forwarded, NULL);
	close_slot(&console->signal_fd);
}
