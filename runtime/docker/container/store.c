/* store.c - the directories, names and records of containers. */
#include "docker/container/store.h"

#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/tree.h"
#include "catalog/catalog.h"
#include "docker/notation.h"

#define RECORD_FILE "container.json"
#define RESERVE_FILE "container.json.reserve"

enum { RECORD_MAX_BYTES = 64 << 20, LINGER_SECONDS = 60, LOCK_WAIT_US = 10000000 };

/* The most by which a record grows at exit: an error text with every byte escaped. */
enum { EXIT_GROWTH_BYTES = 8192 };

int container_store_open(struct store *store, struct error *err)
{
	if (settings_load(&store->arena, &store->settings, err) < 0)
		return -1;

	const char *path = store->settings.paths.containers;
	if (paths_make(path, err) < 0)
		return -1;
	store->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (store->fd < 0)
		return error_errno(err, "open %s", path);
	store->path = path;
	if (file_make_dirs(store->fd, "names", 0700, err) < 0)
		return -1;
	return file_make_dirs(store->fd, "removed", 0700, err);
}

void container_store_close(struct store *store)
{
	if (store->path)
		close(store->fd);
	arena_free(&store->arena);
}

static int list_ids(struct store *store, const char *folder, struct strings *ids, struct error *err)
{
	AUTO_CLOSEDIR DIR *dir = file_open_dir(store->fd, folder);

	if (!dir)
		return error_errno(err, "list %s/%s", store->path, folder);
	for (struct dirent *entry; (entry = file_next_entry(dir));)
		if (id_is_whole(entry->d_name))
			strings_add(&store->arena, ids, arena_text(&store->arena, entry->d_name));
	return 0;
}

int container_store_list(struct store *store, struct strings *ids, struct error *err)
{
	return list_ids(store, ".", ids, err);
}

static bool still_lingers(struct store *store, const char *place)
{
	struct stat info;

	return fstatat(store->fd, place, &info, 0) == 0 &&
	       time_now_ns() / NS_PER_SECOND - info.st_ctime < LINGER_SECONDS;
}

static int no_such(const char *reference, struct error *err)
{
	return error_set(err, ERROR_NOT_FOUND, "No such container: %s", reference);
}

static int read_record(struct container *container, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *id = container->id;

	if (file_read(container->dir_fd, RECORD_FILE, RECORD_MAX_BYTES, &text, err) < 0)
		return err->errnum == ENOENT ? no_such(id, err) : -1;

	int status =
		container_from_record(&container->store->arena,
	                              json_loadb(text.data, text.size, 0, NULL), container, err);
	container->id = id;
	return status;
}

void container_set_exited(struct container *container, int exit_code, const char *why)
{
	struct container_state *state = &container->state;

	state->status = STATE_EXITED;
	state->pid = 0;
	state->paused = false;
	state->ports.count = 0;
	state->exit_code = exit_code;
	state->error = arena_text(&container->store->arena, why);
	state->finished_ns = time_now_ns();
}

/* With no monitor, a record that says "running" is from a monitor that was killed, or from an
 * earlier boot. The sandbox ended with that monitor. */
static int read_unmonitored(struct container *container, struct error *err)
{
	struct stat info;

	if (read_record(container, err) < 0)
		return -1;
	if (!container_is_running(container))
		return 0;
	container_set_exited(container, 137,
	                     "the container's monitor ended without recording an exit");
	if (fstat(container->dir_fd, &info) == 0)
		container->state.finished_ns = (int64_t)info.st_mtime * NS_PER_SECOND;
	if (!container->config.auto_remove)
		return 0;
	return container_delete(container, true, err) < 0 ? -1 : no_such(container->id, err);
}

/* `place` is ID or removed/ID. */
static int open_directory(struct store *store, const char *place, struct container *out,
                          struct error *err)
{
	const char *id = place + strlen(place) - ID_SIZE;

	container_close(out);
	*out = (struct container){ .id = id,
		                   .store = store,
		                   .path = arena_format(&store->arena, "%s/%s", store->path, id),
		                   .dir_fd = openat(store->fd, place,
		                                    O_RDONLY | O_DIRECTORY | O_CLOEXEC),
		                   .removed = id != place };
	if (out->dir_fd >= 0)
		return 0;
	return errno == ENOENT ? no_such(id, err) : error_errno(err, "open container %s", id);
}

int container_adopt(struct store *store, const char *id, struct container *out, struct error *err)
{
	uint64_t deadline_us = clock_now_us() + LOCK_WAIT_US;

	if (open_directory(store, id, out, err) < 0)
		return -1;
	/* Readers hold the lock for a moment, and so does a monitor that is leaving. */
	while (flock(out->dir_fd, LOCK_EX | LOCK_NB) < 0) {
		if (errno != EWOULDBLOCK || clock_now_us() > deadline_us)
			return error_errno(err, "lock %s", out->path);
		usleep(1000);
	}
	/* That monitor may have removed the container. */
	return access(out->path, F_OK) < 0 ? no_such(id, err) : read_unmonitored(out, err);
}

bool container_has_monitor(const struct container *container)
{
	AUTO_CLOSE int fd = open(container->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0;
}

static int load(struct store *store, const char *place, struct container *out, struct error *err)
{
	if (open_directory(store, place, out, err) < 0)
		return -1;
	if (out->removed || flock(out->dir_fd, LOCK_SH | LOCK_NB) < 0)
		return read_record(out, err);

	int status = read_unmonitored(out, err);
	flock(out->dir_fd, LOCK_UN);
	return status;
}

static const char *id_of_name(struct store *store, const char *name)
{
	const char *link = arena_format(&store->arena, "names/%s", name);
	char *id = arena_alloc(&store->arena, ID_SIZE + 2);

	if (strchr(name, '/') || readlinkat(store->fd, link, id, ID_SIZE + 1) < 0)
		return NULL;
	return id_is_whole(id) ? id : NULL;
}

static const char *id_of_prefix(struct store *store, const char *prefix, struct error *err)
{
	struct strings ids = { 0 };
	const char *found = NULL;

	no_such(prefix, err);
	if (!*prefix || prefix[strspn(prefix, HEX_DIGITS)] ||
	    container_store_list(store, &ids, err) < 0)
		return NULL;
	for (size_t i = 0; i < ids.count; i++) {
		if (strncmp(ids.items[i], prefix, strlen(prefix)) != 0)
			continue;
		if (found) {
			error_set(err, ERROR_INVALID, "multiple IDs found with provided prefix: %s",
			          prefix);
			return NULL;
		}
		found = ids.items[i];
	}
	return found;
}

int container_find(struct store *store, const char *reference, struct container *out,
                   struct error *err)
{
	const char *id = id_of_name(store, reference + (*reference == '/'));

	if (!id && id_is_whole(reference))
		id = arena_text(&store->arena, reference);
	if (!id && !(id = id_of_prefix(store, reference, err)))
		return -1;
	if (load(store, id, out, err) < 0)
		return err->kind == ERROR_NOT_FOUND ? no_such(reference, err) : -1;
	return 0;
}

int container_find_recent(struct store *store, const char *reference, struct container *out,
                          struct error *err)
{
	struct strings ids = { 0 };
	const char *newest = NULL;
	int64_t newest_ns = 0;

	if (container_find(store, reference, out, err) == 0)
		return 0;
	if (err->kind != ERROR_NOT_FOUND || list_ids(store, "removed", &ids, err) < 0)
		return -1;
	for (size_t i = 0; i < ids.count; i++) {
		const char *place = arena_format(&store->arena, "removed/%s", ids.items[i]);
		if (!still_lingers(store, place) || load(store, place, out, err) < 0)
			continue;

		int64_t finished_ns = out->state.finished_ns;
		bool by_id = strlen(reference) >= SHORT_ID_SIZE &&
		             strncmp(out->id, reference, strlen(reference)) == 0;
		if ((by_id || strcmp(out->name, reference) == 0) && finished_ns > newest_ns) {
			newest = place;
			newest_ns = finished_ns;
		}
	}
	return newest ? load(store, newest, out, err) : no_such(reference, err);
}

void container_close(struct container *container)
{
	close_slot(&container->dir_fd);
	json_decref(container->document);
	container->document = NULL;
}

/* `draft` is not truncated first, so that space which was reserved in it is used. An exchange
 * avoids the flush with which ext4 answers a rename over a file. Sets errno. */
static int replace_file(int dir_fd, const char *file, const char *draft, const struct buffer *text,
                        bool durable)
{
	AUTO_CLOSE int fd = openat(dir_fd, draft, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 || file_write_fd(fd, text->data, text->size) < 0 ||
	    ftruncate(fd, (off_t)text->size) < 0 || (durable && fsync(fd) < 0))
		return -1;
	if (renameat2(dir_fd, draft, dir_fd, file, RENAME_EXCHANGE) == 0)
		return unlinkat(dir_fd, draft, 0);
	return renameat(dir_fd, draft, dir_fd, file);
}

int container_write(const struct container *container, const char *file, json_t *document,
                    struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *draft = arena_format(&container->store->arena, "%s.draft", file);

	document_dump(&text, document, 0);
	json_decref(document);
	if (replace_file(container->dir_fd, file, draft, &text, false) < 0)
		return error_errno(err, "write %s/%s", container->path, file);
	return 0;
}

static int reserve_space(int dir_fd, size_t size)
{
	AUTO_CLOSE int fd = openat(dir_fd, RESERVE_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	return fd < 0 || (errno = posix_fallocate(fd, 0, (off_t)size)) ? -1 : 0;
}

int container_save(const struct container *container, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	json_auto_t *record = container_to_record(container);
	bool running = container_is_running(container);

	/* A container that removes itself need not outlast a crash. */
	document_dump(&text, record, 0);
	if ((running && reserve_space(container->dir_fd, text.size + EXIT_GROWTH_BYTES) < 0) ||
	    replace_file(container->dir_fd, RECORD_FILE,
	                 running ? RECORD_FILE ".draft" : RESERVE_FILE, &text,
	                 !container->config.auto_remove) < 0)
		return error_errno(err, "write %s/" RECORD_FILE, container->path);
	return 0;
}

/* Names are given and freed under this lock. */
static int lock_names(struct store *store, struct error *err)
{
	AUTO_CLOSE int fd = openat(store->fd, "names", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0)
		return error_errno(err, "lock %s/names", store->path);
	return take_fd(&fd);
}

/* Whether it is the record of a container that removed itself a moment ago. */
static bool is_kept(struct store *store, const char *place, struct container *container)
{
	struct error ignored;

	return still_lingers(store, place) && read_record(container, &ignored) == 0 &&
	       container->config.auto_remove && container->state.status == STATE_EXITED;
}

void container_store_sweep(struct store *store)
{
	struct strings ids = { 0 };
	struct error ignored; /* the next sweep tries again */
	int names_fd = lock_names(store, &ignored);

	if (names_fd < 0)
		return;
	list_ids(store, "removed", &ids, &ignored);
	close(names_fd);
	for (size_t i = 0; i < ids.count; i++) {
		const char *place = arena_format(&store->arena, "removed/%s", ids.items[i]);
		AUTO_CONTAINER struct container container = CONTAINER_NONE;

		if (open_directory(store, place, &container, &ignored) == 0 &&
		    flock(container.dir_fd, LOCK_EX | LOCK_NB) == 0 &&
		    !is_kept(store, place, &container))
			tree_remove(store->fd, place, &ignored);
	}
}

/* Links the container's name to it, and returns the lock. */
static int link_name(const struct container *container, struct error *err)
{
	struct store *store = container->store;
	AUTO_CONTAINER struct container other = CONTAINER_NONE;
	const char *id = id_of_name(store, container->name);

	/* Loading a container with --rm whose monitor was killed removes it, and frees the name. */
	if (id)
		load(store, id, &other, err);

	AUTO_CLOSE int names_fd = lock_names(store, err);
	if (names_fd < 0)
		return -1;
	id = id_of_name(store, container->name);
	if (id && faccessat(store->fd, id, F_OK, 0) == 0)
		return error_set(
			err, ERROR_BUSY,
			"Conflict. The container name \"/%s\" is already in use by container "
			"\"%s\". You have to remove (or rename) that container to be able to "
			"reuse that name.",
			container->name, id);
	unlinkat(names_fd, container->name, 0);
	if (symlinkat(container->id, names_fd, container->name) < 0)
		return error_errno(err, "create %s/names/%s", store->path, container->name);
	return take_fd(&names_fd);
}

static int take_name(const struct container *container, struct error *err)
{
	AUTO_CLOSE int names_fd = link_name(container, err);

	if (names_fd < 0)
		return -1;
	/* This rename makes the container visible, complete and with its name. */
	if (renameat(AT_FDCWD, container->path, container->store->fd, container->id) < 0)
		return error_errno(err, "create container %s", container->name);
	return 0;
}

/* Under the lock of the names, so that no sweep lists the directory before it is locked. */
static int make_locked_directory(struct container *container, struct error *err)
{
	AUTO_CLOSE int names_fd = lock_names(container->store, err);

	if (names_fd < 0)
		return -1;
	if (mkdir(container->path, 0700) < 0 ||
	    (container->dir_fd = open(container->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 ||
	    flock(container->dir_fd, LOCK_SH) < 0)
		return error_errno(err, "create %s", container->path);
	return 0;
}

int container_add(struct container *container, struct error *err)
{
	struct store *store = container->store;
	const char *id = container->id;
	struct error ignored;

	/* It is built in removed/, where the sweep finds what a killed caller left. */
	const char *final_path = container->path;
	container->path = arena_format(&store->arena, "%s/removed/%s", store->path, id);
	if (make_locked_directory(container, err) < 0)
		return -1;
	if (container_save(container, err) < 0 || take_name(container, err) < 0) {
		tree_remove(AT_FDCWD, container->path, &ignored);
		return -1;
	}
	flock(container->dir_fd, LOCK_UN);
	container->path = final_path;
	return 0;
}

int container_rename(struct container *container, const char *name, struct error *err)
{
	struct container renamed = *container;

	renamed.name = name;
	renamed.expires = false;

	AUTO_CLOSE int names_fd = link_name(&renamed, err);
	if (names_fd < 0)
		return -1;

	int status = container_save(&renamed, err);
	unlinkat(names_fd, status < 0 ? name : container->name, 0);
	if (status == 0)
		*container = renamed;
	return status;
}

static int withdraw(struct container *container, const char *place, struct error *err)
{
	struct store *store = container->store;
	AUTO_CLOSE int names_fd = lock_names(store, err);

	if (names_fd < 0)
		return -1;
	if (renameat(store->fd, container->id, store->fd, place) == 0)
		unlinkat(names_fd, container->name, 0);
	else if (errno != ENOENT)
		return error_errno(err, "remove %s", container->path);
	container->removed = true;
	return 0;
}

int container_delete(struct container *container, bool linger, struct error *err)
{
	struct store *store = container->store;
	const char *place = arena_format(&store->arena, "removed/%s", container->id);
	const char *path = container->path, *digest = strchr(container->image_id ?: "", ':');

	if (linger)
		container_save(container, err);
	if (withdraw(container, place, err) < 0)
		return -1;
	if (digest)
		catalog_unpin(&store->settings.paths, digest + 1, path);
	if (linger)
		return tree_remove(container->dir_fd, "files", err);
	unlinkat(container->dir_fd, RECORD_FILE, 0);
	return tree_remove(store->fd, place, err);
}
