/* batch.c - the threads that run the cases of a batch, and putting their outcomes in order. */
#include "engine/batch.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "engine/batch_program.h"
#include "settings/cores.h"

/* Outcomes wait for those of earlier cases. No case starts while they hold more than this. */
enum { MAX_WAITING_BYTES = 64 << 20 };

struct case_run {
	const struct workers *workers;
	struct batch_outcome outcome;
	int status;
	struct error err;
};

struct workers {
	const struct batch *batch;
	const struct batch_program *program;
	int finished_fd; /* an eventfd: a case has finished */
	int stop_fd;     /* an eventfd: no outcome is wanted any more */
	pthread_t threads[BATCH_MAX_JOBS];
	size_t thread_count;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	size_t next, end;           /* the cases that are still to start */
	struct case_run **finished; /* by index */
	size_t waiting_bytes;
};

static size_t size_of(const struct case_run *run)
{
	return sizeof(*run) + run->outcome.output[0].size + run->outcome.output[1].size;
}

static void free_case_run(struct case_run *run)
{
	if (!run)
		return;
	buffer_free(&run->outcome.output[0]);
	buffer_free(&run->outcome.output[1]);
	free(run);
}

static int do_step(const struct batch *batch, const struct batch_step *step, struct error *err)
{
	return batch->admit ? batch->admit(batch->context, step, err)
	                    : step->work(step->context, err);
}

static int run_case(void *context, struct error *err)
{
	struct case_run *run = context;
	const struct workers *workers = run->workers;

	return batch_program_run(workers->program, &workers->batch->cases.items[run->outcome.index],
	                         workers->stop_fd, &run->outcome, err);
}

/* NULL if none is left. */
static struct case_run *take_case(struct workers *workers)
{
	struct case_run *run = NULL;

	pthread_mutex_lock(&workers->lock);
	while (workers->next < workers->end && workers->waiting_bytes > MAX_WAITING_BYTES)
		pthread_cond_wait(&workers->changed, &workers->lock);
	if (workers->next < workers->end) {
		run = calloc(1, sizeof(*run));
		if (!run)
			abort();
		run->workers = workers;
		run->outcome.index = workers->next++;
	}
	pthread_mutex_unlock(&workers->lock);
	return run;
}

static bool is_last(const struct batch *batch, const struct case_run *run)
{
	return run->status < 0 || (batch->fail_fast && !run->outcome.passed);
}

static void *work(void *context)
{
	struct workers *workers = context;

	for (struct case_run *run; (run = take_case(workers));) {
		const struct batch_step step = { run_case, run, false, workers->stop_fd, POLLIN };

		run->status = do_step(workers->batch, &step, &run->err);
		pthread_mutex_lock(&workers->lock);
		if (is_last(workers->batch, run))
			workers->end = 0;
		workers->waiting_bytes += size_of(run);
		workers->finished[run->outcome.index] = run;
		pthread_mutex_unlock(&workers->lock);
		eventfd_write(workers->finished_fd, 1);
	}
	return NULL;
}

static struct case_run *take_finished(struct workers *workers, size_t index)
{
	pthread_mutex_lock(&workers->lock);
	struct case_run *run = workers->finished[index];
	if (run) {
		workers->finished[index] = NULL;
		workers->waiting_bytes -= size_of(run);
		pthread_cond_broadcast(&workers->changed);
	}
	pthread_mutex_unlock(&workers->lock);
	return run;
}

/* NULL if the batch is cancelled first. */
static struct case_run *await_case(struct workers *workers, size_t index)
{
	const struct streams *streams = &workers->batch->run->streams;
	struct pollfd awaited[] = { { workers->finished_fd, POLLIN, 0 },
		                    { streams->cancel_fd, streams->cancel_events, 0 } };
	struct case_run *run;

	while (!(run = take_finished(workers, index))) {
		TEMP_FAILURE_RETRY(poll(awaited, ARRAY_SIZE(awaited), -1));
		if (awaited[1].revents)
			return NULL;
		eventfd_read(workers->finished_fd, &(eventfd_t){ 0 });
	}
	return run;
}

static int report_cases(struct workers *workers, struct error *err)
{
	const struct batch *batch = workers->batch;
	bool all_passed = true, ended = false;

	for (size_t i = 0; i < batch->cases.count && !ended; i++) {
		struct case_run *run = await_case(workers, i);
		if (!run)
			return error_set(err, ERROR_BUSY, "the batch was cancelled");
		*err = run->err;
		int status = run->status < 0 ? error_wrap(err, "case %zu", i)
		                             : batch->report(batch->context, &run->outcome, err);
		all_passed &= run->outcome.passed;
		ended = is_last(batch, run);
		free_case_run(run);
		if (status < 0)
			return -1;
	}
	return all_passed;
}

static int start_workers(struct workers *workers, struct error *err)
{
	const struct batch *batch = workers->batch;
	uint64_t jobs = batch->jobs ?: cores_available(&batch->run->settings->pool);

	if (workers->finished_fd < 0 || workers->stop_fd < 0)
		return error_errno(err, "create an eventfd");
	jobs = MIN(MIN(jobs, BATCH_MAX_JOBS), batch->cases.count);
	for (; workers->thread_count < jobs; workers->thread_count++) {
		errno = pthread_create(&workers->threads[workers->thread_count], NULL, work,
		                       workers);
		if (errno)
			return error_errno(err, "start a thread");
	}
	return 0;
}

static void stop_workers(struct workers *workers)
{
	pthread_mutex_lock(&workers->lock);
	workers->end = 0;
	pthread_cond_broadcast(&workers->changed);
	pthread_mutex_unlock(&workers->lock);
	eventfd_write(workers->stop_fd, 1);
	for (size_t i = 0; i < workers->thread_count; i++)
		pthread_join(workers->threads[i], NULL);
	for (size_t i = 0; i < workers->next; i++)
		free_case_run(workers->finished[i]);
	close_slot(&workers->finished_fd);
	close_slot(&workers->stop_fd);
}

static int open_program(void *program, struct error *err)
{
	return batch_program_open(program, err);
}

int batch_run(const struct batch *batch, struct error *err)
{
	const struct streams *streams = &batch->run->streams;
	AUTO_BATCH_PROGRAM struct batch_program program = { .run = batch->run,
		                                            .case_count = batch->cases.count,
		                                            .compilation = COMPILATION_NONE };
	const struct batch_step first = { open_program, &program, true, streams->cancel_fd,
		                          streams->cancel_events };

	/* Success would tell a grader whose cases went missing that the program is right. */
	if (batch->cases.count == 0)
		return error_set(err, ERROR_INVALID, "there are no cases; give at least one");
	if (do_step(batch, &first, err) < 0)
		return -1;

	AUTO_ARENA struct arena arena = { 0 };
	struct workers workers = {
		.batch = batch,
		.program = &program,
		.finished_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.stop_fd = eventfd(0, EFD_CLOEXEC),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.end = batch->cases.count,
		.finished = arena_alloc(&arena, batch->cases.count * sizeof(struct case_run *)),
	};
	int status = start_workers(&workers, err) < 0 ? -1 : report_cases(&workers, err);

	stop_workers(&workers);
	return status;
}
