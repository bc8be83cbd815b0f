/* queue_test.c - the server's queue hands out cores, and lends those that are idle. */
#include "http/queue.h"

#include "base/clock.h"
#include "unit.h"

struct waiter {
	struct queue *queue;
	struct ticket ticket;
	pthread_t thread;
};

static void *enter(void *context)
{
	struct waiter *waiter = context;

	queue_enter(waiter->queue, &waiter->ticket, &(struct error){ 0 });
	return NULL;
}

static uint64_t count_waiting(struct queue *queue)
{
	uint64_t running, waiting;

	queue_measure(queue, &running, &waiting);
	return waiting;
}

/* A queue with one core, which `first` has and `second` waits for. */
static void contend(struct queue *queue, struct ticket *first, struct waiter *second)
{
	queue_start(queue, 8, 8, 0);
	queue->cores = 1;
	assert_int_equal(queue_enter(queue, first, &(struct error){ 0 }), 0);
	*second = (struct waiter){ queue, .ticket = { "t", .caller_fd = -1, .core = CORE_SHARED } };
	assert_int_equal(pthread_create(&second->thread, NULL, enter, second), 0);
	queue_await_contention(queue);
}

static void an_idle_core_is_lent(void **state)
{
	static struct queue queue;
	struct ticket first = { "t", .caller_fd = -1, .core = CORE_SHARED };
	struct waiter second;

	(void)state;
	contend(&queue, &first, &second);
	queue_report_idle(&queue, 0);
	assert_int_equal(count_waiting(&queue), 1);
	queue_report_idle(&queue, 1);
	assert_int_equal(count_waiting(&queue), 0);
	pthread_join(second.thread, NULL);

	assert_false(first.was_crowded);
	queue_report_idle(&queue, 0);
	assert_true(first.was_crowded && second.ticket.was_crowded);
}

static void an_owned_core_is_not(void **state)
{
	static struct queue queue;
	struct ticket first = { "t", .caller_fd = -1, .core = CORE_OWN };
	struct ticket late = { "t", .caller_fd = -1, .core = CORE_SHARED,
		               .deadline_us = clock_now_us() };
	struct waiter second;
	struct error err;

	(void)state;
	contend(&queue, &first, &second);
	queue_report_idle(&queue, 1);
	assert_int_equal(queue_enter(&queue, &late, &err), -1);
	assert_int_equal(err.kind, ERROR_BUSY);
	assert_int_equal(count_waiting(&queue), 1);
	queue_leave(&queue, &first);
	pthread_join(second.thread, NULL);
	assert_int_equal(second.ticket.state, TICKET_RUNNING);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_idle_core_is_lent),
		cmocka_unit_test(an_owned_core_is_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
