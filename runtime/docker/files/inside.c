/* inside.c - working on a container's files, in a child that joins its user namespace. */
#include "docker/files/inside.h"

#include <sys/wait.h>

#include "base/channel.h"
#include "docker/container/control.h"
#include "docker/container/owner.h"

enum { TASK_REPORT = 1 };

static void work_inside(const struct inside_task *task, const struct sandbox *sandbox, int channel)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct error err;
	json_auto_t *report =
		owner_become(sandbox, &err) < 0 ? NULL : task->work(task->context, sandbox, &err);

	if (report)
		document_dump(&text, report, 0);
	if (!report || channel_send(channel, TASK_REPORT, text.data, text.size, &err) < 0)
		channel_send_error(channel, &err);
}

json_t *inside_sandbox(const struct inside_task *task, const struct sandbox *sandbox,
                       struct error *err)
{
	AUTO_MESSAGE struct message report = { 0 };
	int ends[2];

	if (channel_pair(ends, err) < 0)
		return NULL;

	AUTO_CLOSE int ours = ends[0];
	pid_t child = fork();
	if (child == 0) {
		work_inside(task, sandbox, ends[1]);
		_exit(0);
	}
	int status = child < 0 ? error_errno(err, "start a process") : 0;
	close(ends[1]);
	if (status == 0) {
		status = channel_expect(ours, TASK_REPORT, 0, &report, err);
		waitpid(child, NULL, 0);
	}
	return status < 0 ? NULL : json_loadb(report.body.data, report.body.size, 0, NULL);
}

json_t *inside_run(const struct container *container, const struct inside_task *task,
                   struct error *err)
{
	AUTO_CLOSE int monitor = -1; /* declared first, so that it is closed last */
	AUTO_SANDBOX struct sandbox sandbox = SANDBOX_NONE;
	struct command main;

	monitor = control_borrow(container, true, &sandbox, &main, err);
	if (monitor < 0 || (task->freezes && sandbox_freeze(&sandbox, true, err) < 0))
		return NULL;
	return inside_sandbox(task, &sandbox, err);
}
