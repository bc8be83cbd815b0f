/* pack.c - making a squashfs file of a directory, and checking one that someone else made. */
#include "image/pack.h"

#include "base/channel.h"
#include "contract/squash.h"
#include "image/squashfs.h"
#include "image/tool.h"

static int pack(const char *dir, const char *file, const char *tuning, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct strings argv = { 0 };
	/* SOURCE_DATE_EPOCH would change the times that Python and Go judge their caches by. */
	const char *no_variables[] = { NULL };

	strings_extend(&arena, &argv,
	               &(struct strings){ (const char *[]){ "mksquashfs", dir, file }, 3 });
	strings_split(&arena, &argv,
	              "-all-root -no-xattrs -mkfs-time 0 -noappend -exit-on-error -quiet "
	              "-no-progress -mem 64M -comp zstd",
	              " ");
	strings_split(&arena, &argv, tuning, " ");
	if (tool_run((struct spawn){ .argv = argv.items, .env = no_variables }, TOOL_FLEETING,
	             "squashfs-tools", err) < 0)
		return error_wrap(err, "pack the files");
	return 0;
}

/* A cold start reads a little of many files, so blocks are small. zstd inflates as fast at any
 * level, and higher ones save a tenth of the size for ten times the build. */
int pack_directory(const char *dir, const char *file, struct error *err)
{
	return pack(dir, file, "-Xcompression-level 3 -b 64K", err);
}

bool pack_has_usual_blocks(int fd)
{
	struct squashfs_header header;

	return squashfs_read_header(fd, &header) && header.is_zstd &&
	       header.block_bytes == 64 << 10;
}

int pack_directory_tightly(const char *dir, const char *file, struct error *err)
{
	return pack(dir, file, "-Xcompression-level 19 -b 1M -always-use-fragments", err);
}

int pack_check(int fd, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *argv[] = { spawn_sibling(&arena, SQUASH_PROGRAM), "check", NULL };
	int ends[2];

	if (channel_pair(ends, err) < 0)
		return -1;
	AUTO_CLOSE int ours = ends[0];
	const int fds[] = { -1, -1, -1, [SQUASH_CHANNEL_FD] = ends[1], [SQUASH_IMAGE_FD] = fd };
	pid_t pid = spawn_start(
		&(struct spawn){ .argv = argv, .fds = fds, .fd_count = ARRAY_SIZE(fds) }, err);
	close(ends[1]);
	if (pid < 0)
		return -1;

	AUTO_MESSAGE struct message message = { 0 };
	struct error told;
	bool explained = channel_receive(ours, &message, &told) < 0 && told.errnum != EPIPE;
	if (spawn_wait(pid, "the check of its files", err) == 0)
		return 0;
	if (explained)
		*err = told;
	return -1;
}
