/* stopwatch.c - times whole commands, with nothing of the benchmark's interpreter in the figure.
 *
 * Each request on stdin is "RUNS WIDTH\0ARG\0ARG\0...\0\0": run the command RUNS times, WIDTH at a
 * time, with its output thrown away. The answer is a line "NANOSECONDS FAILURES". It is static, so
 * that it can also run on an image's own files. */
#include <fcntl.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MAX_WORDS = 256 };

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static long run(char **argv, long runs, long width, const posix_spawn_file_actions_t *quiet)
{
	long failures = 0, running = 0;
	int status;
	pid_t pid;

	while (runs || running) {
		if (runs && running < width) {
			runs--;
			if (posix_spawnp(&pid, argv[0], quiet, NULL, argv, environ) == 0)
				running++;
			else
				failures++;
		} else if (wait(&status) > 0) {
			running--;
			failures += status != 0;
		}
	}
	return failures;
}

/* Returns the number of words, or 0 at the end of the input. */
static size_t read_request(char *words[MAX_WORDS])
{
	for (size_t count = 0, size; count < MAX_WORDS; count++) {
		words[count] = NULL;
		ssize_t got = getdelim(&words[count], &size, '\0', stdin);
		if (got > 1)
			continue;
		free(words[count]);
		words[count] = NULL;
		return got < 0 ? 0 : count;
	}
	return 0;
}

int main(void)
{
	posix_spawn_file_actions_t quiet;
	int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	char *words[MAX_WORDS], *rest;

	posix_spawn_file_actions_init(&quiet);
	posix_spawn_file_actions_adddup2(&quiet, null_fd, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&quiet, null_fd, STDOUT_FILENO);
	for (size_t count; (count = read_request(words)) > 1;) {
		long runs = strtol(words[0], &rest, 10), width = strtol(rest, NULL, 10);
		int64_t start_ns = now_ns();
		long failures = run(words + 1, runs, width, &quiet);
		printf("%lld %ld\n", (long long)(now_ns() - start_ns), failures);
		fflush(stdout);
		while (count)
			free(words[--count]);
	}
	return 0;
}
