/* processes.c - the tools for commands that run in the background. */
#include "engine/live/processes.h"

#include <inttypes.h>
#include <string.h>

#include "api/call_json.h"
#include "mcp/blocks.h"
#include "mcp/tools.h"
#include "mcp/wording.h"

#define AT(field) offsetof(struct process_arguments, field)

/* Long enough for a command that cannot start to have failed, and for most to heed a signal. */
enum { START_WAIT_MS = 500, STOP_WAIT_MS = 2000 };

struct process_arguments {
	uint32_t id;
	uint64_t offset, wait_ms;
	const char *input, *signal;
	bool eof;
};

static int read_arguments(struct tool_use *use, struct process_arguments *out,
                          struct process_target *target, struct error *err)
{
	static const struct member members[] = {
		{ "id", member_count, NULL, AT(id) },
		{ "offset", tools_read_offset, NULL, AT(offset) },
		{ "wait", call_read_seconds, NULL, AT(wait_ms) },
		{ "input", member_text, NULL, AT(input) },
		{ "eof", member_bool, NULL, AT(eof) },
		{ "signal", member_text, NULL, AT(signal) },
		{ 0 },
	};

	if (document_read(use->arena, use->arguments, members, out, err) < 0)
		return -1;
	if (!out->id)
		return error_set(err, ERROR_INVALID,
		                 "give the id of a process; see list_processes");
	target->id = out->id;
	return 0;
}

static struct process_target target_of(const struct tool_use *use)
{
	return (struct process_target){ use->server->settings, use->server->session,
		                        .foreign = true, .streams = tools_streams(use) };
}

static void add_state(struct buffer *text, const struct process_info *info)
{
	wording_end_line(text);
	buffer_format(text, "[process %" PRIu32 " %s]", info->id,
	              info->running                      ? "is running"
	              : info->result.status == STATUS_OK ? "has ended with exit code 0"
	                                                 : "has ended");
	if (!info->running)
		wording_add_verdict(text, &info->result);
	wording_add_notices(text, &info->result.notices, &info->result.limits);
}

/* Waits for its end for up to `wait_ms`, and then gives its log from `offset` and its state. */
static int report(struct tool_use *use, struct process_target target, uint64_t wait_ms,
                  uint64_t offset, struct error *err)
{
	AUTO_BUFFER struct buffer output = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	struct log_cursor cursor = { offset, 0 };
	struct process_info info;

	target.streams.sink = wording_collect;
	target.streams.context = &output;
	if (processes_wait(&target, wait_ms, &info, err) < 0 ||
	    processes_read_log(&target, false, &cursor, &info, err) < 0)
		return -1;
	if (cursor.dropped_bytes)
		buffer_format(&text, "[the log no longer has %" PRIu64 " earlier bytes]\n",
		              cursor.dropped_bytes);
	wording_add_output(&text, output.data, output.size);
	add_state(&text, &info);
	if (info.running)
		buffer_format(&text,
		              "\n[for later output, use read_process with offset %" PRIu64 "]",
		              cursor.offset);
	blocks_add_text(use->blocks, text.data, text.size);
	use->failed = !info.running && info.result.status != STATUS_OK;
	return 0;
}

int tool_start_process(struct tool_use *use, struct error *err)
{
	struct process_target target = target_of(use);
	struct call call = { 0 };
	struct process_info info;
	struct run run;

	if (tools_read_command(use, &call, err) < 0 || tools_prepare(use, &call, &run, err) < 0 ||
	    processes_start(&run, &info, err) < 0)
		return -1;
	if (info.running)
		notices_merge(&use->notices, &info.result.notices);
	target.id = info.id;
	return report(use, target, START_WAIT_MS, 0, err);
}

int tool_read_process(struct tool_use *use, struct error *err)
{
	struct process_target target = target_of(use);
	struct process_arguments arguments = { 0 };

	if (read_arguments(use, &arguments, &target, err) < 0)
		return -1;
	return report(use, target, arguments.wait_ms, arguments.offset, err);
}

int tool_write_process(struct tool_use *use, struct error *err)
{
	struct process_target target = target_of(use);
	struct process_arguments arguments = { .input = "" };
	struct process_info before, after;

	if (read_arguments(use, &arguments, &target, err) < 0 ||
	    processes_wait(&target, 0, &before, err) < 0)
		return -1;

	const struct process_input input = { arguments.input, strlen(arguments.input),
		                             .end = arguments.eof };
	if (processes_send(&target, &input, &after, err) < 0)
		return -1;
	return report(use, target, START_WAIT_MS, before.log_end, err);
}

int tool_stop_process(struct tool_use *use, struct error *err)
{
	struct process_target target = target_of(use);
	struct process_arguments arguments = { .signal = "TERM" };
	struct process_info before, after;
	int signal;

	if (read_arguments(use, &arguments, &target, err) < 0 ||
	    processes_parse_signal(arguments.signal, &signal, err) < 0 ||
	    processes_wait(&target, 0, &before, err) < 0 ||
	    processes_signal(&target, signal, &after, err) < 0 ||
	    report(use, target, STOP_WAIT_MS, before.log_end, err) < 0)
		return -1;
	use->failed = false;
	return 0;
}

int tool_list_processes(struct tool_use *use, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const struct process_target target = target_of(use);
	struct process_list list;

	if (processes_list(use->arena, &target, &list, err) < 0)
		return -1;
	for (size_t i = 0; i < list.count; i++) {
		const struct process_info *info = &list.items[i];

		if (info->interpreter)
			continue;
		buffer_format(&text, "%" PRIu32 " %s: %s\n", info->id,
		              info->running ? "running"
		                            : arena_format(use->arena, "exit code %d",
		                                           info->result.exit_code),
		              info->command);
	}
	buffer_add_text(&text, text.size ? "" : "[no processes]");
	blocks_add_text(use->blocks, text.data, text.size);
	return 0;
}
