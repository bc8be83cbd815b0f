/* connections_test.c - the deadlines of connections, with their clocks set back. */
#include <poll.h>
#include <sys/socket.h>

#include "http/connections.h"
#include "unit.h"

/* Whether a connection that has been in `phase` for that long is ended. */
static bool is_ended(enum phase phase, int64_t seconds, uint64_t held_bytes)
{
	struct connections all = { PTHREAD_MUTEX_INITIALIZER, .max_count = 4,
		                   .max_body_bytes = 100 << 20 };
	int ends[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	AUTO_CLOSE int near = ends[0], far = ends[1];
	struct connection *connection = connections_add(&all, near);
	connections_enter(&all, connection, phase);
	connections_hold_body(&all, connection, held_bytes);
	connection->since_us -= (uint64_t)seconds * 1000000;
	connections_sweep(&all);
	connections_remove(&all, connection);
	assert_int_equal(all.count + all.body_bytes, 0);
	return poll(&(struct pollfd){ far, POLLIN, 0 }, 1, 0) == 1;
}

static void each_phase_has_its_deadline(void **state)
{
	assert_false(is_ended(PHASE_NEW, 5, 0));
	assert_true(is_ended(PHASE_NEW, 16, 0));
	assert_false(is_ended(PHASE_IDLE, 60, 0));
	assert_true(is_ended(PHASE_IDLE, 76, 0));
	assert_true(is_ended(PHASE_READING, 16, 100));
	assert_true(is_ended(PHASE_WRITING, 31, 100));
	assert_false(is_ended(PHASE_WORKING, 10000, 0));
}

static void a_large_body_earns_time_until_memory_is_short(void **state)
{
	assert_false(is_ended(PHASE_READING, 60, 10 << 20));
	assert_true(is_ended(PHASE_READING, 200, 10 << 20));
	assert_true(is_ended(PHASE_READING, 60, 60 << 20));
}

static void small_bodies_always_fit(void **state)
{
	struct connections all = { PTHREAD_MUTEX_INITIALIZER, .max_count = 4,
		                   .max_body_bytes = 1 << 20 };
	struct connection *first = connections_add(&all, -1), *second = connections_add(&all, -1);

	assert_true(connections_hold_body(&all, first, 1 << 20));
	assert_true(connections_hold_body(&all, second, 1000));
	assert_false(connections_hold_body(&all, second, 100000));
	connections_remove(&all, first);
	assert_true(connections_hold_body(&all, second, 100000));
	connections_remove(&all, second);
}

struct removal {
	struct connections *all;
	struct connection *connection;
};

static void *remove_when_ended(void *context)
{
	const struct removal *removal = context;

	while (connections_count(removal->all) == 3)
		usleep(1000);
	connections_remove(removal->all, removal->connection);
	return NULL;
}

static void a_reply_takes_the_room_of_one_that_is_not_read(void **state)
{
	struct connections all = { PTHREAD_MUTEX_INITIALIZER, .max_count = 4,
		                   .max_reply_bytes = 100 << 20 };
	struct connection *reading = connections_add(&all, -1),
			  *stalled = connections_add(&all, -1);
	struct connection *next = connections_add(&all, -1);
	pthread_t thread;

	connections_hold_reply(&all, reading, 40 << 20);
	connections_hold_reply(&all, stalled, 40 << 20);
	reading->reply_since_us -= 10000000;
	reading->sent_bytes = 30 << 20;
	stalled->reply_since_us -= 5000000;
	assert_int_equal(pthread_create(&thread, NULL, remove_when_ended,
	                                &(struct removal){ &all, stalled }),
	                 0);
	connections_hold_reply(&all, next, 40 << 20);
	pthread_join(thread, NULL);
	assert_int_not_equal(reading->phase, PHASE_ENDED);
	connections_remove(&all, reading);
	connections_hold_reply(&all, next, 0);
	connections_hold_reply(&all, next, 200 << 20); /* alone, any size fits */
	connections_remove(&all, next);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_phase_has_its_deadline),
		cmocka_unit_test(a_large_body_earns_time_until_memory_is_short),
		cmocka_unit_test(small_bodies_always_fit),
		cmocka_unit_test(a_reply_takes_the_room_of_one_that_is_not_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
