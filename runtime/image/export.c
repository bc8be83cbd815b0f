/* export.c - writing an image to a file that appears whole or not at all. */
#include "image/export.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "image/bundle.h"

/* The temporary file has a name, since FAT on a memory card has no O_TMPFILE. */
static char temporary[PATH_MAX + 32];

static void discard_temporary(int caught)
{
	unlink(temporary);
	signal(caught, SIG_DFL);
	raise(caught);
}

static int open_temporary(const char *path)
{
	static const int endings[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ };

	snprintf(temporary, sizeof(temporary), "%s.%d.part", path, getpid());
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (signal(endings[i], discard_temporary) == SIG_IGN)
			signal(endings[i], SIG_IGN);
	return open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static int export_to_file(const struct paths *paths, const struct image *image, bool with_layers,
                          const char *path, struct error *err)
{
	AUTO_CLOSE int fd = open_temporary(path);

	if (fd < 0)
		return error_errno(err, "create %s", path);
	int status = bundle_write(paths, image, with_layers, fd, err);
	if (status == 0 && (fsync(fd) < 0 || rename(temporary, path) < 0))
		status = error_errno(err, "write %s", path);
	if (status < 0)
		unlink(temporary);
	return status;
}

bool export_is_stdout(const char *path)
{
	return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

int export_image(const struct paths *paths, const struct image *image, bool with_layers,
                 const char *path, struct error *err)
{
	bool to_stdout = export_is_stdout(path);
	AUTO_FREE char *real = realpath(path, NULL);
	struct stat info;

	if (!to_stdout && (stat(path, &info) < 0 || S_ISREG(info.st_mode)))
		return export_to_file(paths, image, with_layers, real ? real : path, err);

	AUTO_CLOSE int fd = to_stdout ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
	                              : open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return error_errno(err, "open %s", path);
	if (isatty(fd))
		return error_set(err, ERROR_INVALID, "an image is not for a terminal; name a file");
	return bundle_write(paths, image, with_layers, fd, err);
}
