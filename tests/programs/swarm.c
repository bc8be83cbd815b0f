/* swarm.c - takes a bounded number of processes or files, or a bounded amount of CPU time.
 *
 * usage: swarm WAY COUNT */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long clock_ms(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Prints how many it got, and what stopped it. */
static void count_up(long most, int (*make)(long number))
{
	long made = 0;

	for (errno = 0; made < most && make(made) == 0;)
		made++;
	printf("%ld %s\n", made, made < most ? strerrorname_np(errno) : "ok");
}

static int make_process(long number)
{
	pid_t pid = fork();

	if (pid == 0)
		_exit((int)sleep(60));
	return pid < 0;
}

static void *rest(void *nothing)
{
	sleep(60);
	return nothing;
}

static int make_thread(long number)
{
	pthread_t thread;

	return errno = pthread_create(&thread, NULL, rest, NULL);
}

static int make_file(long number)
{
	char name[24];

	snprintf(name, sizeof(name), "%ld", number);
	return mknod(name, S_IFREG | 0600, 0);
}

static void processes(long count)
{
	count_up(count, make_process);
}

static void threads(long count)
{
	count_up(count, make_thread);
}

static void files(long count)
{
	count_up(count, make_file);
}

static int make_instance(long number)
{
	return inotify_init() < 0;
}

static void instances(long count)
{
	count_up(count, make_instance);
}

static int make_watch(long number)
{
	static int fd;
	char name[24];

	fd = fd ?: inotify_init();
	snprintf(name, sizeof(name), "%ld", number);
	return make_file(number) < 0 || inotify_add_watch(fd, name, IN_MODIFY) < 0;
}

static void watches(long count)
{
	count_up(count, make_watch);
}

static void spin(long ms)
{
	while (clock_ms(CLOCK_PROCESS_CPUTIME_ID) < ms)
		for (volatile int i = 0; i < 10000; i++)
			;
}

/* Prints an empty line and waits for stdin to end. Then spins, and prints from when to when. */
static void cued(long ms)
{
	puts("");
	fflush(stdout);
	while (getchar() != EOF)
		;
	long began = clock_ms(CLOCK_MONOTONIC);
	spin(clock_ms(CLOCK_PROCESS_CPUTIME_ID) + ms);
	printf("%ld %ld\n", began, clock_ms(CLOCK_MONOTONIC));
}

/* One child after another, each for a tenth of a second. */
static void relay(long ms)
{
	for (; ms > 0; ms -= 100) {
		if (fork() == 0) {
			spin(100);
			_exit(0);
		}
		wait(NULL);
	}
}

/* The kernel then adds a child's time to nobody's. */
static void forgetful(long ms)
{
	signal(SIGCHLD, SIG_IGN);
	relay(ms);
}

/* Children of 4 ms, which the kernel reaps with no sign of that in the parent's signal masks. */
static void fleeting(long ms)
{
	sigaction(SIGCHLD, &(struct sigaction){ .sa_flags = SA_NOCLDWAIT }, NULL);
	for (; ms > 0; ms -= 4) {
		if (fork() == 0) {
			spin(4);
			raise(SIGKILL);
		}
		wait(NULL);
	}
}

/* Timers undo every SIGSTOP. Each is set anew, since a stop discards one that has fired. */
static void restless(long ms)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT };
	timer_t soon, later;

	timer_create(CLOCK_MONOTONIC, &event, &soon);
	timer_create(CLOCK_MONOTONIC, &event, &later);
	for (long done = 0; done < ms; done++) {
		timer_settime(soon, 0, &(struct itimerspec){ .it_value.tv_nsec = 3000000 }, NULL);
		timer_settime(later, 0, &(struct itimerspec){ .it_value.tv_nsec = 500000000 },
		              NULL);
		spin(done);
	}
}

/* Takes a new pid again and again, in the background, for `ms` of wall time. */
static void hop(long ms)
{
	for (long end = clock_ms(CLOCK_MONOTONIC) + ms; clock_ms(CLOCK_MONOTONIC) < end;)
		if (fork() > 0)
			_exit(0);
	puts("outlived");
}

/* Sends stdin a hundred times, and nobody receives it. */
static int make_message(long number)
{
	static int ends[2];
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(100 * sizeof(int))];
	} rights = { .header = { CMSG_LEN(100 * sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };

	if (number == 0 && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends) < 0)
		return -1;
	memset(CMSG_DATA(&rights.header), 0, 100 * sizeof(int));
	return sendmsg(ends[0],
	               &(struct msghdr){ .msg_control = &rights, .msg_controllen = sizeof(rights) },
	               0) < 0;
}

/* Keeps hundreds of descriptors in flight for a minute. */
static void flight(long count)
{
	count_up(count, make_message);
	fflush(stdout);
	sleep(60);
}

/* Opens empty pipes, and prints how many are still of full size once the last has been made small.
 */
static void idle_pipes(long count)
{
	static int ends[4096][2];
	long made = 0, large = 0;

	while (made < count && made < 4096 && pipe(ends[made]) == 0)
		made++;
	for (int i = 0; i < 3000 && fcntl(ends[made - 1][0], F_GETPIPE_SZ) >= 65536; i++)
		usleep(10000);
	while (made--)
		large += fcntl(ends[made][0], F_GETPIPE_SZ) >= 65536;
	printf("%ld\n", large);
}

static const struct {
	const char *name;
	void (*take)(long count);
} ways[] = {
	{ "processes", processes },   { "threads", threads },
	{ "files", files },           { "spin", spin },
	{ "relay", relay },           { "forgetful", forgetful },
	{ "restless", restless },     { "hop", hop },
	{ "flight", flight },         { "instances", instances },
	{ "watches", watches },       { "fleeting", fleeting },
	{ "idle-pipes", idle_pipes }, { "cued", cued },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 3 && i < sizeof(ways) / sizeof(ways[0]); i++)
		if (strcmp(argv[1], ways[i].name) == 0) {
			ways[i].take(strtol(argv[2], NULL, 10));
			return 0;
		}
	return 2;
}
