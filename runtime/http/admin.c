/* admin.c - the endpoints for images, sessions, status and cleanup, which relay the commands. */
#include <string.h>

#include "api/sibling.h"
#include "http/endpoints.h"

static json_t *ask(struct exchange *exchange, const char *const *argv, struct error *err)
{
	struct ticket ticket = { exchange->tenant ?: "", .caller_fd = exchange->connection->fd };

	if (queue_enter(&exchange->server->admin, &ticket, err) < 0)
		return NULL;
	json_t *answer = sibling_ask(argv, err);
	queue_leave(&exchange->server->admin, &ticket);
	return answer;
}

static int reply_with(struct exchange *exchange, const json_t *answer)
{
	AUTO_FREE char *text = answer ? json_dumps(answer, JSON_REAL_PRECISION(15)) : NULL;

	if (!text)
		return -1;
	buffer_add_text(&exchange->reply.text, text);
	return 0;
}

static int relay(struct exchange *exchange, const char *const *argv, struct error *err)
{
	json_auto_t *answer = ask(exchange, argv, err);

	return reply_with(exchange, answer);
}

int endpoint_images(struct exchange *exchange, struct error *err)
{
	return relay(exchange, (const char *[]){ "tuckbox-image", "image", "ls", "--json", NULL },
	             err);
}

int endpoint_status(struct exchange *exchange, struct error *err)
{
	return relay(exchange, (const char *[]){ "tuckbox-status", "status", "--json", NULL }, err);
}

int endpoint_cleanup(struct exchange *exchange, struct error *err)
{
	static const struct member members[] = {
		{ "olderThan", member_text, NULL, 0 },
		{ "status", member_text, NULL, sizeof(char *) },
		{ 0 },
	};
	struct arena *arena = &exchange->arena;
	const char *values[2] = { 0 };
	struct strings argv = { 0 };

	if (document_read(arena, exchange->json, members, values, err) < 0)
		return -1;
	strings_split(arena, &argv, "tuckbox-status cleanup --json", " ");
	if (values[0])
		strings_add(arena, &argv, arena_format(arena, "--older-than=%.64s", values[0]));
	if (values[1])
		strings_add(arena, &argv, arena_format(arena, "--status=%.64s", values[1]));
	return relay(exchange, argv.items, err);
}

/* Returns false if the entry is another tenant's. */
static bool shorten_name(json_t *entry, const char *prefix)
{
	const char *name = json_string_value(json_object_get(entry, "name"));

	return name && strncmp(name, prefix, strlen(prefix)) == 0 &&
	       json_object_set_new(entry, "name", json_string(name + strlen(prefix))) == 0;
}

int endpoint_sessions(struct exchange *exchange, struct error *err)
{
	const char *argv[] = { "tuckbox-session", "session", "ls", "--json", NULL };
	const char *prefix = exchange_session(exchange, "");
	json_auto_t *all = ask(exchange, argv, err), *own = json_array();

	for (size_t i = 0; i < json_array_size(all); i++)
		if (shorten_name(json_array_get(all, i), prefix))
			json_array_append(own, json_array_get(all, i));
	return reply_with(exchange, all ? own : NULL);
}

/* `first` and `second` follow the session's name, and may be NULL. */
static int relay_session(struct exchange *exchange, const char *verb, const char *first,
                         const char *second, struct error *err)
{
	const char *name = exchange_session(exchange, exchange->name);
	const char *argv[] = {
		"tuckbox-session", "session", verb, "--json", "--", name, first, second, NULL
	};
	json_auto_t *answer = ask(exchange, argv, err);

	shorten_name(answer, exchange_session(exchange, ""));
	return reply_with(exchange, answer);
}

/* For what shows or changes a session's files. It counts as a run, as a file's transfer does. */
static int relay_admitted(struct exchange *exchange, const char *verb, const char *first,
                          const char *second, struct error *err)
{
	struct queue *runs = &exchange->server->runs;
	struct call call = { .request.session = exchange->name };

	if (exchange_admit(exchange, &call, err) < 0)
		return -1;

	struct ticket ticket = { call.request.tenant ?: "local",
		                 .caller_fd = exchange->connection->fd };
	if (queue_enter(runs, &ticket, err) < 0) {
		exchange->retry_after_s = ticket.retry_after_s;
		return -1;
	}
	/* It may now wait for the session's turn, and must hold no place meanwhile. */
	queue_leave(runs, &ticket);
	return relay_session(exchange, verb, first, second, err);
}

static int read_revision(struct arena *arena, json_t *value, void *field, struct error *err)
{
	uint32_t revision;

	if (member_count(arena, value, &revision, err) < 0)
		return -1;
	*(const char **)field = arena_format(arena, "%u", revision);
	return 0;
}

int endpoint_session_log(struct exchange *exchange, struct error *err)
{
	return relay_session(exchange, "log", NULL, NULL, err);
}

int endpoint_session_diff(struct exchange *exchange, struct error *err)
{
	static const struct member members[] = {
		{ "from", read_revision, NULL, 0 },
		{ "to", read_revision, NULL, sizeof(char *) },
		{ 0 },
	};
	const char *revisions[2] = { 0 };

	if (document_read(&exchange->arena, exchange->json, members, revisions, err) < 0)
		return -1;
	if (revisions[1] && !revisions[0])
		return error_set(err, ERROR_INVALID, "give \"from\" with \"to\"");
	return relay_admitted(exchange, "diff", revisions[0], revisions[1], err);
}

static int read_sole_field(struct exchange *exchange, const char *name, member_reader *read,
                           const char **out, struct error *err)
{
	const struct member members[] = { { name, read, NULL, 0 }, { 0 } };

	*out = NULL;
	if (document_read(&exchange->arena, exchange->json, members, out, err) < 0)
		return -1;
	return *out && **out ? 0 : error_set(err, ERROR_INVALID, "give \"%s\"", name);
}

int endpoint_session_restore(struct exchange *exchange, struct error *err)
{
	const char *revision;

	if (read_sole_field(exchange, "revision", read_revision, &revision, err) < 0)
		return -1;
	return relay_admitted(exchange, "restore", revision, NULL, err);
}

int endpoint_session_fork(struct exchange *exchange, struct error *err)
{
	const char *name;

	if (read_sole_field(exchange, "name", member_text, &name, err) < 0)
		return -1;
	return relay_admitted(exchange, "fork", exchange_session(exchange, name), NULL, err);
}

int endpoint_session_close(struct exchange *exchange, struct error *err)
{
	return relay_session(exchange, "close", NULL, NULL, err);
}

int endpoint_session_remove(struct exchange *exchange, struct error *err)
{
	return relay_session(exchange, "rm", NULL, NULL, err);
}
