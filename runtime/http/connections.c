/* connections.c - the open connections and their deadlines. */
#include "http/connections.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"

#define SECONDS(count) ((uint64_t)(count)*1000000)

enum { MIN_BYTES_PER_SECOND = 64 << 10, SMALL_BYTES = 64 << 10 };

/* While another reply waits for memory, a reader must keep up this rate after its first second. */
enum { CONTENDED_BYTES_PER_SECOND = 1 << 20, RETRY_US = 20000 };

/* Each holds for the whole phase, so sending a byte now and then gains nothing. */
static const uint64_t timeout_us[] = {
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
	connections->body_bytes -= connection->body_bytes;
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

bool connections_hold_body(struct connections *connections, struct connection *connection,
                           uint64_t bytes)
{
	pthread_mutex_lock(&connections->lock);
	connections->body_bytes += bytes - connection->body_bytes;
	connection->body_bytes = bytes;
	bool fits = bytes <= SMALL_BYTES || connections->body_bytes <= connections->max_body_bytes;
	pthread_mutex_unlock(&connections->lock);
	return fits;
}

/* Returns whether `bytes` more fit now. If not, ends the reader that is furthest behind, unless
 * those already ended will free enough. A reply past the whole budget fits when it is alone. */
static bool make_room(struct connections *connections, uint64_t bytes)
{
	uint64_t held_bytes = 0, staying_bytes = 0, earliest_us = clock_now_us();
	struct connection *connection, *slowest = NULL;

	LIST_FOREACH (connection, &connections->all, link) {
		if (connection->reply_bytes <= SMALL_BYTES)
			continue;
		held_bytes += connection->reply_bytes;
		if (connection->phase == PHASE_ENDED)
			continue;
		staying_bytes += connection->reply_bytes;

		uint64_t due_us = connection->reply_since_us +
		                  SECONDS(1 + connection->sent_bytes / CONTENDED_BYTES_PER_SECOND);
		if (due_us < earliest_us) {
			earliest_us = due_us;
			slowest = connection;
		}
	}
	if (slowest && staying_bytes + bytes > connections->max_reply_bytes)
		end_connection(connections, slowest);
	return held_bytes == 0 || held_bytes + bytes <= connections->max_reply_bytes;
}

void connections_hold_reply(struct connections *connections, struct connection *connection,
                            uint64_t bytes)
{
	pthread_mutex_lock(&connections->lock);
	bytes += connection->body_bytes;
	while (bytes > SMALL_BYTES && connection->phase != PHASE_ENDED &&
	       !make_room(connections, bytes)) {
		pthread_mutex_unlock(&connections->lock);
		usleep(RETRY_US);
		pthread_mutex_lock(&connections->lock);
	}
	connections->body_bytes -= connection->body_bytes;
	connection->body_bytes = 0;
	connection->sent_bytes = 0;
	connection->reply_bytes = bytes;
	connection->reply_since_us = clock_now_us();
	pthread_mutex_unlock(&connections->lock);
}

void connections_release(struct connections *connections, struct connection *connection)
{
	pthread_mutex_lock(&connections->lock);
	connections->body_bytes -= connection->body_bytes;
	connection->body_bytes = connection->reply_bytes = 0;
	pthread_mutex_unlock(&connections->lock);
}

/* A large reply earns time. So does a large body, but not while others may be refused for the
 * memory that it holds. */
static bool is_late(const struct connections *connections, const struct connection *connection,
                    uint64_t now_us)
{
	bool crowded = connections->body_bytes > connections->max_body_bytes / 2;
	uint64_t bytes = connection->reply_bytes + (crowded ? 0 : connection->body_bytes);
	uint64_t earned_us = SECONDS(bytes / MIN_BYTES_PER_SECOND);

	return connection->phase < PHASE_WORKING &&
	       now_us > connection->since_us + timeout_us[connection->phase] + earned_us;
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
