/* process_table.c - holding a session's processes: their output, their ends, and loans. */
#include "session/process_table.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "engine/monitor_client.h"
#include "sandbox/code.h"

/* Reading is work outside the sandbox's limits, so a process that floods its pipe is slowed. */
enum { READ_BYTES = 64 << 10, READ_PAUSE_US = 2000, MAX_LAST_READS = 32 };

enum { SLOTS_EACH = PROCESS_TABLE_MAX_SLOTS / PROCESS_MAX_COUNT };

struct kept_process *process_table_find(const struct process_table *table, uint32_t id)
{
	for (size_t i = 0; i < table->count; i++)
		if (table->items[i]->about.info.id == id)
			return table->items[i];
	return NULL;
}

static struct kept_process *find_lent(const struct process_table *table)
{
	for (size_t i = 0; i < table->count; i++)
		if (table->items[i]->lent)
			return table->items[i];
	return NULL;
}

static void kill_process(const struct kept_process *process, enum status status)
{
	struct error ignored;

	sandbox_end(&(struct sandbox){ .channel = process->fds[FD_CHANNEL] }, status, &ignored);
}

/* Returns whether there may be more. */
static bool read_output(struct kept_process *process, int stream)
{
	static char data[READ_BYTES];
	int *fd = &process->fds[FD_STDOUT + stream];
	ssize_t got = *fd < 0 ? 0 : read(*fd, data, sizeof(data));

	if (got <= 0) {
		if (got == 0 || errno != EAGAIN)
			close_slot(fd);
		return false;
	}

	uint64_t room = process->about.output_bytes - process->log.end;
	process_log_add(&process->log, stream, data, MIN((uint64_t)got, room));
	process->resume_us = clock_now_us() + READ_PAUSE_US;
	if ((uint64_t)got > room && process->about.info.running) {
		process->about.info.result.truncated = true;
		kill_process(process, STATUS_OUTPUT);
	}
	return true;
}

/* What it left running may go on writing, so the output stays open. */
static void end_process(struct kept_process *process, const struct result *verdict)
{
	struct process_info *info = &process->about.info;

	for (int stream = 0; stream < 2; stream++)
		for (int i = 0; i < MAX_LAST_READS && read_output(process, stream); i++)
			continue;

	bool truncated = info->result.truncated;
	info->result = *verdict;
	info->result.truncated |= truncated;
	if (truncated && result_limit(verdict) < 0)
		result_end_by(&info->result, STATUS_OUTPUT);
	info->running = process->lent = false;
	close_slot(&process->fds[FD_CHANNEL]);
	close_slot(&process->fds[FD_STDIN]);
	close_slot(&process->fds[FD_REPLIES]);
}

static void cancel_process(struct kept_process *process)
{
	struct result verdict = { 0 };

	result_end_by(&verdict, STATUS_CANCELLED);
	kill_process(process, STATUS_CANCELLED);
	end_process(process, &verdict);
}

/* Forgets the oldest process that has ended. */
static int make_room(struct process_table *table, struct error *err)
{
	if (table->count < PROCESS_MAX_COUNT)
		return 0;
	for (size_t i = 0; i < table->count; i++) {
		struct kept_process *process = table->items[i];
		if (process->about.info.running)
			continue;
		close_slot(&process->fds[FD_STDOUT]);
		close_slot(&process->fds[FD_STDERR]);
		process_log_free(&process->log);
		buffer_free(&process->command);
		free(process);
		for (table->count--; i < table->count; i++)
			table->items[i] = table->items[i + 1];
		return 0;
	}
	return error_set(err, ERROR_BUSY,
	                 "the session has %d detached processes and interpreters; kill one first",
	                 PROCESS_MAX_COUNT);
}

static int adopt(struct process_table *table, int caller_fd, struct message *message,
                 struct error *err)
{
	const struct buffer *body = &message->body;

	if (body->size < sizeof(struct handover) || message->fd_count <= FD_STDOUT)
		return error_set(err, ERROR_SYSTEM,
		                 "the process's streams did not reach the monitor");
	if (make_room(table, err) < 0)
		return -1;

	struct kept_process *process = table->items[table->count++] = calloc(1, sizeof(*process));
	if (!process)
		abort();

	struct process_info *info = &process->about.info;
	memcpy(&process->about, body->data, sizeof(process->about));
	buffer_add(&process->command, body->data + sizeof(process->about),
	           body->size - sizeof(process->about));
	for (size_t i = 0; i < PROCESS_FD_COUNT; i++)
		process->fds[i] = i < message->fd_count ? take_fd(&message->fds[i]) : -1;
	info->id = ++table->last_id;
	info->result.notices.count = 0; /* its starter has them */
	process->lent = info->interpreter;
	if (!info->running) {
		const struct result verdict = info->result;
		end_process(process, &verdict);
	}
	return channel_send(caller_fd, MONITOR_OK, &info->id, sizeof(info->id), err);
}

static struct kept_process *find_interpreter(const struct process_table *table, const char *command)
{
	for (size_t i = table->count; i-- > 0;) {
		const struct process_info *info = &table->items[i]->about.info;
		if (info->interpreter && strcmp(info->command, command) == 0)
			return table->items[i];
	}
	return NULL;
}

static int lend(struct process_table *table, int caller_fd, const struct message *message,
                struct error *err)
{
	AUTO_BUFFER struct buffer body = { 0 };
	struct loan_request request;
	struct loan loan = { 0 };

	if (message_read(message, &request, sizeof(request), err) < 0)
		return -1;

	struct kept_process *process = find_interpreter(table, request.command);
	if (!process)
		return channel_send(caller_fd, MONITOR_OK, &loan, sizeof(loan), err);

	const struct process_info *info = &process->about.info;
	if (info->running &&
	    (request.reset || process->fds[FD_STDOUT] < 0 || process->fds[FD_STDERR] < 0)) {
		cancel_process(process);
		process->untold = true;
	}
	if (process->untold && !request.reset)
		notices_add(&loan.notices, NOTICE_RESTARTED,
		            info->result.status == STATUS_MEMORY ? LIMIT_MEMORY : NOTICE_NO_LIMIT,
		            "the interpreter had ended (%s), so this code ran in a new one, "
		            "without the "
		            "earlier variables",
		            status_name(info->result.status));
	process->untold = false;
	process->lent = loan.found = info->running;
	buffer_add(&body, &loan, sizeof(loan));
	buffer_add(&body, process->command.data, process->command.size);
	return channel_send_fds(caller_fd, MONITOR_OK, body.data, body.size, process->fds,
	                        loan.found ? PROCESS_FD_COUNT : 0, err);
}

static void take_back(struct process_table *table, const struct message *message)
{
	struct kept_process *process = find_lent(table);
	struct result verdict;
	struct error ignored;

	if (process && message->body.size &&
	    message_read(message, &verdict, sizeof(verdict), &ignored) == 0)
		end_process(process, &verdict);
	else if (process)
		process->lent = false;
}

bool process_table_serve_turn(struct process_table *table, int caller_fd, struct message *message)
{
	struct error err;

	if (message->type == MONITOR_RETURN)
		take_back(table, message);
	else if (message->type != MONITOR_ADOPT && message->type != MONITOR_BORROW)
		return false;
	else if ((message->type == MONITOR_ADOPT ? adopt(table, caller_fd, message, &err)
	                                         : lend(table, caller_fd, message, &err)) < 0)
		channel_send_error(caller_fd, &err);
	return true;
}

bool process_table_has_loan(const struct process_table *table)
{
	return find_lent(table);
}

void process_table_cancel_loan(const struct process_table *table)
{
	const struct kept_process *process = find_lent(table);

	if (process)
		kill_process(process, STATUS_CANCELLED);
}

void process_table_end_turn(struct process_table *table)
{
	struct kept_process *process = find_lent(table);

	if (!process)
		return;
	cancel_process(process);
	process->untold = true;
}

size_t process_table_watch(const struct process_table *table, struct pollfd *slots,
                           uint64_t *until_us)
{
	uint64_t now_us = clock_now_us();

	for (size_t i = 0; i < table->count; i++, slots += SLOTS_EACH) {
		const struct kept_process *process = table->items[i];
		bool paused = now_us < process->resume_us;
		for (int fd = 0; fd < SLOTS_EACH; fd++) {
			bool wanted = fd == FD_STDIN ? process->awaits_input
			                             : fd == FD_CHANNEL || !paused;
			slots[fd] =
				(struct pollfd){ wanted && !process->lent ? process->fds[fd] : -1,
				                 fd == FD_STDIN ? POLLOUT : POLLIN, 0 };
		}
		if (paused)
			*until_us = MIN(*until_us, process->resume_us);
	}
	return table->count * SLOTS_EACH;
}

static void hear_verdict(struct process_table *table, struct kept_process *process)
{
	const struct process_info *info = &process->about.info;
	struct result verdict;
	struct error ignored;

	/* A sandbox that has gone gives none, and the monitor's end note says so. */
	if (sandbox_wait(&(struct sandbox){ .channel = process->fds[FD_CHANNEL] }, &verdict,
	                 &ignored) < 0) {
		verdict = (struct result){ 0 };
		result_end_by(&verdict, STATUS_CANCELLED);
	}
	end_process(process, &verdict);
	process->unsaved = true;
	process->untold = info->interpreter;
	notices_merge(&table->notices, &verdict.notices);

	int limit = result_limit(&info->result);
	if (limit >= 0)
		notices_add(&table->notices, NOTICE_PROCESS_ENDED,
		            limit < LIMIT_FIRST_OF_SANDBOX ? NOTICE_NO_LIMIT : limit,
		            "process %u, `%.*s`, was ended by the %s limit", info->id,
		            (int)utf8_whole_size(info->command, strnlen(info->command, 80)),
		            info->command, status_name(info->result.status));
}

void process_table_read(struct process_table *table, const struct pollfd *slots,
                        const struct sandbox *sandbox)
{
	for (size_t i = 0; i < table->count; i++, slots += SLOTS_EACH) {
		struct kept_process *process = table->items[i];
		char *code_path = process->about.code_path;
		for (int stream = 0; stream < 2; stream++)
			if (slots[FD_STDOUT + stream].revents)
				read_output(process, stream);
		if (slots[FD_CHANNEL].revents)
			hear_verdict(table, process);
		if (!process->about.info.running && *code_path) {
			code_remove_left(sandbox, code_path);
			*code_path = '\0';
		}
	}
}

bool process_table_has_unsaved(const struct process_table *table)
{
	for (size_t i = 0; i < table->count; i++)
		if (table->items[i]->unsaved)
			return true;
	return false;
}

void process_table_mark_saved(struct process_table *table)
{
	for (size_t i = 0; i < table->count; i++)
		table->items[i]->unsaved = false;
}

bool process_table_is_working(const struct process_table *table)
{
	for (size_t i = 0; i < table->count; i++) {
		const struct handover *about = &table->items[i]->about;
		if (about->info.running && !about->info.interpreter && !about->foreign)
			return true;
	}
	return false;
}
