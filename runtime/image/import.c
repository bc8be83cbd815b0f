/* import.c - taking in an image from a file, a directory or a registry. */
#include "image/import.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/units.h"
#include "contract/report.h"
#include "image/archive/archive.h"
#include "image/archive/budget.h"
#include "image/bundle.h"
#include "image/squashfs.h"
#include "image/tool.h"
#include "image/transfer.h"

/* Telling the format takes a look ahead, and checking a digest a second reading. */
static int spool(struct job *job, int from, struct error *err)
{
	const char *path = job_path(job, "input");
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return error_errno(err, "create %s", path);

	uint64_t most = job->max_bytes ? job->max_bytes : BUDGET_MAX_BYTES;
	int64_t size = transfer_up_to(from, fd, most + 1, NULL, err);
	if (size < 0)
		return -1;
	if ((uint64_t)size > most)
		return error_set(
			err, ERROR_REFUSED,
			"the stream goes on past its limit of %s; raise that with --max-size",
			units_format(UNIT_BYTES, most).text);
	return lseek(fd, 0, SEEK_SET) < 0 ? error_errno(err, "read %s", path) : take_fd(&fd);
}

static int open_source(struct job *job, const char *source, struct error *err)
{
	bool from_stdin = strcmp(source, "-") == 0 || strcmp(source, "/dev/stdin") == 0;
	AUTO_CLOSE int fd = from_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
	                               : open(source, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	struct stat info;

	if (fd < 0 || fstat(fd, &info) < 0)
		return error_errno(err, "open");
	if (S_ISCHR(info.st_mode))
		return error_set(err, ERROR_INVALID,
		                 "it is a terminal or a device; name a file, or pipe one in");
	return S_ISREG(info.st_mode) || S_ISDIR(info.st_mode) ? take_fd(&fd) : spool(job, fd, err);
}

static int import_opened(struct job *job, int fd, const char *name, struct error *err)
{
	struct squashfs_header header;

	if (!squashfs_read_header(fd, &header))
		return archive_import(job, fd, name, err);
	if (!name)
		return archive_fail_unnamed(err);
	return bundle_import(job, fd, &(struct strings){ &name, 1 }, err);
}

int import_image(struct job *job, const char *source, const char *name, struct error *err)
{
	AUTO_CLOSE int fd = open_source(job, source, err);

	if (fd < 0 || import_opened(job, fd, name, err) < 0)
		return error_wrap(err, "import %s", source);
	return 0;
}

/* Like Docker, ask no certificate of a registry on this machine. */
static bool is_on_loopback(struct arena *arena, const char *reference)
{
	const char *host = arena_copy(arena, reference, strcspn(reference, ":/"));
	struct in_addr address;

	if (!strchr(reference, '/'))
		return false;
	return strcmp(host, "localhost") == 0 || (inet_pton(AF_INET, host, &address) == 1 &&
	                                          ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET);
}

/* skopeo's last line is: time="..." level=fatal msg="REASON" */
static int reword_failure(struct arena *arena, struct error *err)
{
	const char *start = strstr(err->text, "msg=\"");
	char *reason = arena_text(arena, start ? start + 5 : ""), *end = reason;

	if (!start)
		return -1;
	for (const char *at = reason; *at && *at != '"'; at++) {
		at += at[0] == '\\' && at[1];
		*end++ = *at;
	}
	*end = '\0';
	error_set(err, strstr(reason, "unknown") ? ERROR_NOT_FOUND : ERROR_SYSTEM, "%s", reason);
	if (strstr(reason, "no image found in"))
		return error_wrap(err, "wrong architecture");
	if (strstr(reason, "unauthorized") || strstr(reason, "denied"))
		return error_remedy(err, "check the name, or sign in with: skopeo login REGISTRY");
	if (strstr(reason, "pinging"))
		return error_remedy(
			err, "with no way to the registry, use: tuckbox image import FILE NAME");
	return err->kind == ERROR_NOT_FOUND ? error_remedy(err, "check the name and the tag") : -1;
}

static int download(struct job *job, const char *reference, const char *dir, struct error *err)
{
	struct arena *arena = job->arena;
	const char *fixed[] = {
		"skopeo",
		"--override-os=linux",
		arena_format(arena, "--override-arch=%s", job->arch->oci),
		arena_format(arena, "--tmpdir=%s", job->dir),
	};
	struct strings argv = { 0 };

	strings_extend(arena, &argv, &(struct strings){ fixed, ARRAY_SIZE(fixed) });
	if (job->variant || strcmp(job->arch->oci, "arm") == 0)
		strings_add(arena, &argv,
		            arena_format(arena, "--override-variant=%s", job->variant ?: "v7"));
	strings_split(arena, &argv, "copy --remove-signatures", " ");
	if (is_on_loopback(arena, reference))
		strings_add(arena, &argv, "--src-tls-verify=false");
	strings_add(arena, &argv, arena_format(arena, "docker://%s", reference));
	strings_add(arena, &argv, "oci:.:image");

	/* Without this, skopeo looks for passwords in a directory that only root can read. */
	if (geteuid() != 0)
		setenv("XDG_RUNTIME_DIR", job->dir, 0);
	if (tool_run((struct spawn){ .argv = argv.items, .dir = dir }, TOOL_FLEETING, "skopeo",
	             err) < 0)
		return reword_failure(arena, err);
	return 0;
}

int import_pull(struct job *job, const char *reference, const char *name, struct error *err)
{
	const char *dir;
	AUTO_CLOSE int fd = job_open_directory(job, "layout", &dir, err);

	if (fd < 0 || archive_check_support(err) < 0)
		return -1;
	report_line("pulling %s for %s", reference, job->arch->name);
	if (download(job, reference, dir, err) < 0)
		return error_wrap(err, "pull %s", reference);
	report_line("unpacking its layers");
	return archive_import(job, fd, name, err) < 0 ? error_wrap(err, "pull %s", reference) : 0;
}
