/* victim.c - choosing and ending the one process that pays for the memory limit. */
#include "jail/watchdog/victim.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/pidfd.h>

#include "base/channel.h"
#include "base/file.h"
#include "jail/watchdog/proc_file.h"
#include "jail/watchdog/processes.h"

static uint64_t weigh(const struct watchdog *watchdog, const struct process *process)
{
	uint64_t shared_kib = 0;
	struct error ignored;

	file_read_number(watchdog->proc_fd, proc_path(process->pid, process->thread, "status").text,
	                 "RssShmem:", &shared_kib, &ignored);
	return process->anon_bytes + process->table_bytes + process->weight.kernel_bytes +
	       (shared_kib << 10);
}

static bool is_main(const struct process *process)
{
	return process->task && !process->task->main_reaped &&
	       process->task->order.pid == process->pid;
}

/* Memory can lie where it shows in no process, such as in a tmpfs. A main process is therefore
 * chosen only if it is the last one, or has half of the limit by itself. */
static const struct process *choose(struct watchdog *watchdog, uint64_t limit_bytes)
{
	const struct process *chosen = NULL;
	uint64_t most = 0;

	FOR_EACH_PROCESS (process, watchdog) {
		if (process->zombie || process->is_jails || process->borrows)
			continue;
		uint64_t bytes = weigh(watchdog, process);
		if (is_main(process) && bytes < limit_bytes / 2)
			bytes = 0;
		if (!chosen || bytes > most) {
			chosen = process;
			most = bytes;
		}
	}
	return chosen;
}

/* The notice comes with the result, which for a shell is an hour away. Best effort. */
static void tell_terminal(const struct watchdog *watchdog, const struct watched_task *task)
{
	static const char prefix[] = "/dev/pts/";
	char path[32] = "";

	if (readlinkat(watchdog->proc_fd, proc_path(task->order.pid, task->order.pid, "fd/2").text,
	               path, sizeof(path) - 1) < 0 ||
	    strncmp(path, prefix, strlen(prefix)) != 0)
		return;
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	dprintf(fd, "tuckbox: the memory limit is ending `%s`\n", watchdog->victim.name);
}

int victim_report(struct watchdog *watchdog, struct error *err)
{
	close_slot(&watchdog->victim_fd);
	return channel_send(watchdog->jail_fd, EVENT_VICTIM, &watchdog->victim,
	                    sizeof(watchdog->victim), err);
}

int victim_end(struct watchdog *watchdog, uint64_t limit_bytes, struct error *err)
{
	struct victim *victim = &watchdog->victim;

	*victim = (struct victim){ 0 };
	if (processes_poll(watchdog, true, err) < 0)
		return -1;
	const struct process *process = choose(watchdog, limit_bytes);
	if (!process)
		return victim_report(watchdog, err);

	victim->task = process->task ? process->task->order.id : 0;
	victim->is_main = is_main(process);
	file_peek(watchdog->proc_fd, proc_path(process->pid, process->pid, "comm").text,
	          victim->name, sizeof(victim->name));
	victim->name[strcspn(victim->name, "\n")] = '\0';
	if (process->task && !victim->is_main)
		tell_terminal(watchdog, process->task);
	watchdog->victim_fd = victim->is_main ? -1 : pidfd_open(process->pid, 0);
	if (watchdog->victim_fd < 0 || pidfd_send_signal(watchdog->victim_fd, SIGKILL, NULL, 0) < 0)
		return victim_report(watchdog, err);
	victim->pid = process->pid;
	return 0;
}
