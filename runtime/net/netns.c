/* netns.c - acting in a sandbox's network namespace from outside it. */
#include "net/netns.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <sched.h>
#include <sys/socket.h>

#include "contract/net.h"

struct job {
	int namespace_fd;
	netns_task *task;
	void *context;
	struct error *err;
	int result;
};

static int cannot_enter(struct error *err)
{
	error_errno(err, "enter the sandbox's network");
	return error_remedy(err, "run `tuckbox doctor`");
}

int netns_join_owner(int owner_fd, struct error *err)
{
	/* EINVAL: this process is in that namespace already, as root's is. */
	return setns(owner_fd, CLONE_NEWUSER) < 0 && errno != EINVAL ? cannot_enter(err) : 0;
}

int netns_enter(int namespace_fd, struct error *err)
{
	return setns(namespace_fd, CLONE_NEWNET) < 0 ? cannot_enter(err) : 0;
}

static void *run_job(void *argument)
{
	struct job *job = argument;

	job->result = job->namespace_fd >= 0 && netns_enter(job->namespace_fd, job->err) < 0
	                      ? -1
	                      : job->task(job->context, job->err);
	return NULL;
}

int netns_run(int namespace_fd, netns_task *task, void *context, struct error *err)
{
	struct job job = { namespace_fd, task, context, err, -1 };
	pthread_t thread;

	errno = pthread_create(&thread, NULL, run_job, &job);
	if (errno)
		return error_errno(err, "start a thread");
	pthread_join(thread, NULL);
	return job.result;
}

int netns_listen(int type, uint16_t port, struct error *err)
{
	const struct sockaddr_in address = { .sin_family = AF_INET,
		                             .sin_port = htons(port),
		                             .sin_addr.s_addr = inet_addr(NET_SERVICE_ADDRESS) };
	AUTO_CLOSE int fd = socket(AF_INET, type | SOCK_CLOEXEC, 0);

	if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
	    (type == SOCK_STREAM && listen(fd, SOMAXCONN) < 0))
		return error_errno(err, "listen on port %u in the sandbox", port);
	return take_fd(&fd);
}
