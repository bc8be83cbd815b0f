/* keeper.c - finding the keeper, starting one, and asking it. */
#include "sandbox/keeper.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/file.h>

#include "base/channel.h"
#include "base/file.h"
#include "base/spawn.h"
#include "contract/wire.h"

/* A keeper may leave, be replaced or be killed between any two steps of a request. */
enum { MAX_TRIES = 8 };

/* The socket is made here, so that other callers can queue on it while the keeper starts. */
static int start_keeper(const struct settings *settings, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct paths *paths = &settings->paths;
	AUTO_CLOSE int listen_fd = channel_listen(paths->runtime, KEEPER_SOCKET, err);
	const char *cgroup = settings->pool.cgroup ? settings->pool.cgroup : "";

	if (listen_fd < 0)
		return -1;
	AUTO_CLOSE int fd = channel_connect(paths->runtime, KEEPER_SOCKET, err);
	const struct spawn keeper = {
		.program = spawn_sibling(&arena, KEEPER_PROGRAM),
		.argv = (const char *[]){ KEEPER_PROGRAM, paths->runtime, paths->cache, cgroup,
		                          NULL },
		.env = (const char *[]){ NULL },
		.fds = (int[]){ -1, -1, -1, listen_fd },
		.fd_count = KEEPER_LISTEN_FD + 1,
		.dir = "/",
		.new_session = true,
	};
	if (fd < 0 || spawn_run(&keeper, err) < 0)
		return -1;
	return take_fd(&fd);
}

static int connect_or_start(const struct settings *settings, struct error *err)
{
	const char *dir = settings->paths.runtime;
	int fd = channel_connect(dir, KEEPER_SOCKET, err);

	if (fd >= 0)
		return fd;
	if (paths_make(dir, err) < 0)
		return -1;
	AUTO_CLOSE int lock_fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (lock_fd < 0 || TEMP_FAILURE_RETRY(flock(lock_fd, LOCK_EX)) < 0)
		return error_errno(err, "lock %s", dir);
	fd = channel_connect(dir, KEEPER_SOCKET, err);
	if (fd >= 0 || (err->errnum != ENOENT && err->errnum != ECONNREFUSED))
		return fd;
	return start_keeper(settings, err);
}

static int ask(const struct settings *settings, uint32_t type, const struct buffer *request,
               struct message *answer, struct error *err)
{
	for (int tries = 0; tries < MAX_TRIES; tries++) {
		AUTO_CLOSE int fd = connect_or_start(settings, err);
		if (fd < 0)
			return -1;
		/* A keeper that hangs up unasked may have left its reason. */
		if (channel_send(fd, type, request->data, request->size, err) < 0 &&
		    err->errnum != EPIPE && err->errnum != ECONNRESET)
			return -1;
		int status = channel_receive(fd, answer, err);
		if (status < 0 ? err->errnum != EPIPE : answer->type == ANSWER)
			return status;
	}
	return error_set(err, ERROR_SYSTEM,
	                 "the keeper ends as soon as it is asked; if tuckbox was upgraded, restart "
	                 "this program, and else run `tuckbox doctor`");
}

int keeper_open(const struct settings *settings, const struct spec *spec, const char *label,
                const char *image, struct error *err)
{
	AUTO_BUFFER struct buffer request = { 0 };
	AUTO_MESSAGE struct message answer = { 0 };
	struct wire wire = wire_writer(&request);
	struct greeting greeting = { .build = build_stamp(),
		                     .network = spec->host_network ? network_stamp() : 0,
		                     .pool = settings->pool,
		                     .config_dir = settings->paths.config,
		                     .label = label,
		                     .image = image };

	wire_greeting(&wire, &greeting);
	wire_spec(&wire, (struct spec *)spec);
	if (ask(settings, KEEPER_OPEN, &request, &answer, err) < 0)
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
		                     .label = "",
		                     .image = "" };

	wire_greeting(&wire, &greeting);
	if (ask(settings, KEEPER_DESCRIBE, &request, &answer, err) < 0)
		return -1;
	return message_read(&answer, out, sizeof(*out), err);
}

/* Asks the present keeper and those that it replaced, and joins their answers. */
static int ask_all(const struct settings *settings, uint32_t type, struct buffer *answers,
                   struct error *err)
{
	const char *path = settings->paths.runtime;
	AUTO_CLOSEDIR DIR *dir = opendir(path);

	if (!dir)
		return errno == ENOENT ? 0 : error_errno(err, "open %s", path);
	for (struct dirent *entry; (entry = file_next_entry(dir));) {
		if (fnmatch("keeper.*sock", entry->d_name, 0) != 0)
			continue;
		AUTO_MESSAGE struct message answer = { 0 };
		AUTO_CLOSE int fd = channel_connect(path, entry->d_name, err);
		if (fd >= 0 && channel_send(fd, type, NULL, 0, err) == 0 &&
		    channel_receive(fd, &answer, err) == 0)
			buffer_add(answers, answer.body.data, answer.body.size);
		else if (err->errnum != ENOENT && err->errnum != ECONNREFUSED &&
		         err->errnum != ECONNRESET && err->errnum != EPIPE)
			return -1;
	}
	return 0;
}

int keeper_list(struct arena *arena, const struct settings *settings, struct sandbox_entries *out,
                struct error *err)
{
	AUTO_BUFFER struct buffer answers = { 0 };

	if (ask_all(settings, KEEPER_LIST, &answers, err) < 0)
		return -1;
	*out = (struct sandbox_entries){ 0 };
	for (size_t at = 0; at + sizeof(*out->items) <= answers.size; at += sizeof(*out->items))
		memcpy(LIST_ADD(arena, out), answers.data + at, sizeof(*out->items));
	return 0;
}

int keeper_stop(const struct settings *settings, struct error *err)
{
	AUTO_BUFFER struct buffer answers = { 0 };

	return ask_all(settings, KEEPER_STOP, &answers, err);
}
