/* session_lock.c - which process of this host has a session. */
#include "engine/session_lock.h"

#include <string.h>
#include <sys/stat.h>

#include "base/channel.h"
#include "base/file.h"
#include "base/json.h"

int session_check_name(const char *name, struct error *err)
{
	AUTO_BUFFER struct buffer scratch = { 0 };
	size_t size = strlen(name);

	if (size == 0 || size > SESSION_NAME_MAX_BYTES)
		return error_set(err, ERROR_INVALID, "a session's name has 1 to %d bytes, not %zu",
		                 SESSION_NAME_MAX_BYTES, size);
	bool plain = emit_bytes(&scratch, NULL, name, size);
	for (const unsigned char *at = (const unsigned char *)name; plain && *at; at++)
		plain = *at >= ' ' && *at != 0x7f && !(at[0] == 0xc2 && at[1] < 0xa0);
	if (!plain)
		return error_set(err, ERROR_INVALID,
		                 "a session's name must be UTF-8 without control characters");
	return 0;
}

struct sha256_hex session_id(const char *name)
{
	return sha256_of(name, strlen(name));
}

int session_blame(const char *name, struct error *err)
{
	enum { SHOWN_BYTES = 120 };

	return error_wrap(err, "session %.*s",
	                  (int)utf8_whole_size(name, strnlen(name, SHOWN_BYTES)), name);
}

static const char *seats_dir(struct arena *arena, const struct paths *paths)
{
	return arena_format(arena, "%s/sessions", paths->runtime);
}

static const char *socket_name(struct arena *arena, const char *name)
{
	return arena_format(arena, "%s.sock", session_id(name).text);
}

int session_lock_take(const struct paths *paths, const char *name, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *dir = seats_dir(&arena, paths);
	const char *path = arena_format(&arena, "%s/%s", dir, session_id(name).text);

	if (paths_make(dir, err) < 0)
		return -1;
	for (;;) {
		AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
		struct stat stat;

		if (fd < 0)
			return error_errno(err, "open %s", path);
		if (fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) < 0)
			return errno == EAGAIN ? error_set(err, ERROR_BUSY, "the session is in use")
			                       : error_errno(err, "lock %s", path);
		/* The note of a holder that was killed may still be there. */
		if (fstat(fd, &stat) < 0 || (stat.st_size && ftruncate(fd, 0) < 0))
			return error_errno(err, "clear %s", path);
		/* Otherwise the last one removed the file between the open and the lock. */
		if (stat.st_nlink > 0)
			return take_fd(&fd);
	}
}

void session_lock_leave(const struct paths *paths, const char *name, int seat_fd)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *dir = seats_dir(&arena, paths);

	unlink(arena_format(&arena, "%s/%s", dir, socket_name(&arena, name)));
	unlink(arena_format(&arena, "%s/%s", dir, session_id(name).text));
	close(seat_fd);
}

void session_lock_post(int seat_fd, const struct session_lock_note *note)
{
	/* Fails only on a full disk, where the session must still save to a store elsewhere. */
	(void)!pwrite(seat_fd, note, sizeof(*note), 0);
}

static bool read_note(int dir_fd, const char *id, struct session_lock_note *out)
{
	AUTO_CLOSE int fd = openat(dir_fd, id, O_RDONLY | O_CLOEXEC);
	struct flock lock = { .l_type = F_RDLCK };

	if (fd < 0 || fcntl(fd, F_OFD_GETLK, &lock) < 0 || lock.l_type == F_UNLCK ||
	    read(fd, out, sizeof(*out)) != sizeof(*out))
		return false;
	out->name[SESSION_NAME_MAX_BYTES] = '\0';
	return true;
}

void session_lock_list(struct arena *arena, const struct paths *paths,
                       struct session_lock_notes *out)
{
	AUTO_CLOSEDIR DIR *dir = opendir(seats_dir(arena, paths));
	struct session_lock_note note;

	for (struct dirent *entry; dir && (entry = file_next_entry(dir));)
		if (sha256_is_hex(entry->d_name) && read_note(dirfd(dir), entry->d_name, &note))
			*LIST_ADD(arena, out) = note;
}

int session_lock_listen(const struct paths *paths, const char *name, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };

	return channel_listen(seats_dir(&arena, paths), socket_name(&arena, name), err);
}

int session_lock_connect(const struct paths *paths, const char *name, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	int fd = channel_connect(seats_dir(&arena, paths), socket_name(&arena, name), err);

	if (fd < 0 && (err->errnum == ENOENT || err->errnum == ECONNREFUSED))
		err->kind = ERROR_NOT_FOUND;
	return fd;
}
