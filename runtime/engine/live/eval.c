/* eval.c - borrowing a session's interpreter for a turn, or starting one. */
#include "engine/live/eval.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "engine/live/eval_turn.h"
#include "engine/monitor_client.h"

#define REPLIES_NAME ".tuckbox-replies"

enum { MAX_CONTEXT_BYTES = 128, MAX_SCRIPT_BYTES = 1 << 20 };

struct wanted {
	struct loan_request loan;
	const char *script;          /* the path of the language's side */
	const struct request *given; /* without what its session remembers */
};

/* The code directory is read-only inside, which does not keep a FIFO from being written. */
static int make_replies(int code_fd, struct error *err)
{
	struct stat dir;

	unlinkat(code_fd, REPLIES_NAME, 0);
	if (mkfifoat(code_fd, REPLIES_NAME, 0600) < 0)
		return error_errno(err, "create the interpreter's FIFO");

	AUTO_CLOSE int fd = file_open_beneath(code_fd, REPLIES_NAME, O_RDWR | O_NONBLOCK, 0);
	if (fd < 0 || fstat(code_fd, &dir) < 0 || fchown(fd, dir.st_uid, dir.st_gid) < 0)
		return error_errno(err, "open the interpreter's FIFO");
	return take_fd(&fd);
}

/* The script lies in SPEC_CODE_DIR, where the code does not come across it. */
static int place_script(struct arena *arena, const struct execution_site *site,
                        struct command *command, struct error *err)
{
	AUTO_BUFFER struct buffer script = { 0 };
	const struct wanted *wanted = site->run->executor->context;
	const char *name = site->plan->code_name;
	int code_fd = site->instance->sandbox.code_fd;

	if (file_read(AT_FDCWD, wanted->script, MAX_SCRIPT_BYTES, &script, err) < 0)
		return -1;
	unlinkat(code_fd, name, 0);

	AUTO_CLOSE int fd = file_open_beneath(code_fd, name, O_WRONLY | O_CREAT | O_EXCL, 0644);
	if (fd < 0 || fchmod(fd, 0644) < 0 || file_write_fd(fd, script.data, script.size) < 0)
		return error_errno(err, "write " SPEC_CODE_DIR "/%s", name);
	command->argv = (struct strings){ 0 };
	for (size_t i = 0; i < site->command.argv.count; i++) {
		const char *word = site->command.argv.items[i];
		strings_add(arena, &command->argv,
		            strcmp(basename(word), name) == 0
		                    ? arena_format(arena, SPEC_CODE_DIR "/%s", name)
		                    : word);
	}
	return 0;
}

static int start(const struct execution_site *site, struct held_process *out, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct run *run = site->run;
	const struct instance *instance = site->instance;
	const struct wanted *wanted = run->executor->context;
	struct command command = site->command;
	struct handover handover = { .info = { .running = true, .interpreter = true },
		                     .output_bytes = LIMIT_NONE,
		                     .foreign = run->request->foreign,
		                     .owner_only = process_is_owner_only(site) };

	if (place_script(&arena, site, &command, err) < 0 ||
	    (out->replies = make_replies(instance->sandbox.code_fd, err)) < 0)
		return -1;
	command.timeout_ms = command.cpu_time_ms = command.output_bytes = LIMIT_NONE;
	command.leave_running = false;
	memcpy(handover.info.command, wanted->loan.command, sizeof(handover.info.command));
	if (held_process_start(instance, &command, out, err) < 0)
		return -1;
	return held_process_hand_over(run->monitor, out, &command, &handover, err);
}

/* A running interpreter's variables and directory are its code's to change. */
static int check_unchanged(const struct request *request, const struct command *command,
                           const struct buffer *answer, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct buffer rest = { answer->data + sizeof(struct loan),
		                     answer->size - sizeof(struct loan), 0 };
	struct wire wire = wire_reader(&arena, &rest);
	struct command started = { 0 };
	bool same = true;

	if (!request->env.count && !request->workdir)
		return 0;
	wire_command(&wire, &started);
	if (wire_finish(&wire, err) < 0)
		return -1;
	for (size_t i = 0; i < command->env.count; i++)
		for (size_t j = 0; j < request->env.count; j++) {
			const char *asked = request->env.items[j], *set = command->env.items[i];
			size_t size = strcspn(asked, "=");
			if (strncmp(asked, set, size) == 0 && set[size] == '=')
				same &= strings_has(&started.env, set);
		}
	if (same && (!request->workdir || strcmp(command->workdir, started.workdir) == 0))
		return 0;
	return error_set(err, ERROR_INVALID,
	                 "the interpreter was started with another %s; change that in the code, or "
	                 "reset the interpreter",
	                 same ? "working directory" : "environment");
}

static int give_back(const struct run *run, const struct result *verdict, struct error *err)
{
	return daemon_send(run->monitor, MONITOR_RETURN, verdict, verdict ? sizeof(*verdict) : 0,
	                   err);
}

static int borrow(const struct run *run, const struct command *command, struct loan *loan,
                  struct held_process *out, struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };
	const struct wanted *wanted = run->executor->context;

	if (daemon_send(run->monitor, MONITOR_BORROW, &wanted->loan, sizeof(wanted->loan), err) <
	            0 ||
	    daemon_receive(run->monitor, &answer, err) < 0)
		return -1;
	if (answer.body.size < sizeof(*loan))
		return error_set(err, ERROR_SYSTEM, "the session's monitor gave an unknown answer");
	memcpy(loan, answer.body.data, sizeof(*loan));
	if (!loan->found)
		return 0;
	if (answer.fd_count != PROCESS_FD_COUNT)
		return error_set(err, ERROR_SYSTEM,
		                 "too many files are open to reach the interpreter");
	out->sandbox.channel = take_fd(&answer.fds[FD_CHANNEL]);
	out->streams.input = take_fd(&answer.fds[FD_STDIN]);
	out->streams.output[0] = take_fd(&answer.fds[FD_STDOUT]);
	out->streams.output[1] = take_fd(&answer.fds[FD_STDERR]);
	out->replies = take_fd(&answer.fds[FD_REPLIES]);
	if (check_unchanged(wanted->given, command, &answer.body, err) == 0)
		return 0;
	give_back(run, NULL, &(struct error){ 0 });
	return -1;
}

/* The turn may have ended within a frame, or before its exception was whole. */
static void complete(struct evaluation *evaluation)
{
	while (evaluation->results.count &&
	       evaluation->results.items[evaluation->results.count - 1].count == 0)
		evaluation->results.count--;
	if (!evaluation->exception.name) {
		evaluation->exception.message = evaluation->exception.traceback = NULL;
		return;
	}
	evaluation->exception.message = evaluation->exception.message ?: "";
	evaluation->exception.traceback = evaluation->exception.traceback ?: "";
}

static int evaluate(const struct execution_site *site, struct result *out, struct error *err)
{
	const struct run *run = site->run;
	const struct plan *plan = site->plan;
	AUTO_HELD struct held_process interpreter = HELD_NONE;
	struct evaluation *evaluation = run->executor->out;
	struct loan loan;

	if (borrow(run, &site->command, &loan, &interpreter, err) < 0 ||
	    (!loan.found && start(site, &interpreter, err) < 0))
		return -1;

	int ended = eval_turn_run(&interpreter, run, &plan->limits, evaluation, err);
	if (ended < 0 && !loan.found && err->errnum == ENOENT)
		error_remedy(err, "this session's image is %s; use another session",
		             plan->image.name);
	if (ended < 0)
		return -1;
	/* If the monitor has gone, the end of the turn says so. */
	give_back(run, ended ? &evaluation->result : NULL, &(struct error){ 0 });
	complete(evaluation);
	*out = evaluation->result;
	notices_merge(&out->notices, &loan.notices);
	network_report(&site->instance->network, out);
	return 0;
}

static int check_request(const struct run *run, const char *context, struct error *err)
{
	const struct request *request = run->request;

	if (!request->code || (!request->language && !request->file_name))
		return error_set(err, ERROR_INVALID, "eval needs a language and code");
	if (request->args.count || request->tty || run->streams.input_size)
		return error_set(
			err, ERROR_INVALID,
			"evaluated code has no arguments, stdin or terminal; run it instead");
	if (strlen(context) > MAX_CONTEXT_BYTES || !utf8_is_valid(context, strlen(context)))
		return error_set(err, ERROR_INVALID,
		                 "a context's name is at most %d bytes of UTF-8",
		                 MAX_CONTEXT_BYTES);
	return 0;
}

int eval_request(const struct run *run, const struct eval_options *options, struct evaluation *out,
                 struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct paths *paths = &run->settings->paths;
	const char *context = options->context ?: "";
	struct request request = *run->request;
	struct wanted wanted = { .loan.reset = options->reset, .given = run->request };
	const struct executor executor = { evaluate, &wanted, out, .places_code = true };
	struct run evaluating = *run;
	struct language language;
	struct result result;

	if (check_request(run, context, err) < 0 ||
	    (request.language
	             ? language_find(&arena, paths, request.language, &language, err)
	             : language_for_file(&arena, paths, request.file_name, &language, err)) < 0)
		return -1;
	if (!language.interpreter)
		return error_set(err, ERROR_UNSUPPORTED,
		                 "%s has no interpreter that keeps variables; run the code instead",
		                 language.name);
	wanted.script = language.interpreter;
	snprintf(wanted.loan.command, sizeof(wanted.loan.command), "%.64s%s%s", language.name,
	         *context ? " " : "", context);
	request.language = language.name;
	request.file_name = arena_format(&arena, "tuckbox-%s", basename(language.interpreter));
	request.merge_output = false;
	strings_add(&arena, &request.args, SPEC_CODE_DIR "/" REPLIES_NAME);
	evaluating.request = &request;
	evaluating.executor = &executor;
	evaluating.opening = OPEN_IF_NEEDED;
	if (run_request(&evaluating, &result, err) < 0)
		return -1;
	out->result = result;
	return 0;
}
