/* sanitizer_log.c - linked into sanitized programs, so that tests/run sees every report.
 *
 * A daemon's stderr goes nowhere, and a confined process cannot open a log. So each program maps
 * the file sanitizer.log beside it, if there is one, and adds there what a sanitizer prints. */
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define LOG_NAME "/sanitizer.log"

/* tests/harness/job knows this layout. */
static struct {
	uint32_t used;
	char text[(1 << 20) - sizeof(uint32_t)];
} * shared;

__attribute__((constructor)) static void map_log(void)
{
	char path[PATH_MAX + sizeof(LOG_NAME)] = "";

	if (readlink("/proc/self/exe", path, PATH_MAX) <= 0)
		return;
	memcpy(strrchr(path, '/'), LOG_NAME, sizeof(LOG_NAME));

	int fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return;
	void *mapping = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	shared = mapping == MAP_FAILED ? NULL : mapping;
	close(fd);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizers' name */
void __sanitizer_on_print(const char *text);

/* It calls nothing, since a sanitizer is in the middle of its report. */
__attribute__((no_sanitize("address", "undefined"))) void __sanitizer_on_print(const char *text)
{
	for (; shared && *text && shared->used < sizeof(shared->text); text++)
		shared->text[__atomic_fetch_add(&shared->used, 1, __ATOMIC_RELAXED) %
		             sizeof(shared->text)] = *text;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
