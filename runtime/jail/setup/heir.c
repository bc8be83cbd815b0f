/* heir.c - handing the mounted root on to the next jail. */
#include "jail/setup/heir.h"

#include <linux/sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/channel.h"
#include "contract/protocol.h"

int heir_take_order(struct jail *jail, struct error *err)
{
	AUTO_MESSAGE struct message message = { 0 };

	if (channel_expect(SETUP_KEEPER_FD, SETUP_ORDER, 1, &message, err) < 0)
		return -1;
	jail->first_channel = take_fd(&message.fds[0]);
	return message_read(&message, &jail->order, sizeof(jail->order), err);
}

static void wait_as_heir(struct jail *jail, int keeper_fd)
{
	struct error unasked;

	close_slot(&jail->first_channel);
	prctl(PR_SET_NAME, "tuckbox-heir");
	if (dup3(keeper_fd, SETUP_KEEPER_FD, 0) < 0 || heir_take_order(jail, &unasked) < 0)
		_exit(0);
	prctl(PR_SET_NAME, JAIL_PROGRAM);
}

int heir_leave(struct jail *jail, struct error *err)
{
	while (jail->order.leave_heir) {
		struct clone_args sibling = { .flags = CLONE_PARENT };
		int ends[2];

		if (channel_pair(ends, err) < 0)
			return -1;
		AUTO_CLOSE int keepers_end = ends[0], heirs_end = ends[1];
		pid_t pid = (pid_t)syscall(SYS_clone3, &sibling, sizeof(sibling));
		if (pid < 0)
			return error_errno(err, "start a process");
		if (pid > 0)
			return channel_send_fds(SETUP_KEEPER_FD, SETUP_HEIR, &pid, sizeof(pid),
			                        &keepers_end, 1, err);
		close_slot(&keepers_end);
		wait_as_heir(jail, heirs_end);
	}
	return 0;
}
