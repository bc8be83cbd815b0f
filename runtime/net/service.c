/* service.c - serving a socket with a thread for each connection or datagram. */
#include "net/service.h"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/socket.h>

enum { STACK_BYTES = 512 << 10, RETRY_MS = 50 };

struct service {
	int fd;
	bool stream;
	sem_t free_slots;
	service_handler *handler;
	void *context;
};

struct job {
	struct service *service;
	struct client client;
};

static int start_thread(void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	errno = pthread_create(&thread, &attributes, run, argument);
	int result = errno ? -1 : 0;
	pthread_attr_destroy(&attributes);
	return result;
}

static void finish_job(struct service *service, struct job *job)
{
	if (job && job->client.stream)
		close_slot(&job->client.fd);
	free(job);
	sem_post(&service->free_slots);
}

static void *run_job(void *argument)
{
	struct job *job = argument;

	job->service->handler(job->service->context, &job->client);
	finish_job(job->service, job);
	return NULL;
}

static int receive(struct service *service, struct job *job)
{
	struct client *client = &job->client;
	socklen_t length = sizeof(client->sender);

	job->service = service;
	client->stream = service->stream;
	client->fd = service->stream ? accept4(service->fd, NULL, NULL, SOCK_CLOEXEC) : service->fd;
	if (service->stream)
		return client->fd;

	ssize_t got = recvfrom(client->fd, client->data, sizeof(client->data), 0,
	                       (struct sockaddr *)&client->sender, &length);
	client->size = (size_t)got;
	return got < 0 ? -1 : 0;
}

static void *dispatch(void *argument)
{
	struct service *service = argument;

	while (TEMP_FAILURE_RETRY(sem_wait(&service->free_slots)) == 0) {
		struct job *job = calloc(1, sizeof(*job));
		if (job && receive(service, job) >= 0 && start_thread(run_job, job) == 0)
			continue;
		/* Out of descriptors, threads or memory, which other jobs will give back. */
		finish_job(service, job);
		poll(NULL, 0, RETRY_MS);
	}
	return NULL;
}

int service_start(int fd, unsigned max_clients, service_handler *handler, void *context,
                  struct error *err)
{
	struct service *service = malloc(sizeof(*service));
	socklen_t length = sizeof(int);
	int type;

	if (service && getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &length) == 0) {
		*service = (struct service){ .fd = fd,
			                     .stream = type == SOCK_STREAM,
			                     .handler = handler,
			                     .context = context };
		sem_init(&service->free_slots, 0, max_clients);
		if (start_thread(dispatch, service) == 0)
			return 0;
	}
	error_errno(err, "start a network service");
	free(service);
	return -1;
}

void service_set_timeout(int fd, int seconds)
{
	const struct timeval timeout = { .tv_sec = seconds };

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
}
