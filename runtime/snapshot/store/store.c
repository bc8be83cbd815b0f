/* store.c - what all stores share: choosing one, its password, its format and its locks. */
#include "snapshot/store/store.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/sha256.h"
#include "snapshot/format.h"

enum { LOCK_RETRY_US = 3000, RENEWALS_PER_TIMEOUT = 5 };

static const struct store_driver *const drivers[] = {
	[STORE_DIRECTORY] = &store_directory,
	[STORE_REDIS] = &store_redis,
	[STORE_MYSQL] = &store_mysql,
};

static int blame(const struct store *store, int status, struct error *err)
{
	if (status >= 0)
		return status;
	error_wrap(err, "store %s", store->address.text);
	return -1;
}

static int find_password(struct store *store, const char *file, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *variable = getenv(SESSION_PASSWORD_VARIABLE);

	if (variable && *variable)
		store->password = variable;
	if (store->password || !file || store->address.kind == STORE_DIRECTORY)
		return 0;
	if (file_read(AT_FDCWD, file, 4096, &text, err) < 0)
		return error_wrap(err, "password_file");

	const char *start = file_skip_mark(text.data);
	start += strspn(start, "\r\n");
	if (!*start)
		return error_set(err, ERROR_INVALID, "password_file %s is empty", file);
	store->password = arena_copy(&store->arena, start, strcspn(start, "\r\n"));
	return 0;
}

/* `witness`, if not NULL, is the local file which says that this host has seen the store in use.
 * Without it, a disk that is not mounted, or a server that has lost its data, would pass for a new
 * store. */
static int check_format(struct store *store, const char *witness, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	int found = store_get(store, "store", "format", &text, err);

	if (found == STORE_ABSENT && witness)
		return error_set(
			err, ERROR_SYSTEM,
			"store %s is empty, though it has held sessions; mount it or bring its "
			"data back, or remove %s to start afresh",
			store->address.text, witness);
	if (found == STORE_ABSENT) {
		format_begin(&text, "store");
		return store_swap(store, "store", "format", NULL, &text, err) < 0 ? -1 : 0;
	}
	return found < 0 ? -1 : blame(store, format_check(&text, "store", err) < 0 ? -1 : 0, err);
}

static int connect_driver(struct store *store, const char *witness, struct error *err)
{
	store->driver = drivers[store->address.kind];
	store->renewed_us = clock_now_us();
	if (blame(store, store->driver->open(store, err), err) == 0 &&
	    check_format(store, witness, err) == 0)
		return 0;
	store_close(store);
	return -1;
}

int store_open_directory(const char *path, struct store *out, struct error *err)
{
	*out = (struct store){ .address.kind = STORE_DIRECTORY };
	out->address.text = arena_text(&out->arena, path);
	return connect_driver(out, NULL, err);
}

int store_open(const struct settings *settings, const char *owner, struct store *out,
               struct error *err)
{
	const struct session_settings *sessions = &settings->sessions;
	const char *text = sessions->store.text;
	AUTO_ARENA struct arena arena = { 0 };

	if (paths_make(settings->paths.state, err) < 0)
		return -1;
	if (!text)
		return store_open_directory(
			arena_format(&arena, "%s/sessions", settings->paths.state), out, err);

	const char *witness = arena_format(&arena, "%s/store-%.16s", settings->paths.state,
	                                   sha256_of(text, strlen(text)).text);
	/* Before the store is read: another caller may set it up in between. */
	bool was_used = access(witness, F_OK) == 0;

	*out = (struct store){ .address = sessions->store,
		               .timeout_ms = sessions->claim_timeout_ms };
	out->owner = arena_text(&out->arena, owner);
	if (find_password(out, sessions->password_file, err) < 0 ||
	    connect_driver(out, was_used ? witness : NULL, err) < 0) {
		store_close(out);
		return -1;
	}
	/* Best effort: a full local disk must not keep a store elsewhere from working. */
	AUTO_CLOSE int fd = open(witness, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	(void)fd;
	return 0;
}

void store_close(struct store *store)
{
	if (store->state)
		store->driver->close(store);
	arena_free(&store->arena);
	*store = (struct store){ 0 };
}

int store_get(struct store *store, const char *folder, const char *name, struct buffer *out,
              struct error *err)
{
	out->size = 0;
	buffer_add(out, "", 0);
	if (store_tend(store, err) < 0)
		return -1;
	return blame(store, store->driver->get(store, folder, name, out, err), err);
}

int store_put(struct store *store, const char *folder, const char *name, const struct buffer *value,
              struct error *err)
{
	if (store_tend(store, err) < 0)
		return -1;
	return blame(store, store->driver->put(store, folder, name, value, err), err);
}

int store_remove(struct store *store, const char *folder, const char *name, struct error *err)
{
	if (store_tend(store, err) < 0)
		return -1;
	return blame(store, store->driver->remove(store, folder, name, err), err);
}

int store_sync(struct store *store, struct error *err)
{
	return store->driver->sync ? blame(store, store->driver->sync(store, err), err) : 0;
}

int store_swap(struct store *store, const char *folder, const char *name, const struct buffer *old,
               const struct buffer *value, struct error *err)
{
	if (store_sync(store, err) < 0)
		return -1;
	return blame(store, store->driver->swap(store, folder, name, old, value, err), err);
}

int store_list(struct store *store, const char *folder, struct arena *arena, struct strings *out,
               struct error *err)
{
	return blame(store, store->driver->list(store, folder, arena, out, err), err);
}

int store_sweep(struct store *store, const char *folder, struct error *err)
{
	return store->driver->sweep ? blame(store, store->driver->sweep(store, folder, err), err)
	                            : 0;
}

int store_try_lock(struct store *store, const char *name, struct error *err)
{
	if (store->lock_count == STORE_MAX_LOCKS)
		abort();
	if (store_tend(store, err) < 0)
		return -1;

	int taken = blame(store, store->driver->try_lock(store, name, err), err);
	if (taken > 0)
		snprintf(store->locks[store->lock_count++], sizeof(store->locks[0]), "%s", name);
	return taken;
}

int store_lock(struct store *store, const char *name, uint64_t wait_ms, struct error *err)
{
	uint64_t deadline_us = clock_now_us() + wait_ms * 1000;
	int taken;

	while ((taken = store_try_lock(store, name, err)) == 0) {
		if (clock_now_us() >= deadline_us)
			return error_set(err, ERROR_BUSY,
			                 "store %s: another has held the lock %s for %s; raise "
			                 "[sessions] wait_timeout to wait longer",
			                 store->address.text, name,
			                 units_format(UNIT_MS, wait_ms).text);
		usleep(LOCK_RETRY_US);
	}
	return taken < 0 ? -1 : 0;
}

int store_unlock(struct store *store, const char *name, struct error *err)
{
	for (size_t i = 0; i < store->lock_count; i++)
		if (strcmp(store->locks[i], name) == 0)
			memmove(store->locks[i], store->locks[--store->lock_count],
			        sizeof(store->locks[0]));
	return blame(store, store->driver->unlock(store, name, err), err);
}

int store_is_locked(struct store *store, const char *name, struct error *err)
{
	return blame(store, store->driver->is_locked(store, name, err), err);
}

int store_tend(struct store *store, struct error *err)
{
	uint64_t now_us = clock_now_us();

	if (!store->driver->renew ||
	    now_us - store->renewed_us < store->timeout_ms * 1000 / RENEWALS_PER_TIMEOUT)
		return 0;
	store->renewed_us = now_us;
	return blame(store, store->driver->renew(store, err), err);
}
