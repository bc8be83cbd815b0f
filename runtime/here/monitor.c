/* monitor.c - both sides of sharing a project's sandbox. */
#include "here/monitor.h"

#include <signal.h>

#include "base/clock.h"
#include "here/changes.h"
#include "sandbox/clients.h"

enum {
	HERE_READY = 1, /* to the starter: the overlay may be mounted */
	HERE_KEEP,      /* from the starter: the shape, with the instance's channels */
	HERE_JOIN,      /* a shape; answered likewise, with new channels */
	HERE_JOINED,    /* marks a client that has its answer */
};

enum { MAX_SHELLS = 256, PATIENCE_US = 60000000 };

static int send_instance(int fd, uint32_t type, const struct buffer *shape,
                         const struct instance *instance, struct error *err)
{
	AUTO_CLOSE int channel = sandbox_share(&instance->sandbox, err);
	const int fds[] = { channel, instance->network.channel };

	return channel < 0 ? -1
	                   : channel_send_fds(fd, type, shape->data, shape->size, fds,
	                                      fds[1] < 0 ? 1 : 2, err);
}

static int adopt_instance(struct message *message, struct instance *out, struct error *err)
{
	if (!message->fd_count)
		return error_set(err, ERROR_SYSTEM, "the project's sandbox came with no channel");
	return instance_adopt(take_fd(&message->fds[0]),
	                      message->fd_count > 1 ? take_fd(&message->fds[1]) : -1, out, err);
}

static int open_sandbox(const struct settings *settings, const struct plan *plan,
                        const struct buffer *shape, struct daemon_link *link, struct instance *out,
                        struct error *err)
{
	AUTO_MESSAGE struct message ready = { 0 };

	if (daemon_receive(link, &ready, err) < 0 ||
	    instance_open(settings, plan, SANDBOX_RUN, out, err) < 0 ||
	    send_instance(link->fd, HERE_KEEP, shape, out, err) < 0)
		return -1;
	out->network.helper = 0; /* it leaves with the last shell, not with this one */
	return 0;
}

static int join_sandbox(const struct buffer *shape, struct daemon_link *link, struct instance *out,
                        struct error *err)
{
	AUTO_MESSAGE struct message answer = { 0 };

	if (daemon_send(link, HERE_JOIN, shape->data, shape->size, err) < 0 ||
	    daemon_receive(link, &answer, err) < 0)
		return -1;
	return adopt_instance(&answer, out, err);
}

int project_monitor_enter(const struct settings *settings, const struct project *project,
                          const struct plan *plan, const struct buffer *shape,
                          struct daemon_link *link, struct instance *out, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *argv[] = { spawn_sibling(&arena, HERE_PROGRAM), "monitor", NULL };
	uint64_t deadline_us = clock_now_us() + PATIENCE_US;

	/* The last monitor may still be settling, or `tuckbox changes` may have the lock. */
	do {
		err->errnum = 0;
		if (daemon_reach(&project->monitor, (struct spawn){ .argv = argv }, link, err) ==
		    0) {
			if (link->started)
				return open_sandbox(settings, plan, shape, link, out, err);
			if (join_sandbox(shape, link, out, err) == 0) {
				out->ports.host_network = plan->spec.host_network;
				return instance_start_network(settings, plan, out, err);
			}
		}
		daemon_disconnect(link);
		if (err->kind != ERROR_BUSY && err->errnum != EPIPE && err->errnum != ECONNRESET)
			return -1;
		poll(NULL, 0, 1);
	} while (clock_now_us() < deadline_us);
	return -1;
}

static void answer_join(struct clients *clients, struct client *client, const struct buffer *shape,
                        const struct instance *instance)
{
	struct error err;

	if (!buffer_equals(&client->request.body, shape)) {
		error_set(&err, ERROR_REFUSED,
		          "`tuckbox here` is running in this project with other options, or with "
		          "--learn, and its shells share one sandbox; give the same network, "
		          "profile, "
		          "binds and limits, or end it first");
	} else if (send_instance(client->fd, HERE_JOINED, shape, instance, &err) == 0) {
		client->request.type = HERE_JOINED;
		return;
	}
	channel_send_error(client->fd, &err);
	close(clients_remove(clients, client));
}

/* Returns when no shell is left, or the sandbox has gone. */
static void serve(struct clients *clients, const struct buffer *shape,
                  const struct instance *instance)
{
	struct pollfd sandbox = { .fd = instance->sandbox.channel, .events = POLLIN };

	clients_add(clients, DAEMON_CALLER_FD);
	while (clients->count && !sandbox.revents) {
		clients_wait(clients, &sandbox, 1, UINT64_MAX);
		for (struct client *client; (client = clients_find(clients, HERE_JOIN));)
			answer_join(clients, client, shape, instance);
	}
}

static int settle(const struct project *project, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct changes changes;

	return project_check_unmounted(project, err) < 0
	               ? -1
	               : changes_settle(&arena, project, &changes, err);
}

static int keep_sandbox(const struct project *project, int *listen_fd, struct error *err)
{
	struct clients clients = { .listen_fd = *listen_fd, .max_count = MAX_SHELLS };
	AUTO_MESSAGE struct message kept = { 0 };
	struct instance instance = INSTANCE_NONE;

	if (project_gain_access(err) < 0 || settle(project, err) < 0 ||
	    project_mark_start(project, err) < 0 || changes_note_indexes(project, err) < 0 ||
	    channel_send(DAEMON_CALLER_FD, HERE_READY, NULL, 0, err) < 0 ||
	    channel_expect(DAEMON_CALLER_FD, HERE_KEEP, 1, &kept, err) < 0 ||
	    adopt_instance(&kept, &instance, err) < 0)
		return -1;
	serve(&clients, &kept.body, &instance);
	close_slot(listen_fd);
	instance_destroy(&instance, true);
	/* If this fails, the next command meets the same failure and reports it. */
	settle(project, err);
	return 0;
}

int project_monitor_run(void)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct settings settings;
	struct project project;
	struct error err;
	int listen_fd;

	signal(SIGPIPE, SIG_IGN);
	if (settings_load(&arena, &settings, &err) < 0 ||
	    project_find(&arena, &settings, &project, &err) < 0 ||
	    (listen_fd = daemon_begin(&project.monitor, &err)) < 0) {
		channel_send_error(DAEMON_CALLER_FD, &err);
		return 0;
	}
	if (keep_sandbox(&project, &listen_fd, &err) < 0)
		channel_send_error(DAEMON_CALLER_FD, &err);
	daemon_remove(&project.monitor, DAEMON_LOCK_FD);
	return 0;
}
