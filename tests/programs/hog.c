/* hog.c - takes a bounded amount of memory in each of the ways that a limit must count.
 *
 * usage: hog WAY[+WAY...] MIB[+MIB...] [SECONDS]
 *
 * It prints "survived" once it has held it all for that long. */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)

static size_t bytes;
static unsigned hold_us;
static char block[1 << 16];

static void check(long result, const char *what)
{
	if (result >= 0)
		return;
	perror(what);
	exit(3);
}

static char *map(size_t size, int flags, int fd)
{
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);

	check(memory == MAP_FAILED ? -1 : 0, "mmap");
	return memory;
}

static char *touch(size_t size, int flags, int fd)
{
	char *memory = map(size, flags, fd);

	for (size_t at = 0; at < size; at += 4096)
		memory[at] = 1;
	return memory;
}

static void heap(void)
{
	touch(bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

/* One fault then brings a huge page, unless the host has turned those off. */
static void huge_heap(void)
{
	char *memory = map(bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1);

	madvise(memory, bytes, MADV_HUGEPAGE);
	memset(memory, 1, bytes);
}

static void in_children(int count, void (*work)(void))
{
	for (int i = 0; i < count; i++)
		if (fork() == 0) {
			work();
			usleep(hold_us);
			_exit(0);
		}
	while (wait(NULL) > 0)
		;
	hold_us = 0;
}

static void nothing(void)
{
}

static void split(void)
{
	bytes /= 4;
	in_children(4, heap);
}

static void forked(void)
{
	heap();
	in_children(4, nothing);
}

static void vforked(void)
{
	heap();
	/* NOLINTBEGIN: a child that lingers in its parent's memory is the point. */
	if (vfork() == 0) {
		usleep(hold_us);
		_exit(0);
	}
	/* NOLINTEND */
	hold_us = 0;
}

static void *finish(void *work)
{
	if (work)
		heap();
	usleep(hold_us);
	puts("survived");
	exit(0);
}

static void headless(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, finish, block);
	pthread_exit(NULL);
}

static void mapped_file(void)
{
	int fd = open("file", O_RDWR | O_CREAT, 0600);

	check(ftruncate(fd, (off_t)bytes), "ftruncate");
	touch(bytes, MAP_SHARED, fd);
}

/* After this, no process has the descriptor. */
static void hide(int fd)
{
	static int pair[2];
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(int))];
	} control = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = { .msg_iov = &(struct iovec){ block, 1 },
		                  .msg_iovlen = 1,
		                  .msg_control = &control,
		                  .msg_controllen = sizeof(control) };

	if (!pair[0])
		check(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), "socketpair");
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	check(sendmsg(pair[0], &message, MSG_DONTWAIT), "sendmsg");
	close(fd);
}

static void memfd(void)
{
	for (size_t done = 0; done < bytes; done += 4 * MIB) {
		int fd = memfd_create("hog", 0);
		check(fd, "memfd_create");
		check(TEMP_FAILURE_RETRY(fallocate(fd, 0, 0, 4 * MIB)), "fallocate");
		hide(fd);
	}
}

static void segments(void)
{
	for (size_t done = 0; done < bytes; done += MIB) {
		int id = shmget(IPC_PRIVATE, MIB, 0600);
		check(id, "shmget");
		shmdt(memset(shmat(id, NULL, 0), 1, MIB));
	}
}

static void queues(void)
{
	static struct {
		long type;
		char text[8000];
	} message = { .type = 1 };

	for (size_t done = 0; done < bytes; done += 2 * sizeof(message.text)) {
		int id = msgget(IPC_PRIVATE, 0600);
		check(msgsnd(id, &message, sizeof(message.text), IPC_NOWAIT), "msgsnd");
		check(msgsnd(id, &message, sizeof(message.text), IPC_NOWAIT), "msgsnd");
	}
}

/* The pages stay, although no page table has them. */
static void shared(void)
{
	for (size_t done = 0; done < bytes; done += 4 * MIB)
		madvise(touch(4 * MIB, MAP_SHARED | MAP_ANONYMOUS, -1), 4 * MIB, MADV_DONTNEED);
}

static size_t fill(int fd)
{
	size_t done = 0;

	fcntl(fd, F_SETFL, O_NONBLOCK);
	for (ssize_t put; (put = write(fd, block, sizeof(block))) > 0;)
		done += (size_t)put;
	return done;
}

static void pipes(void)
{
	prctl(PR_SET_DUMPABLE, 0);
	for (size_t done = 0; done < bytes;) {
		int ends[2];
		check(pipe(ends), "pipe");
		done += fill(ends[1]);
		close(ends[1]);
	}
}

static void fill_sockets(int close_sender, int buffer_bytes)
{
	for (size_t done = 0; done < bytes;) {
		int ends[2];
		check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), "socketpair");
		if (buffer_bytes)
			setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof(int));
		done += fill(ends[1]);
		if (close_sender)
			close(ends[1]);
	}
}

static void sockets(void)
{
	fill_sockets(0, 0);
}

static void closed_sockets(void)
{
	fill_sockets(1, 0);
}

static void events(void)
{
	enum { EVENT_BYTES = 256, PER_QUEUE = 4096 };
	char name[EVENT_BYTES - 32] = { 0 };

	memset(name, 'x', sizeof(name) - 1);
	for (size_t done = 0; done < bytes; done += EVENT_BYTES * PER_QUEUE)
		check(inotify_add_watch(inotify_init(), ".", IN_OPEN | IN_CLOSE), "inotify");
	for (int i = 0; i < PER_QUEUE / 2; i++)
		close(creat(name, 0600));
}

static void large_closed_sockets(void)
{
	fill_sockets(1, 4 * MIB);
}

/* Both ends are closed, and the data waits in a connection that is never accepted. */
static void unaccepted(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	check(listen(listener, 4096), "listen");
	getsockname(listener, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) });
	for (size_t done = 0; done < bytes;) {
		int fd = socket(AF_INET, SOCK_STREAM, 0);
		check(connect(fd, (struct sockaddr *)&address, sizeof(address)), "connect");
		done += fill(fd);
		close(fd);
	}
}

static void pipes_in_flight(void)
{
	for (size_t done = 0; done < bytes;) {
		int ends[2];
		check(pipe(ends), "pipe");
		fcntl(ends[1], F_SETPIPE_SZ, MIB);
		done += fill(ends[1]);
		close(ends[1]);
		hide(ends[0]);
	}
}

static void *keep_own_pipes(void *nothing)
{
	check(unshare(CLONE_FILES), "unshare");
	pipes();
	finish(nothing);
	return NULL;
}

static void thread_pipes(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, keep_own_pipes, NULL);
	pthread_join(thread, NULL);
}

static void fill_epoll_sets(int in_flight)
{
	enum { ITEM_BYTES = 200, PER_SET = 400 };
	int targets[PER_SET];

	for (int i = 0; i < PER_SET; i++)
		check(targets[i] = eventfd(0, 0), "eventfd");
	for (size_t done = 0; done < bytes; done += ITEM_BYTES * PER_SET) {
		int set = epoll_create1(0);
		for (int i = 0; i < PER_SET; i++)
			check(epoll_ctl(set, EPOLL_CTL_ADD, targets[i], &(struct epoll_event){ 0 }),
			      "epoll_ctl");
		if (in_flight)
			hide(set);
	}
}

static void epoll(void)
{
	fill_epoll_sets(0);
}

static void epoll_in_flight(void)
{
	fill_epoll_sets(1);
}

/* Returns once the child has done its work. The child then exits, or sleeps until the end. */
static void in_child(void (*work)(void), int stays)
{
	int done[2];

	check(pipe(done), "pipe");
	pid_t pid = fork();
	check(pid, "fork");
	if (pid == 0) {
		work();
		close(done[1]);
		_exit(stays ? pause() : 0);
	}
	close(done[1]);
	check(read(done[0], block, 1), "read");
	close(done[0]);
	if (!stays)
		waitpid(pid, NULL, 0);
}

static void make_mappings(void)
{
	enum { MAPPING_BYTES = 200 };
	size_t count = bytes / MAPPING_BYTES;
	char *memory = map(count * 4096, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);

	for (size_t i = 0; i < count; i += 2)
		check(mprotect(memory + i * 4096, 4096, PROT_READ), "mprotect");
}

static void mappings(void)
{
	for (size_t left = bytes; left; left -= bytes) {
		bytes = left < 8 * MIB ? left : 8 * MIB;
		in_child(make_mappings, 1);
	}
}

/* Here the amount is a count. They share all that was taken before. */
static void sleepers(void)
{
	for (size_t i = 0; i < bytes / MIB; i++)
		in_child(nothing, 1);
}

static void *rest(void *nothing)
{
	pause();
	return nothing;
}

/* Likewise a count. */
static void threads(void)
{
	pthread_t thread;

	for (size_t i = 0; i < bytes / MIB; i++)
		pthread_create(&thread, NULL, rest, NULL);
}

static char *inherited;

static void write_inherited(void)
{
	memset(inherited, 2, bytes);
}

/* No process's own count grows, as each child only copies pages that it has already. */
static void copied(void)
{
	bytes /= 4;
	inherited = touch(bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	for (int i = 0; i < 3; i++)
		in_child(write_inherited, 1);
}

/* Only children that have exited ever had the pages. */
static void left_shared(void)
{
	size_t all = bytes;
	char *region = map(all, MAP_SHARED | MAP_ANONYMOUS, -1);

	for (bytes = MIB, inherited = region; inherited < region + all; inherited += MIB)
		in_child(write_inherited, 0);
}

/* One page that stays mapped keeps them all. */
static void trimmed_shared(void)
{
	for (size_t done = 0; done < bytes; done += MIB)
		munmap(touch(MIB, MAP_SHARED | MAP_ANONYMOUS, -1) + 4096, MIB - 4096);
}

static void mapped_memfd(void)
{
	for (size_t done = 0; done < bytes; done += 4 * MIB) {
		int fd = memfd_create("hog", 0);
		check(TEMP_FAILURE_RETRY(fallocate(fd, 0, 0, 4 * MIB)), "fallocate");
		map(4096, MAP_SHARED, fd);
		close(fd);
	}
}

/* The rest take next to nothing, however large the amount. */
static void sparse_shared(void)
{
	*map(bytes, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1) = 1;
}

static void churn(void)
{
	for (size_t done = 0; done < bytes; done += MIB)
		munmap(touch(MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1), MIB);
}

static void closed_memfds(void)
{
	for (size_t done = 0; done < bytes; done += MIB) {
		int fd = memfd_create("hog", 0);
		check(TEMP_FAILURE_RETRY(fallocate(fd, 0, 0, MIB)), "fallocate");
		close(fd);
	}
}

static const struct {
	const char *name;
	void (*take)(void);
} ways[] = {
	{ "heap", heap },
	{ "huge-heap", huge_heap },
	{ "split", split },
	{ "forked", forked },
	{ "vforked", vforked },
	{ "headless", headless },
	{ "mapped-file", mapped_file },
	{ "memfd", memfd },
	{ "segments", segments },
	{ "queues", queues },
	{ "shared", shared },
	{ "pipes", pipes },
	{ "sockets", sockets },
	{ "closed-sockets", closed_sockets },
	{ "events", events },
	{ "large-closed-sockets", large_closed_sockets },
	{ "unaccepted", unaccepted },
	{ "pipes-in-flight", pipes_in_flight },
	{ "thread-pipes", thread_pipes },
	{ "epoll", epoll },
	{ "epoll-in-flight", epoll_in_flight },
	{ "mappings", mappings },
	{ "sleepers", sleepers },
	{ "threads", threads },
	{ "copied", copied },
	{ "left-shared", left_shared },
	{ "trimmed-shared", trimmed_shared },
	{ "mapped-memfd", mapped_memfd },
	{ "sparse-shared", sparse_shared },
	{ "churn", churn },
	{ "closed-memfds", closed_memfds },
};

static void take(const char *name, const char *mib)
{
	for (size_t i = 0; mib && i < sizeof(ways) / sizeof(ways[0]); i++)
		if (strcmp(name, ways[i].name) == 0) {
			bytes = strtoul(mib, NULL, 10) * MIB;
			ways[i].take();
			return;
		}
	exit(2);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	hold_us = argc > 3 ? (unsigned)(strtod(argv[3], NULL) * 1e6) : 0;
	while (argv[1]) {
		const char *name = strsep(&argv[1], "+");
		take(name, strsep(&argv[2], "+"));
	}
	finish(NULL);
}
