/* queue.c - who may run now. */
#include "http/queue.h"

#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "base/clock.h"

enum { MINUTE_US = 60000000 };

/* Kept while it has a ticket, or has used some of its rate. */
struct tenant {
	LIST_ENTRY(tenant) link;
	uint64_t running, waiting;
	uint64_t refilled_at_us; /* token bucket: when it will be full, at most a minute from now */
	char name[];
};

void queue_start(struct queue *queue, uint64_t max_running, uint64_t max_waiting,
                 uint64_t runs_per_minute)
{
	*queue = (struct queue){ .lock = PTHREAD_MUTEX_INITIALIZER,
		                 .contended = PTHREAD_COND_INITIALIZER,
		                 .max_running = max_running,
		                 .max_waiting = max_waiting,
		                 .runs_per_minute = runs_per_minute };
	TAILQ_INIT(&queue->runners);
	TAILQ_INIT(&queue->waiters);
}

static struct tenant *find_tenant(struct queue *queue, const char *name, uint64_t now_us)
{
	struct tenant *found = NULL;

	for (struct tenant *tenant = LIST_FIRST(&queue->tenants), *next; tenant; tenant = next) {
		next = LIST_NEXT(tenant, link);
		if (strcmp(tenant->name, name) == 0) {
			found = tenant;
		} else if (!tenant->running && !tenant->waiting &&
		           tenant->refilled_at_us <= now_us) {
			LIST_REMOVE(tenant, link);
			free(tenant);
		}
	}
	if (found)
		return found;
	found = calloc(1, sizeof(*found) + strlen(name) + 1);
	if (!found)
		abort();
	memcpy(found->name, name, strlen(name));
	LIST_INSERT_HEAD(&queue->tenants, found, link);
	return found;
}

static bool may_start(const struct queue *queue, const struct ticket *ticket)
{
	const struct ticket *runner;

	if (queue->running >= queue->max_running)
		return false;
	if (ticket->core && queue->on_cores >= queue->cores &&
	    (!queue->idle_cores || queue->core_owners))
		return false;
	TAILQ_FOREACH (runner, &queue->runners, link)
		if (ticket->session && runner->session &&
		    strcmp(ticket->session, runner->session) == 0)
			return false;
	return true;
}

static void start(struct queue *queue, struct ticket *ticket)
{
	TAILQ_INSERT_TAIL(&queue->runners, ticket, link);
	ticket->state = TICKET_RUNNING;
	ticket->tenant->running++;
	queue->running++;
	queue->on_cores += ticket->core != CORE_NONE;
	queue->core_owners += ticket->core == CORE_OWN;
	queue->idle_cores -= queue->idle_cores > 0;
}

static void stop_waiting(struct queue *queue, struct ticket *ticket)
{
	TAILQ_REMOVE(&queue->waiters, ticket, link);
	ticket->state = TICKET_DISPLACED;
	ticket->tenant->waiting--;
	queue->waiting--;
	queue->core_waiters -= ticket->core != CORE_NONE;
	queue->core_owners -= ticket->core == CORE_OWN;
	eventfd_write(ticket->wake_fd, 1);
}

static bool start_next(struct queue *queue)
{
	struct ticket *ticket, *best = NULL;

	TAILQ_FOREACH (ticket, &queue->waiters, link)
		if ((!best || ticket->tenant->running < best->tenant->running) &&
		    may_start(queue, ticket))
			best = ticket;
	if (best) {
		stop_waiting(queue, best);
		start(queue, best);
	}
	return best;
}

/* The tenant that fills the queue loses its newest ticket to one that has fewer there. */
static bool displace_waiter(struct queue *queue, const struct tenant *tenant)
{
	struct ticket *ticket, *victim = NULL;

	TAILQ_FOREACH (ticket, &queue->waiters, link)
		if (!ticket->follows &&
		    (!victim || ticket->tenant->waiting >= victim->tenant->waiting))
			victim = ticket;
	if (!victim || victim->tenant->waiting <= tenant->waiting + 1)
		return false;
	stop_waiting(queue, victim);
	return true;
}

static int refuse_as_full(const struct queue *queue, struct error *err)
{
	return error_set(err, ERROR_BUSY,
	                 "the queue is full, at [serve] max_queue = %" PRIu64
	                 "; nothing was run, so try again",
	                 queue->max_waiting);
}

static int take_place(struct queue *queue, struct ticket *ticket, struct error *err)
{
	if (may_start(queue, ticket)) {
		start(queue, ticket);
		return 0;
	}
	if (!ticket->follows && queue->waiting >= queue->max_waiting &&
	    !displace_waiter(queue, ticket->tenant))
		return refuse_as_full(queue, err);
	ticket->wake_fd = eventfd(0, EFD_CLOEXEC);
	if (ticket->wake_fd < 0)
		return error_errno(err, "join the queue");
	if (ticket->is_repeat)
		TAILQ_INSERT_HEAD(&queue->waiters, ticket, link);
	else
		TAILQ_INSERT_TAIL(&queue->waiters, ticket, link);
	ticket->state = TICKET_WAITING;
	ticket->tenant->waiting++;
	queue->waiting++;
	queue->core_waiters += ticket->core != CORE_NONE;
	queue->core_owners += ticket->core == CORE_OWN;
	return 0;
}

static int join(struct queue *queue, struct ticket *ticket, struct error *err)
{
	uint64_t now_us = clock_now_us();
	struct tenant *tenant = ticket->tenant = find_tenant(queue, ticket->tenant_name, now_us);
	uint64_t refilled_at_us = MAX(tenant->refilled_at_us, now_us) +
	                          (queue->runs_per_minute ? MINUTE_US / queue->runs_per_minute : 0);

	if (!ticket->follows && refilled_at_us > now_us + MINUTE_US) {
		ticket->retry_after_s =
			(unsigned)((refilled_at_us - now_us - MINUTE_US) / 1000000) + 1;
		return error_set(err, ERROR_BUSY,
		                 "the tenant %s is over its rate limit, [serve] runs_per_minute = "
		                 "%" PRIu64 "; try again in %u s",
		                 tenant->name, queue->runs_per_minute, ticket->retry_after_s);
	}
	if (take_place(queue, ticket, err) < 0)
		return -1;
	tenant->refilled_at_us = refilled_at_us;
	return 0;
}

static int await_place(struct queue *queue, struct ticket *ticket, struct error *err)
{
	struct pollfd awaited[] = { { ticket->wake_fd, POLLIN, 0 },
		                    { ticket->caller_fd, POLLRDHUP | ticket->caller_events, 0 } };

	TEMP_FAILURE_RETRY(poll(awaited, ARRAY_SIZE(awaited),
	                        clock_ms_until(ticket->deadline_us ?: UINT64_MAX)));
	pthread_mutex_lock(&queue->lock);
	if (ticket->state == TICKET_WAITING)
		stop_waiting(queue, ticket);
	pthread_mutex_unlock(&queue->lock);
	close_slot(&ticket->wake_fd);

	if (ticket->state == TICKET_RUNNING)
		return 0;
	if (awaited[1].revents)
		return error_set(err, ERROR_BUSY, "the caller hung up while it was in the queue");
	if (!awaited[0].revents)
		return error_set(err, ERROR_BUSY, "no core was free in time, so try again");
	return refuse_as_full(queue, err);
}

static bool is_contended(const struct queue *queue)
{
	return queue->core_waiters || (queue->on_cores && queue->running > queue->cores);
}

int queue_enter(struct queue *queue, struct ticket *ticket, struct error *err)
{
	ticket->wake_fd = -1;
	ticket->retry_after_s = 1;
	pthread_mutex_lock(&queue->lock);
	int status = join(queue, ticket, err);
	if (is_contended(queue))
		pthread_cond_signal(&queue->contended);
	pthread_mutex_unlock(&queue->lock);
	return status < 0 || ticket->wake_fd < 0 ? status : await_place(queue, ticket, err);
}

void queue_leave(struct queue *queue, struct ticket *ticket)
{
	pthread_mutex_lock(&queue->lock);
	TAILQ_REMOVE(&queue->runners, ticket, link);
	ticket->tenant->running--;
	queue->running--;
	queue->on_cores -= ticket->core != CORE_NONE;
	queue->core_owners -= ticket->core == CORE_OWN;
	while (queue->running < queue->max_running && start_next(queue))
		continue;
	pthread_mutex_unlock(&queue->lock);
}

void queue_await_contention(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	while (!is_contended(queue))
		pthread_cond_wait(&queue->contended, &queue->lock);
	pthread_mutex_unlock(&queue->lock);
}

void queue_report_idle(struct queue *queue, uint64_t idle_cores)
{
	struct ticket *runner;

	pthread_mutex_lock(&queue->lock);
	TAILQ_FOREACH (runner, &queue->runners, link)
		runner->was_crowded |= !idle_cores && queue->running > queue->cores;
	queue->idle_cores = idle_cores;
	while (queue->idle_cores && start_next(queue))
		continue;
	queue->idle_cores = 0;
	pthread_mutex_unlock(&queue->lock);
}

void queue_measure(struct queue *queue, uint64_t *running, uint64_t *waiting)
{
	pthread_mutex_lock(&queue->lock);
	*running = queue->running;
	*waiting = queue->waiting;
	pthread_mutex_unlock(&queue->lock);
}
