/* streams.c - a command's stdin, stdout and stderr. */
#include "jail/streams.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "base/channel.h"

static int open_pipes(const struct jail *jail, struct task *task, int inner[3], struct error *err)
{
	uint32_t id = jail->setup.host_id;

	for (int i = 0; i < 3; i++) {
		int ends[2];
		if (pipe2(ends, O_CLOEXEC) < 0)
			return error_errno(err, "create a pipe");
		inner[i] = ends[i != STDIN_FILENO];
		task->streams[i] = ends[i == STDIN_FILENO];
		/* Opening /dev/stdout checks the pipe's owner. */
		if (fcntl(task->streams[i], F_SETFL, O_NONBLOCK) < 0 ||
		    (id && fchown(inner[i], id, id) < 0))
			return error_errno(err, "prepare a pipe");
	}
	return 0;
}

static int open_pty(const struct jail *jail, struct task *task, int inner[3], struct error *err)
{
	int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
	int master = task->streams[0] = openat(jail->pts_fd, "ptmx", flags | O_NONBLOCK);
	struct termios modes;

	if (master < 0 || ioctl(master, TIOCSPTLCK, &(int){ 0 }) < 0 ||
	    (task->streams[1] = fcntl(master, F_DUPFD_CLOEXEC, 0)) < 0)
		return error_errno(err, "open a pty");
	for (int i = 0; i < 3; i++)
		if ((inner[i] = ioctl(master, TIOCGPTPEER, flags)) < 0)
			return error_errno(err, "open a pty");
	/* Or the erase key would take back one byte of a character. */
	if (tcgetattr(inner[0], &modes) == 0) {
		modes.c_iflag |= IUTF8;
		tcsetattr(inner[0], TCSANOW, &modes);
	}
	return 0;
}

int streams_open(const struct jail *jail, struct task *task, int inner[3], struct error *err)
{
	return (task->pty ? open_pty : open_pipes)(jail, task, inner, err);
}

int streams_hand_over(struct task *task, const struct command *command, struct error *err)
{
	size_t count = command->terminal == TERMINAL_NONE ? 3 : 2;
	int status = channel_send_fds(task->caller->fd, ANSWER, NULL, 0, task->streams, count, err);

	for (int i = 0; i < 3; i++)
		close_slot(&task->streams[i]);
	return status;
}
