/* daemon_files.c - a daemon's lock, record and socket. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "sandbox/daemon.h"
#include "settings/paths.h"

static const char *path_of(struct arena *arena, const struct daemon *daemon, const char *suffix)
{
	return arena_format(arena, "%s/%s%s", daemon->dir, daemon->name, suffix);
}

int daemon_lock(const struct daemon *daemon, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *path = path_of(&arena, daemon, "");

	if (paths_make(daemon->dir, err) < 0)
		return -1;
	for (;;) {
		AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

		if (fd < 0)
			return error_errno(err, "open %s", path);
		if (fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) < 0)
			return errno == EAGAIN ? error_set(err, ERROR_BUSY,
			                                   "%s does not answer, and %s is locked",
			                                   daemon->title, path)
			                       : error_errno(err, "lock %s", path);
		/* The last owner may have removed the file between the open and the lock. */
		if (!daemon_has_name(daemon, fd))
			continue;
		/* The record of a daemon that was killed may still be there. */
		if (lseek(fd, 0, SEEK_END) > 0 && ftruncate(fd, 0) < 0)
			return error_errno(err, "clear %s", path);
		return take_fd(&fd);
	}
}

bool daemon_has_name(const struct daemon *daemon, int lock_fd)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct stat named, held;

	return stat(path_of(&arena, daemon, ""), &named) == 0 && fstat(lock_fd, &held) == 0 &&
	       named.st_dev == held.st_dev && named.st_ino == held.st_ino;
}

void daemon_remove(const struct daemon *daemon, int lock_fd)
{
	AUTO_ARENA struct arena arena = { 0 };

	if (!daemon_has_name(daemon, lock_fd))
		return;
	unlink(path_of(&arena, daemon, ".sock"));
	unlink(path_of(&arena, daemon, ""));
}

int daemon_begin(const struct daemon *daemon, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	pid_t child = fork();

	if (child < 0)
		return error_errno(err, "start %s", daemon->title);
	if (child > 0)
		_exit(0);

	/* Left by a daemon that had this pid and was killed, it would bar daemon_set_aside. */
	const struct daemon aside = daemon_aside(daemon, getpid());
	unlink(path_of(&arena, &aside, ".sock"));
	return channel_listen(daemon->dir, arena_format(&arena, "%s.sock", daemon->name), err);
}

void daemon_post_record(const struct record *record)
{
	struct record posted = *record;

	posted.version = protocol_version();
	if (pwrite(DAEMON_LOCK_FD, &posted, sizeof(posted), 0) != sizeof(posted))
		(void)!ftruncate(DAEMON_LOCK_FD, 0);
}

int daemon_open_locked(const struct daemon *daemon)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSE int fd = open(path_of(&arena, daemon, ""), O_RDONLY | O_CLOEXEC);
	struct flock lock = { .l_type = F_RDLCK };

	if (fd < 0 || fcntl(fd, F_OFD_GETLK, &lock) < 0 || lock.l_type == F_UNLCK)
		return -1;
	return take_fd(&fd);
}

void daemon_list(struct arena *arena, const char *path, struct strings *names)
{
	AUTO_CLOSEDIR DIR *dir = opendir(path);

	for (struct dirent *entry; dir && (entry = file_next_entry(dir));) {
		const char *dot = strrchr(entry->d_name, '.');
		if (dot && strcmp(dot, ".sock") == 0)
			strings_add(
				arena, names,
				arena_copy(arena, entry->d_name, (size_t)(dot - entry->d_name)));
	}
}

struct daemon daemon_aside(const struct daemon *daemon, pid_t pid)
{
	struct daemon aside = *daemon;

	snprintf(aside.name, sizeof(aside.name), "%.64s.%d", daemon->name, pid);
	return aside;
}

/* Of several who try at once, link(2) lets one through. The lock moves last, so that no new daemon
 * starts before the socket's name is free. */
void daemon_set_aside(const struct daemon *daemon, pid_t pid)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct daemon aside = daemon_aside(daemon, pid);
	const char *socket = path_of(&arena, daemon, ".sock");

	if (link(socket, path_of(&arena, &aside, ".sock")) == 0 && unlink(socket) == 0)
		rename(path_of(&arena, daemon, ""), path_of(&arena, &aside, ""));
}
