/* daemon.c - finding or starting a daemon, and waiting for it no longer than it shows life. */
#include "sandbox/daemon.h"

#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/socket.h>

#include "base/clock.h"

/* A daemon may leave, be replaced or be killed between any two steps of a request. */
enum { MAX_TRIES = 8 };

static int open_socket(const struct daemon *daemon, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	int fd = channel_connect(daemon->dir, arena_format(&arena, "%s.sock", daemon->name), err);

	if (fd < 0 && (err->errnum == ENOENT || err->errnum == ECONNREFUSED))
		err->kind = ERROR_NOT_FOUND;
	return fd;
}

int daemon_connect(const struct daemon *daemon, struct daemon_link *out, struct error *err)
{
	*out = (struct daemon_link){ .daemon = *daemon,
		                     .fd = open_socket(daemon, err),
		                     .seen_us = clock_now_us() };
	return out->fd < 0 ? -1 : 0;
}

int daemon_reach(const struct daemon *daemon, struct spawn program, struct daemon_link *out,
                 struct error *err)
{
	int ends[2];

	if (daemon_connect(daemon, out, err) == 0)
		return 0;
	/* Where the directory cannot be used, daemon_lock has the message with the remedy. */
	AUTO_CLOSE int lock_fd = daemon_lock(daemon, err);
	if (lock_fd < 0 || channel_pair(ends, err) < 0)
		return -1;

	AUTO_CLOSE int ours = ends[0], theirs = ends[1];
	const int fds[] = { -1, -1, -1, [DAEMON_LOCK_FD] = lock_fd, [DAEMON_CALLER_FD] = theirs };
	program.fds = fds;
	program.fd_count = ARRAY_SIZE(fds);
	program.new_session = true;
	program.timeout_ms = DAEMON_START_MS;
	if (spawn_run(&program, err) < 0)
		return -1;
	out->fd = take_fd(&ours);
	out->started = true;
	out->seen_us = clock_now_us();
	return 0;
}

void daemon_disconnect(struct daemon_link *link)
{
	close_slot(&link->fd);
}

int daemon_send(struct daemon_link *link, uint32_t type, const void *body, size_t size,
                struct error *err)
{
	link->seen_us = clock_now_us();
	if (channel_send(link->fd, type, body, size, err) == 0)
		return 0;
	return err->errnum == EPIPE || err->errnum == ECONNRESET ? 0 : -1;
}

/* A socket's peer is the process that called listen(2), which is known to be the daemon only where
 * there is a lock. The peer of a starter's own link is the starter. */
static pid_t find_pid(const struct daemon_link *link)
{
	AUTO_CLOSE int fd = link->started ? open_socket(&link->daemon, &(struct error){ 0 }) : -1;
	pid_t pid = channel_peer_pid(link->started ? fd : link->fd);
	const struct daemon aside = daemon_aside(&link->daemon, pid);
	AUTO_CLOSE int lock_fd = daemon_open_locked(&link->daemon);
	AUTO_CLOSE int aside_fd = daemon_open_locked(&aside);

	return lock_fd < 0 && aside_fd < 0 ? 0 : pid;
}

/* Another process's CPU clock can be read even where hidepid hides it in /proc. */
static int check_life(struct daemon_link *link, struct error *err)
{
	struct timespec used = { 0 };
	clockid_t clock;

	link->pid = link->pid ?: find_pid(link);
	if (link->pid && clock_getcpuclockid(link->pid, &clock) == 0)
		clock_gettime(clock, &used);

	uint64_t cpu_us = (uint64_t)used.tv_sec * 1000000 + (uint64_t)used.tv_nsec / 1000;
	if (link->cpu_us && cpu_us != link->cpu_us)
		link->seen_us = clock_now_us();
	link->cpu_us = cpu_us;
	if (clock_now_us() - link->seen_us < link->daemon.silence_ms * UINT64_C(1000))
		return 0;
	error_set(err, ERROR_SYSTEM, "%s has not answered for %u s", link->daemon.title,
	          link->daemon.silence_ms / 1000);
	if (link->pid)
		error_remedy(err,
		             "process %d is stopped (`kill -CONT %d`), or waits for a disk or a "
		             "server",
		             link->pid, link->pid);
	err->errnum = ETIME;
	return -1;
}

int daemon_poll(struct daemon_link *link, struct pollfd *fds, size_t count, uint64_t deadline_us,
                struct error *err)
{
	enum { LOOK_US = 250000 };

	fds[0] = (struct pollfd){ .fd = link->fd, .events = POLLIN };
	while (clock_now_us() < deadline_us) {
		int wait_ms = clock_ms_until(MIN(deadline_us, clock_now_us() + LOOK_US));
		if (poll(fds, count, wait_ms) > 0)
			return 1;
		/* A verdict needs two readings, however long ago the request was sent. */
		bool is_first = !link->cpu_us;
		if (link->fd >= 0 && check_life(link, err) < 0 && !(is_first && link->cpu_us))
			return -1;
	}
	return 0;
}

int daemon_receive(struct daemon_link *link, struct message *out, struct error *err)
{
	if (daemon_poll(link, &(struct pollfd){ 0 }, 1, UINT64_MAX, err) < 0)
		return -1;
	link->seen_us = clock_now_us();
	return channel_receive(link->fd, out, err);
}

int daemon_call(const struct daemon *daemon, struct spawn program, const struct message *request,
                struct daemon_link *link, struct message *answer, struct error *err)
{
	uint64_t deadline_us = clock_now_us() + MONITOR_SILENCE_MS * UINT64_C(1000);

	for (int tries = 0; tries < MAX_TRIES; tries += link->started) {
		daemon_disconnect(link);
		if (daemon_reach(daemon, program, link, err) < 0) {
			if (err->kind != ERROR_BUSY || clock_now_us() > deadline_us)
				return -1;
			usleep(DAEMON_RETRY_MS * 1000);
			continue;
		}
		/* A daemon that hangs up unasked may have left its reason. */
		if (channel_send_fds(link->fd, request->type, request->body.data,
		                     request->body.size, request->fds, request->fd_count,
		                     err) < 0 &&
		    err->errnum != EPIPE && err->errnum != ECONNRESET)
			return -1;
		if (daemon_receive(link, answer, err) == 0)
			return 0;
		if (err->errnum != EPIPE || answer->body.size)
			return -1;
		if (clock_now_us() > deadline_us)
			break;
	}
	return error_set(err, ERROR_SYSTEM, "%s ends as soon as it is asked; run `tuckbox doctor`",
	                 daemon->title);
}

int daemon_kill(struct daemon_link *link, struct error *err)
{
	AUTO_CLOSE int pidfd = link->pid ? pidfd_open(link->pid, 0) : -1;
	struct pollfd ended = { .fd = link->fd };

	/* While the link is open the daemon lives, so its pid is not yet another's. */
	if (poll(&ended, 1, 0) > 0)
		return 0;
	if (pidfd < 0 || pidfd_send_signal(pidfd, SIGKILL, NULL, 0) < 0)
		return -1;
	ended = (struct pollfd){ .fd = pidfd, .events = POLLIN };
	if (TEMP_FAILURE_RETRY(poll(&ended, 1, DAEMON_TICK_MS)) <= 0)
		return error_remedy(err, "it was killed, but has not ended yet");
	return 0;
}

bool daemon_wire_version(struct wire *wire)
{
	uint64_t version = protocol_version();

	wire_u64(wire, &version);
	return !wire->broken && version == protocol_version();
}

int daemon_parse_records(struct arena *arena, const struct buffer *bytes, struct records *out,
                         struct error *err)
{
	struct record record = { 0 };

	for (size_t at = 0; at < bytes->size; at += sizeof(record)) {
		memcpy(&record, bytes->data + at, MIN(sizeof(record), bytes->size - at));
		if (record.version != protocol_version())
			return error_set(err, ERROR_UNSUPPORTED, "it is of another version");
		*LIST_ADD(arena, out) = record;
	}
	return 0;
}

enum posted daemon_read_record(const struct daemon *daemon, struct record *out)
{
	AUTO_CLOSE int fd = daemon_open_locked(daemon);
	struct record record;
	ssize_t size = fd < 0 ? -1 : read(fd, &record, sizeof(record));

	if (size <= 0)
		return size < 0 ? POSTED_NO_DAEMON : POSTED_NOTHING;
	if (size != sizeof(record) || record.version != protocol_version())
		return POSTED_OTHER_VERSION;
	*out = record;
	return POSTED_RECORD;
}

int daemon_ask_records(struct arena *arena, const struct daemon *daemon, struct records *out,
                       struct error *err)
{
	AUTO_LINK struct daemon_link link = LINK_NONE;
	AUTO_MESSAGE struct message answer = { 0 };

	if (daemon_connect(daemon, &link, err) < 0)
		return err->kind == ERROR_NOT_FOUND ? 0 : -1;
	if (daemon_send(&link, DAEMON_STATUS, NULL, 0, err) < 0 ||
	    daemon_receive(&link, &answer, err) < 0) {
		if (answer.body.size && err->kind == ERROR_SYSTEM)
			return error_set(err, ERROR_UNSUPPORTED, "it is of another version");
		return err->errnum == EPIPE ? 0 : -1;
	}
	return daemon_parse_records(arena, &answer.body, out, err);
}
