/* interrupted.c - counts the calls that go wrong under a stream of signals without SA_RESTART.
 *
 *     interrupted timer         the signals come from a timer
 *     interrupted child [UID]   they come from a child, after a change to that id
 *     interrupted ignored       a child's exit, which has no handler, comes during epoll_wait */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <unistd.h>

enum { SIGNALS = 500, PERIOD_US = 500 };

static volatile sig_atomic_t signals;

static void count(int signal)
{
	signals++;
}

static int wait_through_exit(void)
{
	if (fork() == 0)
		_exit(usleep(50000));
	printf("%d wrong\n", epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, 300) < 0);
	return 0;
}

int main(int argc, char **argv)
{
	const uid_t uid = argc > 2 ? (uid_t)strtoul(argv[2], NULL, 10) : getuid();
	const pid_t self = getpid();
	struct sysinfo sizes;
	int wrong = 0;

	if (argc < 2 || setuid(uid) < 0)
		return 2;
	if (strcmp(argv[1], "ignored") == 0)
		return wait_through_exit();
	close(creat("/tmp/file", 0600));
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = count }, NULL);
	if (strcmp(argv[1], "timer") == 0) {
		setitimer(ITIMER_REAL, &(struct itimerval){ { 0, PERIOD_US }, { 0, PERIOD_US } },
		          NULL);
	} else if (fork() == 0) {
		while (kill(self, SIGALRM) == 0)
			usleep(PERIOD_US);
		return 0;
	}
	while (signals < SIGNALS) {
		int fd = memfd_create("", 0);
		wrong += (fd < 0) + (getuid() != uid) + (geteuid() != uid) + (sysinfo(&sizes) < 0);
		wrong += rename("/tmp/file", "/tmp/file") < 0;
		close(fd);
	}
	printf("%d wrong\n", wrong);
	return 0;
}
