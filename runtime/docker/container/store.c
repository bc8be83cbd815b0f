/* store.c - the directories, names and records of containers. */
#include "docker/container/store.h"

#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/tree.h"
#include "docker/notation.h"

#define RECORD_FILE "container.json"
#define HEX_DIGITS "0123456789abcdef"

enum { RECORD_VERSION = 1, RECORD_MAX_BYTES = 64 << 20, LINGER_SECONDS = 60 };

char *id_new(struct arena *arena)
{
	char *id = arena_alloc(arena, ID_SIZE + 1);

	if (getrandom(id, ID_SIZE, 0) != ID_SIZE)
		abort();
	for (size_t i = 0; i < ID_SIZE; i++)
		id[i] = HEX_DIGITS[id[i] & 15];
	/* A short id is also a host name, and one of digits alone would read as an address. */
	if (strspn(id, "0123456789") >= SHORT_ID_SIZE)
		id[0] = 'a';
	return id;
}

bool id_is_whole(const char *text)
{
	return strspn(text, HEX_DIGITS) == ID_SIZE && !text[ID_SIZE];
}

int store_open(struct store *store, struct error *err)
{
	if (settings_load(&store->arena, &store->settings, err) < 0)
		return -1;

	const char *path =
		arena_format(&store->arena, "%s/containers", store->settings.paths.state);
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

void store_close(struct store *store)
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

int store_list(struct store *store, struct strings *ids, struct error *err)
{
	return list_ids(store, ".", ids, err);
}

static bool still_lingers(struct store *store, const char *place)
{
	struct stat info;

	return fstatat(store->fd, place, &info, 0) == 0 &&
	       time_now_ns() / NS_PER_SECOND - info.st_ctime < LINGER_SECONDS;
}

void store_sweep(struct store *store)
{
	struct strings ids = { 0 };
	struct error ignored; /* the next sweep tries again */

	list_ids(store, "removed", &ids, &ignored);
	for (size_t i = 0; i < ids.count; i++) {
		const char *place = arena_format(&store->arena, "removed/%s", ids.items[i]);
		if (!still_lingers(store, place))
			tree_remove(store->fd, place, &ignored);
	}
}

static int no_such(const char *reference, struct error *err)
{
	return error_set(err, ERROR_NOT_FOUND, "No such container: %s", reference);
}

static void describe(struct container *container, const char *id)
{
	struct arena *arena = &container->store->arena;
	const char *name = document_text(container->record, "Name");

	container->id = id;
	container->name = arena_text(arena, name + (*name == '/'));
	container->path = arena_format(arena, "%s/%s", container->store->path, id);
}

static int read_record(struct container *container, const char *id, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (file_read(container->dir_fd, RECORD_FILE, RECORD_MAX_BYTES, &text, err) < 0)
		return err->errnum == ENOENT ? no_such(id, err) : -1;
	container->record = json_loadb(text.data, text.size, 0, NULL);
	describe(container, id);

	int64_t version = document_integer(container->record, "Tuckbox.Version");
	if (version > RECORD_VERSION)
		return error_set(
			err, ERROR_UNSUPPORTED,
			"container %.12s has format %lld, and this tuckbox reads %d; use the "
			"newer tuckbox",
			id, (long long)version, RECORD_VERSION);
	if (version < 1)
		return error_set(err, ERROR_SYSTEM,
		                 "the record of container %.12s is damaged; delete %s", id,
		                 container->path);
	return 0;
}

void container_set_exited(struct container *container, int exit_code, const char *why)
{
	json_t *state = document_get(container->record, "State");

	document_set(state, "Status", json_string("exited"));
	document_set(state, "Running", json_false());
	document_set(state, "Pid", json_integer(0));
	document_set(state, "ExitCode", json_integer(exit_code));
	document_set(state, "Error", document_string(why));
	document_set(state, "FinishedAt", json_string(time_format(time_now_ns()).text));
}

/* With no holder, a record that says "running" is of a holder that was killed, or of an earlier
 * boot. The sandbox went with it. */
static int read_unheld(struct container *container, const char *id, struct error *err)
{
	struct stat info;

	if (read_record(container, id, err) < 0)
		return -1;
	if (!document_true(container->record, "State.Running"))
		return 0;
	container_set_exited(container, 137, "the process that held the container was killed");
	if (fstat(container->dir_fd, &info) == 0)
		document_set(container->record, "State.FinishedAt",
		             json_string(time_format(info.st_mtime * NS_PER_SECOND).text));
	if (!document_true(container->record, "HostConfig.AutoRemove"))
		return 0;
	return container_delete(container, true, err) < 0 ? -1 : no_such(id, err);
}

int container_adopt(struct store *store, const char *id, int dir_fd, struct container *out,
                    struct error *err)
{
	*out = (struct container){ .store = store, .dir_fd = dir_fd };
	return read_unheld(out, id, err);
}

static int load(struct store *store, const char *place, struct container *out, struct error *err)
{
	const char *id = place + strlen(place) - ID_SIZE;

	container_close(out);
	*out = (struct container){ .store = store, .removed = id != place };
	out->dir_fd = openat(store->fd, place, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (out->dir_fd < 0)
		return errno == ENOENT ? no_such(id, err)
		                       : error_errno(err, "open container %s", id);
	if (out->removed || flock(out->dir_fd, LOCK_SH | LOCK_NB) < 0)
		return read_record(out, id, err);

	int status = read_unheld(out, id, err);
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
	if (!*prefix || prefix[strspn(prefix, HEX_DIGITS)] || store_list(store, &ids, err) < 0)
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

		int64_t finished_ns = time_of(document_text(out->record, "State.FinishedAt"));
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
	json_decref(container->record);
	container->record = NULL;
}

/* An exchange avoids the flush with which ext4 answers a rename over a file. */
int container_write(const struct container *container, const char *file, const json_t *document,
                    struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	const char *draft = arena_format(&arena, "%s.draft", file);
	int dir_fd = container->dir_fd;
	AUTO_CLOSE int fd = openat(dir_fd, draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	document_dump(&text, document, 0);
	if (fd < 0 || file_write_fd(fd, text.data, text.size) < 0 ||
	    (renameat2(dir_fd, draft, dir_fd, file, RENAME_EXCHANGE) == 0
	             ? unlinkat(dir_fd, draft, 0)
	             : renameat(dir_fd, draft, dir_fd, file)) < 0)
		return error_errno(err, "write %s/%s", container->path, file);
	return 0;
}

int container_save(const struct container *container, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };

	/* One that removes itself need not outlast a crash. */
	if (document_true(container->record, "HostConfig.AutoRemove"))
		return container_write(container, RECORD_FILE, container->record, err);
	document_dump(&text, container->record, 0);
	return file_replace(arena_format(&arena, "%s/" RECORD_FILE, container->path), text.data,
	                    text.size, err);
}

/* Names are given and freed under this lock. */
static int lock_names(struct store *store, struct error *err)
{
	AUTO_CLOSE int fd = openat(store->fd, "names", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0)
		return error_errno(err, "lock %s/names", store->path);
	return take_fd(&fd);
}

static int lease_name(const struct container *container, struct error *err)
{
	struct store *store = container->store;
	AUTO_CONTAINER struct container rival = CONTAINER_NONE;
	const char *id = id_of_name(store, container->name);

	/* Looking at a container removes it if that was its dead holder's duty. */
	if (id)
		load(store, id, &rival, err);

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
	/* The container comes into being with this rename: whole, and with its name. */
	if (renameat(AT_FDCWD, container->path, store->fd, container->id) < 0)
		return error_errno(err, "create container %s", container->name);
	return 0;
}

int container_add(struct store *store, json_t *record, struct container *out, struct error *err)
{
	const char *id = arena_text(&store->arena, document_text(record, "Id"));
	struct error ignored;

	container_close(out);
	*out = (struct container){ .store = store, .dir_fd = -1, .record = json_incref(record) };
	document_set(record, "Tuckbox.Version", json_integer(RECORD_VERSION));
	describe(out, id);

	/* It is built in removed/, where the sweep finds what a killed caller left. */
	const char *home = out->path;
	out->path = arena_format(&store->arena, "%s/removed/%s", store->path, id);
	if (mkdir(out->path, 0700) < 0 ||
	    (out->dir_fd = open(out->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		return error_errno(err, "create %s", out->path);
	if (container_save(out, err) < 0 || lease_name(out, err) < 0) {
		tree_remove(AT_FDCWD, out->path, &ignored);
		return -1;
	}
	out->path = home;
	return 0;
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

	if (linger)
		container_save(container, err);
	if (withdraw(container, place, err) < 0)
		return -1;
	if (linger)
		return tree_remove(container->dir_fd, "files", err);
	unlinkat(container->dir_fd, RECORD_FILE, 0);
	return tree_remove(store->fd, place, err);
}
