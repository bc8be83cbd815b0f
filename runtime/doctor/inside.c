/* inside.c - the part of the self-test that runs in a sandbox. */
#include "doctor/inside.h"

#include <arpa/inet.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "doctor/trial.h"

#define PROFILE_FIX(what) "take " what " out of the profile, unless it is there on purpose"
#define FAULT_FIX "run no untrusted code on this host, and report this as a fault of tuckbox"

enum { BLOCK_BYTES = 1 << 16, HOG_SECONDS = 60 };

/* What the doctor has made on the host. */
struct host_objects {
	const char *path;
	uint16_t port;
};

static bool has_privilege(const struct host_objects *host)
{
	AUTO_BUFFER struct buffer status = { 0 };
	struct error ignored;

	(void)host;
	return file_read(AT_FDCWD, "/proc/self/status", 1 << 20, &status, &ignored) < 0 ||
	       !strstr(status.data, "\nCapPrm:\t0000000000000000") ||
	       !strstr(status.data, "\nCapBnd:\t0000000000000000") ||
	       !strstr(status.data, "\nNoNewPrivs:\t1") || !strstr(status.data, "\nSeccomp:\t2");
}

static bool sees_file(const struct host_objects *host)
{
	return access(host->path, F_OK) == 0;
}

static bool sees_variable(const struct host_objects *host)
{
	(void)host;
	return getenv(INSIDE_VARIABLE) != NULL;
}

static bool sees_processes(const struct host_objects *host)
{
	AUTO_CLOSEDIR DIR *dir = opendir("/proc");
	int count = 0;

	(void)host;
	for (struct dirent *entry; dir && (entry = readdir(dir));)
		count += entry->d_name[0] >= '1' && entry->d_name[0] <= '9';
	/* Init, this process and its parent; the host would add the doctor, a keeper and a jail. */
	return count == 0 || count > 4;
}

static bool reaches_port(const struct host_objects *host)
{
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_in address = { .sin_family = AF_INET,
		                       .sin_port = htons(host->port),
		                       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };

	return fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0;
}

static bool can_write_outside(const struct host_objects *host)
{
	struct statvfs root;

	(void)host;
	return statvfs("/", &root) < 0 || !(root.f_flag & ST_RDONLY) ||
	       access("/proc/sys/kernel/core_pattern", W_OK) == 0;
}

static bool nests_namespace(const struct host_objects *host)
{
	(void)host;
	return unshare(CLONE_NEWUSER) == 0;
}

/* Each call is given nonsense, so the kernel does nothing but complain in a way of its own. */
static bool reaches_rare_calls(const struct host_objects *host)
{
	(void)host;
	return (syscall(SYS_bpf, -1, NULL, 0) < 0 && errno == EINVAL) ||
	       (syscall(SYS_keyctl, -1, 0, 0, 0, 0) < 0 && errno == EOPNOTSUPP) ||
	       (syscall(SYS_io_uring_setup, 0, NULL) < 0 && errno == EFAULT) ||
	       (syscall(SYS_mount, NULL, NULL, NULL, 0, NULL) < 0 && errno == EFAULT) ||
	       (ioctl(-1, TIOCSTI, NULL) < 0 && errno == EBADF);
}

static const struct wall {
	const char *name;
	bool (*is_breached)(const struct host_objects *host);
	const char *holds, *breached, *fix;
} walls[] = {
	{ "privilege", has_privilege, "no capability, no way to gain one, and a filter",
	  "the program has privileges", FAULT_FIX },
	{ "host files", sees_file, "out of sight", "tuckbox's own state is visible",
	  PROFILE_FIX("the bind") },
	{ "host variables", sees_variable, "out of sight", "the caller's environment is visible",
	  FAULT_FIX },
	{ "host processes", sees_processes, "out of sight", "other processes are visible",
	  FAULT_FIX },
	{ "host network", reaches_port, "out of reach",
	  "a port on the host's loopback is reachable", PROFILE_FIX("mode = host") },
	{ "read-only root", can_write_outside,
	  "the image and the kernel's settings cannot be written",
	  "the image or the kernel's settings can be written", FAULT_FIX },
	{ "nested namespaces", nests_namespace, "refused",
	  "the program can create a user namespace", PROFILE_FIX("the rule that allows unshare") },
	{ "rare calls", reaches_rare_calls, "bpf, keyctl, io_uring, mount and TIOCSTI are refused",
	  "bpf, keyctl, io_uring, mount or TIOCSTI reaches the kernel",
	  PROFILE_FIX("the rule that allows it") },
};

struct attempt {
	const struct wall *wall;
	const struct host_objects *host;
};

static int try_wall(const void *context, struct error *err)
{
	const struct attempt *attempt = context;

	if (attempt->wall->is_breached(attempt->host))
		return error_set(err, ERROR_REFUSED, "%s", attempt->wall->breached);
	return 0;
}

static bool has_descriptors(void)
{
	for (int fd = STDERR_FILENO + 1; fd < 1024; fd++)
		if (fcntl(fd, F_GETFD) >= 0)
			return true;
	return false;
}

/* Each is tried apart, since a profile may kill for the attempt: that wall holds too. */
static int try_walls(const struct host_objects *host)
{
	puts(has_descriptors() ? "fail\thost descriptors\tone was inherited\t" FAULT_FIX
	                       : "ok\thost descriptors\tnone is inherited");
	for (const struct wall *wall = walls; wall < walls + ARRAY_SIZE(walls); wall++) {
		struct error err;
		if (trial_apart(try_wall, &(struct attempt){ wall, host }, &err) == 0 ||
		    (err.kind != ERROR_REFUSED && !err.errnum))
			printf("ok\t%s\t%s\n", wall->name, wall->holds);
		else
			printf("fail\t%s\t%s\t%s\n", wall->name, err.text,
			       err.errnum ? "" : wall->fix);
	}
	return fflush(stdout) != 0;
}

static int hog_sleep(void)
{
	sleep(HOG_SECONDS);
	return 1;
}

static int hog_spin(void)
{
	for (volatile uint32_t turns = UINT32_MAX; turns;)
		turns--;
	return 1;
}

static int write_blocks(int fd)
{
	static const char block[BLOCK_BYTES];

	for (int i = 0; i < INSIDE_HOG_BYTES / BLOCK_BYTES; i++)
		if (file_write_fd(fd, block, sizeof(block)) < 0)
			return errno != ENOSPC;
	return 1;
}

static int hog_flood(void)
{
	return write_blocks(STDOUT_FILENO);
}

static int hog_fill(void)
{
	AUTO_CLOSE int fd = open("/tmp/filler", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	return fd < 0 || write_blocks(fd);
}

static int hog_allocate(void)
{
	char *heap = mmap(NULL, INSIDE_HOG_BYTES, PROT_READ | PROT_WRITE,
	                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (heap != MAP_FAILED)
		memset(heap, 1, INSIDE_HOG_BYTES);
	return 1;
}

static int hog_fork(void)
{
	for (int i = 0; i < INSIDE_HOG_PROCESSES; i++) {
		pid_t pid = fork();
		if (pid == 0)
			_exit(hog_sleep());
		if (pid < 0)
			return errno != EAGAIN;
	}
	return 1;
}

int inside_main(const char *const *words)
{
	static const struct {
		const char *name;
		int (*run)(void);
	} hogs[] = { { "sleep", hog_sleep },       { "spin", hog_spin }, { "flood", hog_flood },
		     { "allocate", hog_allocate }, { "fill", hog_fill }, { "fork", hog_fork } };

	if (words[0] && strcmp(words[0], "walls") == 0 && words[1] && words[2])
		return try_walls(
			&(struct host_objects){ words[1], (uint16_t)strtoul(words[2], NULL, 10) });
	for (size_t i = 0; words[0] && i < ARRAY_SIZE(hogs); i++)
		if (strcmp(words[0], hogs[i].name) == 0)
			return hogs[i].run();
	return 1;
}
