/* verbs_live.c - session open, and the verbs for a live session's processes. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "contract/report.h"
#include "engine/live/processes.h"
#include "engine/packages.h"
#include "engine/session_open.h"
#include "sandbox/console.h"
#include "session/verbs.h"

#define FIELD(member) offsetof(struct invocation, member)

enum { EXIT_STILL_RUNNING = 124, MAX_OPEN_OPTIONS = 32 };

struct option_row open_options[MAX_OPEN_OPTIONS];

const struct option_row logs_options[] = {
	{ "follow", NULL, "go on until it has ended", OPTION_SWITCH, FIELD(follow), 'f' },
	{ "offset", "BYTES", "leave out this much of its output", OPTION_TEXT, FIELD(offset), 0 },
	{ 0 },
};

const struct option_row wait_options[] = {
	{ "timeout", "TIME", "give up after this long, with exit code 124", OPTION_TEXT,
	  FIELD(limits[LIMIT_TIMEOUT]), 0 },
	{ 0 },
};

const struct option_row send_options[] = {
	{ "eof", NULL, "then close its stdin", OPTION_SWITCH, FIELD(eof), 0 },
	{ 0 },
};

void open_options_fill(void)
{
	static const char *const names[] = { "image",   "env",    "workdir",  "copy",
		                             "bind",    "device", "writable", "net",
		                             "publish", "pkg",    "profile" };
	struct option_row *row = open_options;

	for (const struct option_row *known = request_options; known->name; known++)
		if (strings_has(&(struct strings){ (const char **)names, ARRAY_SIZE(names) },
		                known->name))
			*row++ = *known;
	for (size_t i = 0; i < LIMIT_COUNT; i++)
		*row++ = (struct option_row){ limit_rows[i].option,
			                      "AMOUNT",
			                      limit_rows[i].help,
			                      OPTION_TEXT,
			                      FIELD(limits) + i * sizeof(char *),
			                      0 };
	*row = (struct option_row){ "reset",       NULL,         "forget the options that it had",
		                    OPTION_SWITCH, FIELD(reset), 0 };
}

static int parse_limits(const struct invocation *invocation, struct limits *out, struct error *err)
{
	for (int i = 0; i < LIMIT_COUNT; i++)
		if (invocation->limits[i] &&
		    limit_parse(i, invocation->limits[i], &out->value[i], err) < 0)
			return error_wrap(err, "--%s", limit_rows[i].option);
	return 0;
}

int verb_open(const struct invocation *invocation, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer json = { 0 };
	struct request request = invocation->request;
	const struct run run = { invocation->settings, &request, "cli", .streams = STREAMS_NONE,
		                 .published = console_announce_port };
	struct opened_session opened;

	request.session = invocation->words[0];
	if (parse_limits(invocation, &request.limits, err) < 0 ||
	    packages_read_files(&arena, &request.packages, err) < 0 ||
	    session_open(&run, invocation->reset, &opened, err) < 0)
		return -1;
	if (invocation->json) {
		emit_open(&json, NULL, '{');
		session_open_emit(&json, request.session, &opened, TERMS_OPTION);
		emit_close(&json, '}');
		return report_json(&json, err);
	}
	report_notices(&opened.result);
	printf("%s is open: image %s, memory %s, disk %s\n", request.session, opened.image,
	       limit_format(LIMIT_MEMORY, opened.result.limits.value[LIMIT_MEMORY]).text,
	       limit_format(LIMIT_DISK, opened.result.limits.value[LIMIT_DISK]).text);
	return 0;
}

static int find_target(const struct invocation *invocation, struct process_target *out,
                       struct error *err)
{
	*out = (struct process_target){ invocation->settings, invocation->words[0],
		                        .streams = STREAMS_NONE };
	return invocation->words[1] ? processes_parse_id(invocation->words[1], &out->id, err) : 0;
}

static int print_json(struct json_stream *json, struct error *err)
{
	buffer_add_text(&json->text, "\n");
	return json_stream_write(json, STDOUT_FILENO) < 0 ? error_errno(err, "write to stdout") : 0;
}

static void emit_process(struct json_stream *json, const struct process_info *info)
{
	emit_open(&json->text, NULL, '{');
	processes_emit(json, info, TERMS_OPTION);
	emit_close(&json->text, '}');
}

static int report_process(const struct invocation *invocation, const struct process_info *info,
                          struct error *err)
{
	AUTO_JSON_STREAM struct json_stream json = { 0 };

	if (!invocation->json)
		return 0;
	emit_process(&json, info);
	return print_json(&json, err);
}

static void print_row(struct process_info *info)
{
	char exit_code[16] = "-";

	for (char *at = info->command; *at; at++)
		if ((unsigned char)*at < ' ' || *at == '\x7f')
			*at = ' ';
	if (!info->running)
		snprintf(exit_code, sizeof(exit_code), "%d", info->result.exit_code);
	printf("%-4u %-10s %-5s %s%.*s\n", info->id,
	       info->running ? "running" : status_name(info->result.status), exit_code,
	       info->interpreter ? "eval " : "",
	       (int)utf8_whole_size(info->command, strnlen(info->command, 72)), info->command);
}

int verb_ps(const struct invocation *invocation, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_JSON_STREAM struct json_stream json = { 0 };
	struct process_target target;
	struct process_list list;

	if (find_target(invocation, &target, err) < 0 ||
	    processes_list(&arena, &target, &list, err) < 0)
		return -1;
	if (!invocation->json) {
		printf("%-4s %-10s %-5s %s\n", "ID", "STATUS", "EXIT", "COMMAND");
		for (size_t i = 0; i < list.count; i++)
			print_row(&list.items[i]);
		return 0;
	}
	emit_open(&json.text, NULL, '[');
	for (size_t i = 0; i < list.count; i++)
		emit_process(&json, &list.items[i]);
	emit_close(&json.text, ']');
	return print_json(&json, err);
}

int verb_logs(const struct invocation *invocation, struct error *err)
{
	AUTO_JSON_STREAM struct json_stream json = { 0 };
	AUTO_ARENA struct arena arena = { 0 };
	struct buffer output[2] = { 0 };
	struct log_cursor cursor = { 0 };
	struct process_target target;
	struct process_info info;

	if (find_target(invocation, &target, err) < 0 ||
	    (invocation->offset &&
	     units_parse(UNIT_COUNT, invocation->offset, &cursor.offset, err) < 0))
		return -1;
	target.streams.sink = pump_collect;
	target.streams.context = output;
	for (int i = 0; i < 2 && !invocation->json; i++)
		target.streams.output_fds[i] = STDOUT_FILENO + i;

	int status = processes_read_log(&target, invocation->follow, &cursor, &info, err);
	if (status == 0 && invocation->json) {
		emit_open(&json.text, NULL, '{');
		processes_emit_log(&json, &info, &cursor, output, TERMS_OPTION);
		emit_close(&json.text, '}');
		status = print_json(&json, err);
	} else if (status == 0 && cursor.dropped_bytes) {
		report_line("%" PRIu64 " older bytes were dropped; a log keeps the last %s",
		            cursor.dropped_bytes, units_format(UNIT_BYTES, PROCESS_LOG_BYTES).text);
	}
	buffer_free(&output[0]);
	buffer_free(&output[1]);
	return status < 0 && err->errnum == EPIPE ? 0 : status;
}

int verb_wait(const struct invocation *invocation, struct error *err)
{
	struct limits limits = { .value[LIMIT_TIMEOUT] = LIMIT_NONE };
	struct process_target target;
	struct process_info info;

	if (find_target(invocation, &target, err) < 0 ||
	    parse_limits(invocation, &limits, err) < 0 ||
	    processes_wait(&target, limits.value[LIMIT_TIMEOUT], &info, err) < 0 ||
	    report_process(invocation, &info, err) < 0)
		return -1;
	if (!invocation->json && info.running)
		report_line("process %u is still running", info.id);
	else if (!invocation->json && info.result.status > STATUS_SIGNAL)
		report_line("process %u was ended: %s", info.id, status_name(info.result.status));
	return info.running ? EXIT_STILL_RUNNING : info.result.exit_code;
}

int verb_kill(const struct invocation *invocation, struct error *err)
{
	struct process_target target;
	struct process_info info;
	int signal;

	if (find_target(invocation, &target, err) < 0 ||
	    processes_parse_signal(invocation->words[2] ?: "TERM", &signal, err) < 0 ||
	    processes_signal(&target, signal, &info, err) < 0)
		return -1;
	return report_process(invocation, &info, err);
}

static int send_stdin(const struct process_target *target, struct process_info *out,
                      struct error *err)
{
	char data[1 << 16];
	ssize_t got;

	while ((got = TEMP_FAILURE_RETRY(read(STDIN_FILENO, data, sizeof(data)))) > 0)
		if (processes_send(target, &(struct process_input){ data, .size = (size_t)got },
		                   out, err) < 0)
			return -1;
	return got < 0 ? error_errno(err, "read stdin") : 0;
}

int verb_send(const struct invocation *invocation, struct error *err)
{
	AUTO_BUFFER struct buffer line = { 0 };
	const char *text = invocation->words[2];
	struct process_target target;
	struct process_info info;

	if (text)
		buffer_format(&line, "%s\n", text);

	const struct process_input last = { line.data, line.size, .end = invocation->eof };
	if (find_target(invocation, &target, err) < 0 ||
	    (!text && send_stdin(&target, &info, err) < 0) ||
	    processes_send(&target, &last, &info, err) < 0)
		return -1;
	return report_process(invocation, &info, err);
}
