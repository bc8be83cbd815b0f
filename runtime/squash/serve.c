/* serve.c - answering a FUSE connection from a volume.
 *
 * An image never changes, so the kernel may keep every answer for good. Opening and extended
 * attributes are refused with ENOSYS, which it also remembers. A warm file then costs no request at
 * all. A node's id is the place of its inode, so there is no state to forget. */
#include "squash/serve.h"

/* squashfuse's headers name the version that it was built with. */
#undef FUSE_USE_VERSION
#define FUSE_USE_VERSION 35

#include <fuse_lowlevel.h>
#include <linux/fs.h>
#include <malloc.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>

#include "squash/listing.h"

#define FOREVER_S 1e9

enum { FIRST_ID = FUSE_ROOT_ID + 1, DOT_ENTRIES = 2 };
enum { MAX_WORKERS = 8, WORKER_STACK_BYTES = 256 << 10, IDLE_MS = 250 };

static struct {
	struct fuse_session *session;
	struct volume *volume;
	uid_t uid;
	gid_t gid;
	int wake_fd; /* tells the main thread that one of the flags below has been set */
	atomic_bool busy, ending, ended;
	atomic_int workers, free_workers;
	struct error failure; /* empty if the connection simply ended */
} server;

static void *work(void *unused);

/* The first to get here gives the reason. Its request stays unanswered until the process exits. */
static void end(const struct error *failure)
{
	if (atomic_exchange(&server.ending, true))
		return;
	if (failure)
		server.failure = *failure;
	server.ended = true;
	eventfd_write(server.wake_fd, 1);
}

static int add_worker(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	server.workers++;
	server.free_workers++;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
	int failure = pthread_create(&thread, &attributes, work, NULL);
	pthread_attr_destroy(&attributes);
	return failure;
}

static int get_node(fuse_ino_t id, struct node *out, struct error *err)
{
	return id == FUSE_ROOT_ID ? node_get_root(server.volume, out, err)
	                          : node_get(server.volume, id - FIRST_ID, out, err);
}

static struct stat describe(const struct node *node)
{
	return (struct stat){ .st_ino = node->number,
		              .st_mode = node->mode,
		              .st_nlink = node->links,
		              .st_uid = server.uid,
		              .st_gid = server.gid,
		              .st_size = (off_t)node->size,
		              .st_blocks = (blkcnt_t)((node->size + 511) / 512),
		              .st_atime = node->mtime,
		              .st_mtime = node->mtime,
		              .st_ctime = node->mtime };
}

static void on_init(void *context, struct fuse_conn_info *connection)
{
	(void)context;
	connection->want = connection->capable & (FUSE_CAP_ASYNC_READ | FUSE_CAP_PARALLEL_DIROPS |
	                                          FUSE_CAP_CACHE_SYMLINKS | FUSE_CAP_IOCTL_DIR);
	connection->max_background = 64;
}

static void on_lookup(fuse_req_t request, fuse_ino_t parent, const char *name)
{
	struct fuse_entry_param answer = { .attr_timeout = FOREVER_S, .entry_timeout = FOREVER_S };
	struct entry entry;
	struct node node;
	struct error err;

	if (strlen(name) > NAME_MAX) {
		fuse_reply_err(request, ENAMETOOLONG);
		return;
	}
	int found = get_node(parent, &node, &err) < 0
	                    ? -1
	                    : listing_find(server.volume, &node, name, &entry, &err);
	if (found < 0 || (found && node_get(server.volume, entry.reference, &node, &err) < 0)) {
		end(&err);
		return;
	}
	if (found) {
		answer.ino = entry.reference + FIRST_ID;
		answer.attr = describe(&node);
	}
	fuse_reply_entry(request, &answer); /* with id 0, a miss that the kernel keeps */
}

static void on_getattr(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
	struct node node;
	struct error err;

	(void)file;
	if (get_node(id, &node, &err) < 0) {
		end(&err);
		return;
	}
	struct stat attributes = describe(&node);
	fuse_reply_attr(request, &attributes, FOREVER_S);
}

static void on_readlink(fuse_req_t request, fuse_ino_t id)
{
	char target[PATH_MAX];
	struct node node;
	struct error err;

	if (get_node(id, &node, &err) < 0 || node_read_link(server.volume, &node, target, &err) < 0)
		end(&err);
	else
		fuse_reply_readlink(request, target);
}

static void on_open(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
	(void)id, (void)file;
	fuse_reply_err(request, ENOSYS);
}

struct answer {
	fuse_req_t request;
	char *data;
	size_t size, capacity;
};

static int fill_content(const struct node *file, uint64_t offset, struct answer *answer,
                        struct error *err)
{
	static _Thread_local struct bookmark mark;
	uint64_t left = offset < file->size ? file->size - offset : 0;

	/* Decompressing takes long, so someone must be left to take the next request. If no thread
	 * can be had, that request waits. */
	if (server.free_workers == 0 && server.workers < MAX_WORKERS)
		add_worker();
	answer->size = left < answer->capacity ? (size_t)left : answer->capacity;
	return node_read(server.volume, file, &mark, offset, answer->data, answer->size, err);
}

static bool add_entry(struct answer *answer, const struct entry *entry, uint64_t next_offset)
{
	struct stat attributes = { .st_ino = entry->number, .st_mode = entry->type };
	size_t room = answer->capacity - answer->size;
	size_t size = fuse_add_direntry(answer->request, answer->data + answer->size, room,
	                                entry->name, &attributes, (off_t)next_offset);

	if (size <= room)
		answer->size += size;
	return size <= room;
}

static int fill_entries(const struct node *directory, uint64_t offset, struct answer *answer,
                        struct error *err)
{
	const struct entry dots[DOT_ENTRIES] = {
		{ .name = ".", .type = S_IFDIR, .number = directory->number },
		{ .name = "..", .type = S_IFDIR, .number = directory->directory.parent },
	};
	struct listing listing;
	struct entry entry;
	int found;

	for (; offset < DOT_ENTRIES; offset++)
		if (!add_entry(answer, &dots[offset], offset + 1))
			return 0;
	if (listing_open(server.volume, directory, offset - DOT_ENTRIES, &listing, err) < 0)
		return -1;
	while ((found = listing_next(&listing, &entry, err)) > 0)
		if (!add_entry(answer, &entry, listing.offset + DOT_ENTRIES))
			return 0;
	return found;
}

static void reply_with(int (*fill)(const struct node *, uint64_t, struct answer *, struct error *),
                       fuse_req_t request, fuse_ino_t id, size_t size, off_t offset)
{
	AUTO_FREE char *data = malloc(size);
	struct answer answer = { .request = request, .data = data, .capacity = size };
	struct node node;
	struct error err;

	if (!data)
		fuse_reply_err(request, ENOMEM);
	else if (get_node(id, &node, &err) < 0 || fill(&node, (uint64_t)offset, &answer, &err) < 0)
		end(&err);
	else
		fuse_reply_buf(request, data, answer.size);
}

static void on_read(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset,
                    struct fuse_file_info *file)
{
	(void)file;
	reply_with(fill_content, request, id, size, offset);
}

static void on_readdir(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset,
                       struct fuse_file_info *file)
{
	(void)file;
	reply_with(fill_entries, request, id, size, offset);
}

static void on_statfs(fuse_req_t request, fuse_ino_t id)
{
	const struct squashfs_super_block *super = &server.volume->fs.sb;
	const struct statvfs usage = { .f_bsize = super->block_size,
		                       .f_frsize = super->block_size,
		                       .f_blocks = super->bytes_used / super->block_size + 1,
		                       .f_files = super->inodes,
		                       .f_namemax = NAME_MAX };

	(void)id;
	fuse_reply_statfs(request, &usage);
}

/* overlayfs reads a file's attribute flags to copy it up, and early Linux 5.15 fails on any error.
 */
static void on_ioctl(fuse_req_t request, fuse_ino_t id, unsigned command, void *argument,
                     struct fuse_file_info *file, unsigned flags, const void *input,
                     size_t input_size, size_t output_size)
{
	static const struct fsxattr none;

	(void)id, (void)argument, (void)file, (void)flags, (void)input, (void)input_size;
	if ((command == FS_IOC_GETFLAGS || command == FS_IOC_FSGETXATTR) &&
	    output_size <= sizeof(none))
		fuse_reply_ioctl(request, 0, &none, output_size);
	else
		fuse_reply_err(request, ENOTTY);
}

static void *work(void *unused)
{
	struct fuse_buf request = { 0 };
	int got;

	while ((got = fuse_session_receive_buf(server.session, &request)) > 0 || got == -EINTR) {
		if (got < 0)
			continue;
		server.free_workers--;
		fuse_session_process_buf(server.session, &request);
		server.free_workers++;
		if (!atomic_exchange(&server.busy, true))
			eventfd_write(server.wake_fd, 1);
	}
	free(request.mem);
	end(NULL);
	return unused;
}

int serve_attach(int fuse_fd, uid_t uid, gid_t gid, struct error *err)
{
	static const struct fuse_lowlevel_ops operations = {
		.init = on_init,
		.lookup = on_lookup,
		.getattr = on_getattr,
		.readlink = on_readlink,
		.open = on_open,
		.opendir = on_open,
		.read = on_read,
		.readdir = on_readdir,
		.statfs = on_statfs,
		.ioctl = on_ioctl,
	};
	struct fuse_args arguments = FUSE_ARGS_INIT(1, (char *[]){ program_invocation_name });
	char path[32];

	snprintf(path, sizeof(path), "/dev/fd/%d", fuse_fd);
	server.uid = uid;
	server.gid = gid;
	server.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (server.wake_fd < 0)
		return error_errno(err, "create an eventfd");
	server.session = fuse_session_new(&arguments, &operations, sizeof(operations), NULL);
	fuse_opt_free_args(&arguments);
	if (!server.session || fuse_session_mount(server.session, path) < 0)
		return error_set(err, ERROR_SYSTEM, "libfuse refused the mounted connection");

	/* While busy, reuse freed blocks rather than fault in new pages for each. */
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, SQUASHFS_FILE_MAX_SIZE);
	mallopt(M_TRIM_THRESHOLD, 8 * SQUASHFS_FILE_MAX_SIZE);
	return 0;
}

int serve_run(struct volume *volume, int channel, struct error *err)
{
	struct pollfd waits[] = { { channel, POLLIN, 0 }, { server.wake_fd, POLLIN, 0 } };
	eventfd_t count;

	server.volume = volume;
	errno = add_worker();
	if (errno)
		return error_errno(err, "start a thread");
	while (!server.ended && !waits[0].revents) {
		poll(waits, ARRAY_SIZE(waits), -1);
		/* Sit out the burst of requests. The kernel then has all that was decompressed. */
		do {
			eventfd_read(server.wake_fd, &count);
			if (!server.ended)
				poll(waits, ARRAY_SIZE(waits), IDLE_MS);
		} while (!server.ended && !waits[0].revents &&
		         (waits[1].revents || atomic_exchange(&server.busy, false)));
		volume_forget(volume);
		malloc_trim(0);
	}
	*err = server.failure;
	return server.ended && err->text[0] ? -1 : 0;
}
