/* connections.c - the open connections and their deadlines. */
#include "http/connections.h"

#include <stdlib.h>
#include <sys/socket.h>

#include "base/clock.h"

#define SECONDS(count) ((uint64_t)(count)*1000000)

enum { MIN_BYTES_PER_SECOND = 64 << 10, SMALL_BYTES = 64 << 10 };

/* Each holds for the whole phase, so sending a byte now and then gains nothing. */
static const uint64_t patience_us[] = {
	[PHASE_NEW] = SECONDS(15),
	[PHASE_IDLE] = SECONDS(75),
	[PHASE_READING] = SECONDS(15),
	[PHASE_WRITING] = SECONDS(30),
};

static void end_connection(struct connections *connections, struct connection *connection)
{
	if (connection->phase == PHASE_ENDED)
		return;
	shutdown(connection->fd, SHUT_RDWR);
	connection->phase = PHASE_ENDED;
	connections->count--;
}

/* A body or a reply that is moving at any ordinary speed is spared. */
static struct connection *find_slowest(struct connections *connections)
{
	uint64_t now_us = clock_now_us();
	struct connection *connection, *slowest = NULL;

	LIST_FOREACH (connection, &connections->all, link) {
		uint64_t grace_us = connection->phase <= PHASE_IDLE ? 0 : SECONDS(1);
		if (connection->phase >= PHASE_WORKING || now_us - connection->since_us < grace_us)
			continue;
		if (!slowest || connection->since_us < slowest->since_us)
			slowest = connection;
	}
	return slowest;
}

struct connection *connections_add(struct connections *connections, int fd)
{
	struct connection *connection = calloc(1, sizeof(*connection));

	if (!connection)
		abort();
	*connection = (struct connection){ .fd = fd, .since_us = clock_now_us() };
	pthread_mutex_lock(&connections->lock);
	if (connections->count >= connections->max_count) {
		struct connection *slowest = find_slowest(connections);
		if (slowest)
			end_connection(connections, slowest);
		connection->over_limit = connections->count >= connections->max_count;
	}
	LIST_INSERT_HEAD(&connections->all, connection, link);
	connections->count++;
	pthread_mutex_unlock(&connections->lock);
	return connection;
}

void connections_remove(struct connections *connections, struct connection *connection)
{
	pthread_mutex_lock(&connections->lock);
	connections->count -= connection->phase != PHASE_ENDED;
	connections->held_bytes -= connection->held_bytes;
	LIST_REMOVE(connection, link);
	pthread_mutex_unlock(&connections->lock);
	free(connection);
}

void connections_enter(struct connections *connections, struct connection *connection,
                       enum phase phase)
{
	pthread_mutex_lock(&connections->lock);
	if (connection->phase != PHASE_ENDED)
		connection->phase = phase;
	connection->since_us = clock_now_us();
	pthread_mutex_unlock(&connections->lock);
}

bool connections_hold(struct connections *connections, struct connection *connection,
                      uint64_t bytes)
{
	pthread_mutex_lock(&connections->lock);
	connections->held_bytes += bytes - connection->held_bytes;
	connection->held_bytes = bytes;
	bool fits = bytes <= SMALL_BYTES || connections->held_bytes <= connections->max_held_bytes;
	pthread_mutex_unlock(&connections->lock);
	return fits;
}

/* A large body earns time, but not while others may be refused for the memory that it holds. */
static bool is_late(const struct connections *connections, const struct connection *connection,
                    uint64_t now_us)
{
	bool crowded = connections->held_bytes > connections->max_held_bytes / 2;
	uint64_t earned_us = crowded ? 0 : SECONDS(connection->held_bytes / MIN_BYTES_PER_SECOND);

	return connection->phase < PHASE_WORKING &&
	       now_us > connection->since_us + patience_us[connection->phase] + earned_us;
}

uint64_t connections_sweep(struct connections *connections)
{
	uint64_t now_us = clock_now_us(), busy = 0;
	struct connection *connection;

	pthread_mutex_lock(&connections->lock);
	LIST_FOREACH (connection, &connections->all, link) {
		if (is_late(connections, connection, now_us))
			end_connection(connections, connection);
		busy += connection->phase > PHASE_IDLE && connection->phase < PHASE_ENDED;
	}
	pthread_mutex_unlock(&connections->lock);
	return busy;
}

void connections_end_all(struct connections *connections)
{
	struct connection *connection;

	pthread_mutex_lock(&connections->lock);
	LIST_FOREACH (connection, &connections->all, link)
		end_connection(connections, connection);
	pthread_mutex_unlock(&connections->lock);
}

uint64_t connections_count(struct connections *connections)
{
	pthread_mutex_lock(&connections->lock);
	uint64_t count = connections->count;
	pthread_mutex_unlock(&connections->lock);
	return count;
}
