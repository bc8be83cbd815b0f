/* reuse.c - making a per-call sandbox as good as new. */
#include "session/reuse.h"

#include <string.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "base/tree.h"

/* What was written to an overlay cannot be taken back, and a bind would keep its source busy. */
static bool has_only_disks(const struct spec *spec)
{
	for (size_t i = 0; i < spec->mounts.count; i++)
		if (spec->mounts.items[i].kind != MOUNT_DISK)
			return false;
	return !spec->writable;
}

/* A connection in TIME_WAIT would keep the next command from listening on its port. */
static bool has_old_connections(const struct sandbox *sandbox)
{
	char text[1024];

	return file_peek(sandbox->root_fd, "proc/1/net/sockstat", text, sizeof(text)) < 0 ||
	       !strstr(text, " tw 0 ");
}

static bool empty_directory(int fd)
{
	AUTO_CLOSEDIR DIR *dir = file_open_dir(fd, ".");
	struct error ignored;

	for (struct dirent *entry; dir && (entry = file_next_entry(dir));)
		if (tree_remove(fd, entry->d_name, &ignored) < 0)
			return false;
	return dir;
}

/* Sockets and extended attributes, which a restored workspace would not have. */
static int refuse_unsaved(void *context, const struct tree_entry *entry, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *path = arena_format(&arena, "/proc/self/fd/%d/%s", entry->dir_fd, entry->name);
	const ssize_t *usual_bytes = context;

	if (S_ISSOCK(entry->stat.st_mode) || llistxattr(path, NULL, 0) > *usual_bytes)
		return error_set(err, ERROR_REFUSED, "%s is not as it was saved", entry->name);
	return 0;
}

static bool reset_disk(const struct sandbox *sandbox, const struct mount_point *disk)
{
	AUTO_CLOSE int fd =
		file_open_in_root(sandbox->root_fd, disk->target, O_RDONLY | O_DIRECTORY, 0);
	AUTO_CLOSE int code_fd = openat(sandbox->code_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	/* A security module labels every file. */
	ssize_t usual_bytes = flistxattr(code_fd, NULL, 0);
	const struct tree_visitor check = { .enter = refuse_unsaved, .context = &usual_bytes };
	struct error ignored;

	if (fd < 0 || (strcmp(disk->target, SPEC_WORKSPACE) != 0 &&
	               (fchmod(fd, disk->mode) < 0 || !empty_directory(fd))))
		return false;
	return tree_walk(fd, ".", &check, &ignored) == 0;
}

bool reuse_reset(struct instance *instance, const struct spec *spec)
{
	const struct sandbox *sandbox = &instance->sandbox;
	struct error ignored;

	if (!instance_is_open(instance) || !has_only_disks(spec) ||
	    (!spec->host_network && has_old_connections(sandbox)) ||
	    !empty_directory(sandbox->code_fd))
		return false;
	for (size_t i = 0; i < spec->mounts.count; i++)
		if (!reset_disk(sandbox, &spec->mounts.items[i]))
			return false;
	ports_close(&instance->ports);
	instance->ports.host_network = spec->host_network;
	/* A noticed call may have made an IPC object, which outlasts its process. */
	return sandbox_freeze(sandbox, false, &ignored) == 0;
}
