/* process_requests.c - listing a session's processes, their logs, waits, signals and input. */
#include "session/process_requests.h"

#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "engine/monitor_client.h"
#include "sandbox/sandbox.h"

enum outcome { FAILED = -1, LATER, ANSWERED };

/* To callers a process runs until what it wrote is saved. */
static bool is_over(const struct kept_process *process)
{
	return !process->about.info.running && !process->unsaved;
}

static void add_info(const struct kept_process *process, struct buffer *answer)
{
	struct process_info info = process->about.info;

	info.running = !is_over(process);
	info.log_start = process_log_start(&process->log);
	info.log_end = process->log.end;
	buffer_add(answer, &info, sizeof(info));
}

static enum outcome send_signal(const struct kept_process *process, int signal, struct error *err)
{
	const struct sandbox sandbox = { .channel = process->fds[FD_CHANNEL] };

	if (!process->about.info.running)
		return ANSWERED;
	return sandbox_signal(&sandbox, signal, true, err) < 0 ? FAILED : ANSWERED;
}

/* Within a line, a terminal takes the first Ctrl-D only for the end of that line. */
static ssize_t type_end(struct kept_process *process)
{
	const int fd = process->fds[FD_STDIN];

	if (process->within_line && write(fd, &(char){ CEOF }, 1) < 0)
		return -1;
	process->within_line = false;
	return write(fd, &(char){ CEOF }, 1);
}

/* What has been written is taken out of the request. */
static enum outcome send_input(struct kept_process *process, const struct process_request *request,
                               struct buffer *body, struct error *err)
{
	const struct process_info *info = &process->about.info;
	char *data = body->data + sizeof(*request);
	size_t size = body->size - sizeof(*request);
	int *fd = &process->fds[FD_STDIN];

	if (info->interpreter)
		return error_set(err, ERROR_INVALID, "process %u is an interpreter; use eval",
		                 info->id);
	if ((request->rows || request->columns) && !info->terminal)
		return error_set(err, ERROR_INVALID, "process %u has no terminal to resize",
		                 info->id);
	if (process->awaits_input)
		return LATER; /* behind an earlier request */
	if (request->rows && request->columns)
		ioctl(*fd, TIOCSWINSZ,
		      &(struct winsize){ .ws_row = (unsigned short)request->rows,
		                         .ws_col = (unsigned short)request->columns });

	ssize_t put = size ? write(*fd, data, size) : 0;
	if (put < 0 && errno != EAGAIN)
		return error_set(err, ERROR_INVALID, "process %u %s", info->id,
		                 info->running ? "has its stdin closed" : "has ended");
	if (put > 0) {
		process->within_line = data[put - 1] != '\n' && data[put - 1] != '\r';
		memmove(data, data + put, size - (size_t)put);
		body->size -= (size_t)put;
	}
	process->awaits_input =
		body->size > sizeof(*request) ||
		(request->end_input && info->terminal && type_end(process) < 0 && errno == EAGAIN);
	if (process->awaits_input)
		return LATER;
	if (request->end_input && !info->terminal)
		close_slot(fd);
	return ANSWERED;
}

static enum outcome act(struct kept_process *process, const struct process_request *request,
                        struct buffer *body, struct error *err)
{
	bool uses_streams = request->action == PROCESS_READ || request->action == PROCESS_FOLLOW ||
	                    request->action == PROCESS_INPUT;

	if (uses_streams && request->foreign && process->about.owner_only)
		return error_set(
			err, ERROR_REFUSED,
			"the owner started process %u with a network, binds, variables or a "
			"profile, so its streams are closed to remote callers",
			request->id);
	switch (request->action) {
	case PROCESS_WAIT:
		return is_over(process) ? ANSWERED : LATER;
	case PROCESS_FOLLOW:
		return is_over(process) || process->log.end > request->offset ? ANSWERED : LATER;
	case PROCESS_SIGNAL:
		return send_signal(process, request->signal, err);
	case PROCESS_INPUT:
		return send_input(process, request, body, err);
	default:
		return ANSWERED;
	}
}

static enum outcome serve(struct process_table *table, struct buffer *body,
                          const struct error *save_failure, struct buffer *answer,
                          struct error *err)
{
	struct process_request request = { 0 };

	if (body->size >= sizeof(request))
		memcpy(&request, body->data, sizeof(request));
	if (request.version != protocol_version())
		return error_set(err, ERROR_UNSUPPORTED,
		                 "its monitor is of another version; close the session");
	if (request.action == PROCESS_LIST) {
		for (size_t i = 0; i < table->count; i++)
			add_info(table->items[i], answer);
		return ANSWERED;
	}

	struct kept_process *process = process_table_find(table, request.id);
	if (!process)
		return error_set(err, ERROR_NOT_FOUND, "%s process %u; list its processes",
		                 request.id <= table->last_id ? "its live sandbox no longer has"
		                                              : "it has no",
		                 request.id);

	enum outcome outcome = act(process, &request, body, err);
	if (outcome != ANSWERED)
		return outcome;
	if (request.action == PROCESS_WAIT && save_failure) {
		*err = *save_failure;
		err->errnum = 0;
		return FAILED;
	}
	add_info(process, answer);
	if (request.action == PROCESS_READ || request.action == PROCESS_FOLLOW)
		process_log_read(&process->log, request.offset, answer);
	return ANSWERED;
}

bool process_requests_serve(struct process_table *table, struct clients *clients,
                            const struct error *save_failure)
{
	bool any = false;

	for (size_t i = 0; i < table->count; i++)
		table->items[i]->awaits_input = false;
	for (struct client *client = clients->first, *next; client; client = next) {
		AUTO_BUFFER struct buffer answer = { 0 };
		struct error err;

		next = client->next;
		if (client->request.type != MONITOR_PROCESS)
			continue;
		any = true;

		enum outcome outcome =
			serve(table, &client->request.body, save_failure, &answer, &err);
		if (outcome == LATER)
			continue;

		AUTO_CLOSE int fd = clients_remove(clients, client);
		if (outcome == FAILED ||
		    channel_send(fd, MONITOR_OK, answer.data, answer.size, &err) < 0)
			channel_send_error(fd, &err);
	}
	return any;
}
