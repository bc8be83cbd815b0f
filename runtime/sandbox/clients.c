/* clients.c - accepting a daemon's connections, and reading their requests. */
#include "sandbox/clients.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"

/* A client sends one request and then waits, so whatever follows it means that the client left. */
static void read_request(struct clients *clients, struct client *client)
{
	struct error ignored;

	if (client->request.type || channel_receive(client->fd, &client->request, &ignored) < 0)
		close(clients_remove(clients, client));
}

void clients_add(struct clients *clients, int fd)
{
	struct client **link = &clients->first;

	while (*link)
		link = &(*link)->next;
	if (!(*link = calloc(1, sizeof(**link))))
		abort();
	(*link)->fd = fd;
	clients->count++;
	if (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) > 0)
		read_request(clients, *link);
}

struct client *clients_find(const struct clients *clients, uint32_t type)
{
	for (struct client *client = clients->first; client; client = client->next)
		if (client->request.type && (!type || client->request.type == type))
			return client;
	return NULL;
}

int clients_remove(struct clients *clients, struct client *client)
{
	struct client **link = &clients->first;
	int fd = client->fd;

	while (*link != client)
		link = &(*link)->next;
	*link = client->next;
	clients->count--;
	message_free(&client->request);
	free(client);
	return fd;
}

static void accept_client(struct clients *clients)
{
	struct error err;
	int fd = channel_accept(clients->listen_fd, &err);

	if (fd >= 0)
		clients_add(clients, fd);
	else if (err.errnum == EMFILE || err.errnum == ENFILE)
		usleep(10000); /* the client stays queued, and would make the loop spin */
}

void clients_wait(struct clients *clients, struct pollfd *extras, size_t extra_count,
                  uint64_t until_us)
{
	AUTO_BUFFER struct buffer list = { 0 };
	const struct pollfd listener = { clients->listen_fd,
		                         clients->count < clients->max_count ? POLLIN : 0, 0 };

	buffer_add(&list, &listener, sizeof(listener));
	buffer_add(&list, extras, extra_count * sizeof(*extras));
	for (const struct client *client = clients->first; client; client = client->next)
		buffer_add(&list, &(struct pollfd){ client->fd, POLLIN, 0 }, sizeof(listener));

	struct pollfd *polls = (struct pollfd *)list.data, *slot = polls + 1 + extra_count;
	poll(polls, list.size / sizeof(*polls),
	     clock_ms_until(MIN(until_us, clock_now_us() + DAEMON_TICK_MS * UINT64_C(1000))));
	memcpy(extras, polls + 1, extra_count * sizeof(*extras));
	for (struct client *client = clients->first, *next; client; client = next) {
		next = client->next;
		if (slot++->revents)
			read_request(clients, client);
	}
	if (polls[0].revents)
		accept_client(clients);
}
