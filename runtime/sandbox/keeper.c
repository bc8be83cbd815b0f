/* keeper.c - finding the keeper, starting one, and asking it. */
#include "sandbox/keeper.h"

#include <fnmatch.h>
#include <stdio.h>

#include "base/kernel.h"

/* The keeper waits for nothing but its poll, and to replace it costs no sandbox its life. */
enum { KEEPER_SILENCE_MS = 3000, MAX_REPLACEMENTS = 8, MAX_STUCK = 2, MAX_STARTS = 2 };

struct daemon keeper_daemon(const char *runtime_dir)
{
	return (struct daemon){ "the keeper", runtime_dir, "keeper", KEEPER_SILENCE_MS };
}

static int ask(const struct settings *settings, const struct message *request,
               struct message *answer, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct paths *paths = &settings->paths;
	const struct daemon keeper = keeper_daemon(paths->runtime);
	const struct spawn program = {
		.program = spawn_sibling(&arena, KEEPER_PROGRAM),
		.argv = (const char *[]){ KEEPER_PROGRAM, paths->runtime, paths->cache,
		                          settings->pool.cgroup ?: "", NULL },
		.env = (const char *[]){ NULL },
		.dir = "/",
	};

	for (int tries = 0, stuck = 0, starts = 0; tries < MAX_REPLACEMENTS && starts < MAX_STARTS;
	     tries++) {
		AUTO_LINK struct daemon_link link = LINK_NONE;
		if (daemon_call(&keeper, program, request, &link, answer, err) < 0) {
			if (err->errnum != ETIME || ++stuck == MAX_STUCK)
				return -1;
			daemon_set_aside(&keeper, link.pid);
		} else if (answer->type == ANSWER) {
			return 0;
		}
		starts += link.started;
	}
	return error_set(
		err, ERROR_UNSUPPORTED,
		"the installed tuckbox is of another version than this process; restart it");
}

void keeper_replace(const struct settings *settings)
{
	const struct daemon keeper = keeper_daemon(settings->paths.runtime);
	AUTO_LINK struct daemon_link link = LINK_NONE;

	if (daemon_connect(&keeper, &link, &(struct error){ 0 }) == 0)
		daemon_set_aside(&keeper, channel_peer_pid(link.fd));
}

int keeper_open(const struct settings *settings, const struct spec *spec, enum sandbox_kind kind,
                const char *image, struct error *err)
{
	AUTO_BUFFER struct buffer request = { 0 };
	AUTO_MESSAGE struct message answer = { 0 };
	struct wire wire = wire_writer(&request);
	struct greeting greeting = { .build = build_stamp(),
		                     .network = spec->host_network ? network_stamp() : 0,
		                     .pool = settings->pool,
		                     .config_dir = settings->paths.config,
		                     .kind = kind,
		                     .image = image };

	wire_greeting(&wire, &greeting);
	wire_spec(&wire, (struct spec *)spec);
	if (kernel_check_version(err) < 0 ||
	    ask(settings, &(struct message){ .type = KEEPER_OPEN, .body = request }, &answer, err) <
	            0)
		return -1;
	if (answer.fd_count != 1)
		return error_set(err, ERROR_SYSTEM, "the keeper sent no channel");
	return take_fd(&answer.fds[0]);
}

int keeper_describe(const struct settings *settings, struct keeper_facts *out, struct error *err)
{
	AUTO_BUFFER struct buffer request = { 0 };
	AUTO_MESSAGE struct message answer = { 0 };
	struct wire wire = wire_writer(&request);
	struct greeting greeting = { .build = build_stamp(),
		                     .pool = settings->pool,
		                     .config_dir = "",

		                     .image = "" };

	wire_greeting(&wire, &greeting);
	if (ask(settings, &(struct message){ .type = KEEPER_DESCRIBE, .body = request }, &answer,
	        err) < 0)
		return -1;
	return message_read(&answer, out, sizeof(*out), err);
}

int keeper_find_template(const struct settings *settings, const struct buffer *key,
                         struct template_advice *out)
{
	const struct message request = { .type = KEEPER_FIND_TEMPLATE, .body = *key };
	AUTO_MESSAGE struct message answer = { 0 };
	struct error ignored;

	*out = (struct template_advice){ 0 };
	if (ask(settings, &request, &answer, &ignored) < 0 ||
	    message_read(&answer, out, sizeof(*out), &ignored) < 0)
		return -1;
	return answer.fd_count ? take_fd(&answer.fds[0]) : -1;
}

void keeper_keep_template(const struct settings *settings, const struct buffer *key, int fd)
{
	const struct message request = { KEEPER_KEEP_TEMPLATE, *key, { fd }, fd >= 0 };
	AUTO_MESSAGE struct message answer = { 0 };

	ask(settings, &request, &answer, &(struct error){ 0 });
}

void keeper_drop_templates(const struct settings *settings, const struct buffer *key_start)
{
	const struct message request = { .type = KEEPER_DROP_TEMPLATES, .body = *key_start };
	AUTO_MESSAGE struct message answer = { 0 };

	ask(settings, &request, &answer, &(struct error){ 0 });
}

/* The present keeper, and those that it replaced. */
static struct daemon *list_keepers(struct arena *arena, const struct paths *paths, size_t *count)
{
	struct strings names = { 0 };

	daemon_list(arena, paths->runtime, &names);
	struct daemon *keepers = arena_alloc(arena, names.count * sizeof(*keepers));
	*count = 0;
	for (size_t i = 0; i < names.count; i++) {
		if (fnmatch("keeper", names.items[i], 0) != 0 &&
		    fnmatch("keeper.[0-9]*", names.items[i], 0) != 0)
			continue;
		keepers[*count] = keeper_daemon(paths->runtime);
		snprintf(keepers[(*count)++].name, sizeof(keepers->name), "%s", names.items[i]);
	}
	return keepers;
}

int keeper_list(struct arena *arena, const struct settings *settings, struct records *out,
                struct error *err)
{
	size_t count;
	const struct daemon *keepers = list_keepers(arena, &settings->paths, &count);
	struct error later;
	int status = 0;

	for (size_t i = 0; i < count; i++)
		status |= daemon_ask_records(arena, &keepers[i], out, status ? &later : err);
	return status;
}

static int stop_one(const struct daemon *keeper, struct error *err)
{
	AUTO_LINK struct daemon_link link = LINK_NONE;
	AUTO_MESSAGE struct message none = { 0 };

	if (daemon_connect(keeper, &link, err) == 0 &&
	    daemon_send(&link, KEEPER_STOP, NULL, 0, err) == 0 &&
	    daemon_receive(&link, &none, err) == 0)
		return 0;
	if (err->errnum == EPIPE)
		return 0;
	if (err->errnum == ETIME ? daemon_kill(&link, err) < 0 : err->kind != ERROR_NOT_FOUND)
		return -1;

	/* A keeper that was killed has left its files. */
	AUTO_CLOSE int lock_fd = daemon_lock(keeper, &(struct error){ 0 });
	if (lock_fd >= 0)
		daemon_remove(keeper, lock_fd);
	return 0;
}

int keeper_stop(const struct settings *settings, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	size_t count;
	const struct daemon *keepers = list_keepers(&arena, &settings->paths, &count);
	struct error later;
	int status = 0;

	for (size_t i = 0; i < count; i++)
		status |= stop_one(&keepers[i], status ? &later : err);
	return status;
}
