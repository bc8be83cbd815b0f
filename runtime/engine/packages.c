/* packages.c - finding the layers that hold a run's packages.
 *
 * Debian's packages make one layer, and the language's a second on top of it, so that a compiler
 * or a library from the first is there when the second is built. */
#include "engine/packages.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/channel.h"
#include "base/file.h"
#include "base/spawn.h"
#include "engine/package_layer.h"

#define DEBIAN_PREFIX "apt:"

enum { MAX_SPECS = 1024, USE_STEP_S = 60, SLOW_FAILURE_S = 5, RETRY_S = 3600 };

static int await_installer(const struct run *run, int channel, struct package_order *order,
                           struct error *err)
{
	struct pollfd waits[] = { { channel, POLLIN, 0 },
		                  { run->streams.cancel_fd, run->streams.cancel_events, 0 } };
	AUTO_BUFFER struct buffer bytes = { 0 };
	AUTO_MESSAGE struct message done = { 0 };
	struct wire writer = wire_writer(&bytes);

	package_order_wire(&writer, order);
	if (channel_send(channel, PACKAGE_ORDER, bytes.data, bytes.size, err) < 0)
		return -1;
	if (TEMP_FAILURE_RETRY(poll(waits, ARRAY_SIZE(waits), -1)) > 0 && !waits[0].revents)
		return error_set(err, ERROR_SYSTEM, "cancelled while installing packages");
	if (channel_expect(channel, PACKAGE_DONE, 0, &done, err) == 0)
		return 0;
	if (err->errnum == EPIPE)
		return error_set(err, ERROR_SYSTEM, "the package installer was killed; try again");
	return -1;
}

static int install(struct arena *arena, const struct run *run, struct package_order *order,
                   struct error *err)
{
	const char *argv[] = { spawn_sibling(arena, PACKAGE_PROGRAM), "install", NULL };
	struct error ignored;
	int ends[2];

	if (access(argv[0], F_OK) < 0)
		return error_set(err, ERROR_UNSUPPORTED,
		                 "this build cannot install packages; run once with the same --pkg "
		                 "on a host with a full build, and export the image from there");
	if (channel_pair(ends, err) < 0)
		return -1;

	const int fds[] = { -1, -1, run->request->foreign ? -1 : STDERR_FILENO, ends[1] };
	pid_t pid = spawn_start(&(struct spawn){ .argv = argv,
	                                         .fds = fds,
	                                         .fd_count = ARRAY_SIZE(fds),
	                                         .new_session = true },
	                        err);
	close(ends[1]);
	int status = pid < 0 ? -1 : await_installer(run, ends[0], order, err);
	close(ends[0]);
	if (pid > 0)
		spawn_wait(pid, PACKAGE_PROGRAM, &ignored);
	return status;
}

/* For `tuckbox pkg prune`. Not at every run, to spare a board's flash. */
static void note_use(const char *record)
{
	struct stat file;

	if (stat(record, &file) == 0 && llabs((long long)time(NULL) - file.st_mtime) > USE_STEP_S)
		utimensat(AT_FDCWD, record, NULL, 0);
}

/* The old layer serves if this fails. An index that is slow to fail is not tried at every run. */
static void remake(struct arena *arena, const struct run *run, struct package_order *order,
                   const char *dir, struct package_layer *layer)
{
	const char *stamp = arena_format(arena, "%s/%s.retry", dir, order->key);
	const time_t began_s = time(NULL);
	struct package_layer made;
	struct error ignored;
	struct stat file;

	if (stat(stamp, &file) == 0 && llabs((long long)began_s - file.st_mtime) < RETRY_S)
		return;
	if (install(arena, run, order, &ignored) == 0 &&
	    package_layer_read(arena, dir, order->key, &made, &ignored) == 0)
		*layer = made;
	else if (time(NULL) - began_s > SLOW_FAILURE_S)
		file_replace(stamp, "", 0, &ignored);
}

static int add_layer(struct arena *arena, const struct run *run, struct package_order *order,
                     struct request *request, struct error *err)
{
	const char *dir = package_layer_dir(arena, &run->settings->paths, order->image_digest);
	struct package_layer layer;

	order->key = package_layer_key(arena, order, &order->specs);
	order->layers = request->layers;
	if (package_layer_read(arena, dir, order->key, &layer, err) < 0) {
		if (err->kind != ERROR_NOT_FOUND)
			return error_remedy(err, "remove it with `tuckbox pkg rm %.12s`",
			                    order->key);
		if (install(arena, run, order, err) < 0 ||
		    package_layer_read(arena, dir, order->key, &layer, err) < 0)
			return -1;
	} else if (package_layer_is_outdated(&layer)) {
		remake(arena, run, order, dir, &layer);
	}
	note_use(arena_format(arena, "%s/%s.ini", dir, order->key));
	request->layers = layer.paths;
	strings_extend(arena, &request->layers, &order->layers);
	strings_extend(arena, &request->layer_env, &layer.env);
	return 0;
}

/* Where the language has no installer of its own, as bash has not, every package is Debian's. */
static void divide(struct arena *arena, const struct strings *specs,
                   const struct language *language, struct strings *debian, struct strings *own)
{
	bool has_installer =
		language->name &&
		access(arena_format(arena, "%s/" INSTALLER_FILE, language->dir), F_OK) == 0;

	for (size_t i = 0; i < specs->count; i++) {
		const char *spec = specs->items[i];
		if (strncmp(spec, DEBIAN_PREFIX, strlen(DEBIAN_PREFIX)) == 0)
			strings_add(arena, debian, spec + strlen(DEBIAN_PREFIX));
		else
			strings_add(arena, has_installer ? own : debian, spec);
	}
}

int packages_add(struct arena *arena, const struct run *run, const struct plan *plan,
                 struct request *request, struct error *err)
{
	const struct strings *specs = &run->request->packages;
	struct package_order order = { .base = plan->image.digest,
		                       .kind = DEBIAN_PREFIX,
		                       .image_digest = plan->image.digest,
		                       .image_name = plan->image.name };
	struct strings own = { 0 };

	if (specs->count > MAX_SPECS)
		return error_set(err, ERROR_INVALID,
		                 "a run takes at most %d packages; put them in a file", MAX_SPECS);
	request->layers = plan->spec.layers;
	divide(arena, specs, &plan->language, &order.specs, &own);
	if (order.specs.count > 0 && add_layer(arena, run, &order, request, err) < 0)
		return -1;
	if (own.count == 0)
		return 0;
	order.base = order.key ?: order.base;
	order.kind = plan->language.name;
	order.installer_dir = plan->language.dir;
	order.specs = own;
	return add_layer(arena, run, &order, request, err);
}
