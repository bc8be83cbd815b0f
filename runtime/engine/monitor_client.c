/* monitor_client.c - a session's name, and talking to its monitor. */
#include "engine/monitor_client.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"

int session_check_name(const char *name, struct error *err)
{
	AUTO_BUFFER struct buffer scratch = { 0 };
	size_t size = strlen(name);

	if (size == 0 || size > SESSION_NAME_MAX_BYTES)
		return error_set(err, ERROR_INVALID, "a session's name has 1 to %d bytes, not %zu",
		                 SESSION_NAME_MAX_BYTES, size);
	bool plain = emit_bytes(&scratch, NULL, name, size);
	for (const unsigned char *at = (const unsigned char *)name; plain && *at; at++)
		plain = *at >= ' ' && *at != 0x7f && !(at[0] == 0xc2 && at[1] < 0xa0);
	if (!plain)
		return error_set(err, ERROR_INVALID,
		                 "a session's name must be UTF-8 without control characters");
	return 0;
}

struct sha256_hex session_id(const char *name)
{
	return sha256_of(name, strlen(name));
}

int session_blame(const char *name, struct error *err)
{
	enum { SHOWN_BYTES = 120 };
	const int size = (int)utf8_whole_size(name, strnlen(name, SHOWN_BYTES));
	char said[SHOWN_BYTES + 16];

	snprintf(said, sizeof(said), "session %.*s: ", size, name);
	if (strncmp(err->text, said, strlen(said)) == 0)
		return -1;
	return error_wrap(err, "session %.*s", size, name);
}

struct daemon monitor_daemon(struct arena *arena, const struct paths *paths, const char *id)
{
	struct daemon daemon = { .title = "its monitor",
		                 .dir = arena_format(arena, "%s/sessions", paths->runtime),
		                 .silence_ms = MONITOR_SILENCE_MS };

	snprintf(daemon.name, sizeof(daemon.name), "%s", id);
	return daemon;
}

int monitor_list(struct arena *arena, const struct paths *paths, bool ask, struct records *out,
                 struct error *err)
{
	struct strings ids = { 0 };

	daemon_list(arena, monitor_daemon(arena, paths, "").dir, &ids);
	for (size_t i = 0; i < ids.count; i++) {
		const struct daemon daemon = monitor_daemon(arena, paths, ids.items[i]);
		struct record record = { .kind = SANDBOX_SESSION, .live = true };
		enum posted posted = daemon_read_record(&daemon, &record);

		if (posted == POSTED_OTHER_VERSION) {
			snprintf(record.id, sizeof(record.id), "%s", ids.items[i]);
			snprintf(record.name, sizeof(record.name), "(of another version: %.12s)",
			         record.id);
			record.created_us = record.changed_us = clock_read_us(CLOCK_REALTIME);
		}
		if (posted == POSTED_OTHER_VERSION || posted == POSTED_RECORD)
			*LIST_ADD(arena, out) = record;
		else if (posted == POSTED_NOTHING && ask &&
		         daemon_ask_records(arena, &daemon, out, err) < 0)
			return error_wrap(err, "the session with the id %.12s", daemon.name);
	}
	return 0;
}

void monitor_wire_call(struct wire *wire, struct monitor_call *call)
{
	wire->broken |= !daemon_wire_version(wire);
	wire_text(wire, &call->store);
	wire_text(wire, &call->image);
	wire_text(wire, &call->net);
	wire_spec(wire, &call->spec);
	wire_u32(wire, &call->company);
	wire_bool(wire, &call->idle);
	wire_bool(wire, &call->join);
	wire_bool(wire, &call->join_any);
	wire_bool(wire, &call->no_notices);
	wire_bool(wire, &call->only_opens);
	wire_bool(wire, &call->must_exist);
}

int monitor_ask(const struct daemon *monitor, enum monitor_message request, struct daemon_link *out,
                struct error *err)
{
	return daemon_connect(monitor, out, err) < 0 ? -1 : daemon_send(out, request, NULL, 0, err);
}

int monitor_await(const struct settings *settings, struct daemon_link *link, struct error *err)
{
	/* The settings are empty where they could not be read, which `tuckbox stop` allows. */
	uint64_t wait_ms = settings->sessions.wait_timeout_ms;
	uint64_t deadline_us = wait_ms ? clock_now_us() + wait_ms * 1000 : UINT64_MAX;
	AUTO_MESSAGE struct message message = { 0 };
	int ready;

	while ((ready = daemon_poll(link, &(struct pollfd){ 0 }, 1, deadline_us, err)) > 0)
		if (channel_receive(link->fd, &message, err) < 0)
			return err->errnum == EPIPE ? 0 : -1;
	if (ready < 0)
		return -1;
	return error_set(err, ERROR_BUSY,
	                 "it stayed busy for all of [sessions] wait_timeout; see `tuckbox status`");
}

int monitor_dismiss(const struct settings *settings, const char *id, enum monitor_message request,
                    struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct daemon monitor = monitor_daemon(&arena, &settings->paths, id);

	for (;;) {
		AUTO_LINK struct daemon_link link = LINK_NONE;
		if (monitor_ask(&monitor, request, &link, err) < 0)
			return err->kind == ERROR_NOT_FOUND ? 0 : -1;
		if (monitor_await(settings, &link, err) < 0)
			return -1;
	}
}

int monitor_run_job(const char *verb, const char *name, int sandbox_fd, const struct buffer *call,
                    struct error *err)
{
	enum { EXIT_TIMEOUT_MS = 1000 };
	AUTO_MESSAGE struct message answer = { 0 };
	AUTO_LINK struct daemon_link link = LINK_NONE;
	AUTO_ARENA struct arena arena = { 0 };
	const char *argv[] = { spawn_sibling(&arena, SESSION_MONITOR_PROGRAM), verb, name, NULL };
	int ends[2];

	if (channel_pair(ends, err) < 0)
		return -1;

	AUTO_CLOSE int theirs = ends[1];
	const int fds[] = { -1, -1,
		            -1, [MONITOR_SANDBOX_FD] = sandbox_fd, [DAEMON_CALLER_FD] = theirs };
	const struct spawn job = { .argv = argv, .fds = fds, .fd_count = ARRAY_SIZE(fds) };
	link = (struct daemon_link){
		.daemon = { .title = arena_format(&arena, SESSION_MONITOR_PROGRAM " %s", verb),
		            .silence_ms = MONITOR_SILENCE_MS },
		.fd = ends[0],
		.pid = spawn_start(&job, err),
		.seen_us = clock_now_us(),
	};
	close_slot(&theirs);
	if (link.pid < 0)
		return -1;

	int status = call ? daemon_send(&link, MONITOR_CALL, call->data, call->size, err) : 0;
	if (status == 0)
		status = daemon_receive(&link, &answer, err);
	if (status < 0 && err->errnum == ETIME) {
		kill(link.pid, SIGKILL);
		error_set(err, ERROR_SYSTEM,
		          "%s has not answered for %d s, and was killed; check the store of "
		          "sessions, and try again",
		          link.daemon.title, MONITOR_SILENCE_MS / 1000);
	}
	spawn_wait_within(link.pid, SESSION_MONITOR_PROGRAM, EXIT_TIMEOUT_MS, &(struct error){ 0 });
	return status;
}
