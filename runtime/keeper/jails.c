/* jails.c - the jails that the keeper has started. */
#include "keeper/jails.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/spawn.h"
#include "keeper/layer.h"

/* Heirs share an address layout, which must not last for ever. */
enum { MAX_GENERATIONS = 64 };

static int find_slot(struct keeper *keeper, uint32_t *out, struct error *err)
{
	bool taken[SHARED_USAGE_SLOTS] = { 0 };

	for (const struct jail_entry *jail = keeper->jails; jail; jail = jail->next)
		taken[jail->order.slot] = true;
	const bool *free_slot = memchr(taken, false, sizeof(taken));
	if (!free_slot)
		return error_set(err, ERROR_BUSY,
		                 "%d sandboxes are live already; wait, or end some",
		                 SHARED_USAGE_SLOTS);
	*out = (uint32_t)(free_slot - taken);
	if (keeper->shared_usage->slot_count <= *out)
		keeper->shared_usage->slot_count = *out + 1;
	return 0;
}

static int send_setup(const struct keeper *keeper, const struct cached_spec *cached, int link_fd,
                      struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct wire wire = wire_writer(&bytes);
	struct setup setup = { .spec = cached->spec,
		               .scratch_dir = keeper->scratch_dir,
		               .host_id = keeper_host_id(keeper),
		               .controllers = keeper->facts.controllers,
		               .server_count =
		                       keeper->facts.fuse ? (uint32_t)cached->layers.count : 0 };
	struct stat files[SPEC_MAX_LAYERS];

	for (size_t i = 0; i < cached->layers.count; i++) {
		strings_add(&arena, &setup.layer_dirs, cached->layers.items[i]->dir);
		files[i] = cached->layers.items[i]->identity;
	}
	setup.stamp = sandbox_stamp(keeper->build, &cached->key, files, cached->layers.count);
	wire_setup(&wire, &setup);
	return channel_send(link_fd, SETUP_BEGIN, bytes.data, bytes.size, err);
}

static int open_pair(int *ours, int *theirs, struct error *err)
{
	int ends[2];

	if (channel_pair(ends, err) < 0)
		return error_remedy(err, "raise `ulimit -Hn`, or end some sandboxes");
	*ours = ends[0];
	*theirs = ends[1];
	return 0;
}

static int send_order(const struct cached_spec *cached, struct jail_entry *jail, int channel,
                      struct error *err)
{
	jail->order.leave_heir = cached->uses > 1 && !cached->spec.writable &&
	                         jail->process.generation < MAX_GENERATIONS;
	return channel_send_fds(jail->process.link_fd, SETUP_ORDER, &jail->order,
	                        sizeof(jail->order), &channel, 1, err);
}

/* Started afresh, so nothing in the sandbox is a copy of a process that knew another's data. */
static int start_jail(const struct keeper *keeper, const struct cached_spec *cached,
                      struct jail_entry *jail, int channel, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSE int link_fd = -1;

	jail->process = (struct heir){ .link_fd = -1 };
	if (open_pair(&jail->process.link_fd, &link_fd, err) < 0 ||
	    send_setup(keeper, cached, jail->process.link_fd, err) < 0 ||
	    send_order(cached, jail, channel, err) < 0)
		return -1;
	int fds[SETUP_SERVER_FD + SPEC_MAX_LAYERS] = { -1,
		                                       -1,
		                                       -1,
		                                       [SETUP_KEEPER_FD] = link_fd,
		                                       [SETUP_FILTER_FD] = cached->filter_fd,
		                                       [SETUP_SHARED_USAGE_FD] =
		                                               keeper->shared_usage_fd,
		                                       [SETUP_CGROUP_FD] = keeper->pool_fd };
	for (size_t i = 0; i < cached->layers.count; i++)
		fds[SETUP_SERVER_FD + i] = cached->layers.items[i]->server_fd;
	const struct spawn program = { .program = spawn_sibling(&arena, JAIL_PROGRAM),
		                       .argv = (const char *[]){ JAIL_PROGRAM, NULL },
		                       .env = (const char *[]){ NULL },
		                       .blocks_sigterm = true,
		                       .fds = fds,
		                       .fd_count = SETUP_SERVER_FD + cached->layers.count };
	jail->process.pid = spawn_start(&program, err);
	return jail->process.pid < 0 ? -1 : 0;
}

/* An heir that has been killed cannot take the order. */
static int find_jail(const struct keeper *keeper, struct cached_spec *cached,
                     struct jail_entry *jail, struct error *err)
{
	AUTO_CLOSE int channel = -1;

	if (open_pair(&jail->channel, &channel, err) < 0)
		return -1;
	while (cached->heir_count) {
		jail->process = cached->heirs[--cached->heir_count];
		if (send_order(cached, jail, channel, err) == 0)
			return 0;
		close_slot(&jail->process.link_fd);
	}
	return start_jail(keeper, cached, jail, channel, err);
}

/* The jail has exited, so its message is there or never will be. */
static void keep_heir(const struct jail_entry *jail)
{
	AUTO_MESSAGE struct message message = { 0 };
	struct heir heir = { .generation = jail->process.generation + 1 };
	struct cached_spec *cached = jail->heir_spec;
	struct error ignored;

	if (!cached || cached->heir_count == MAX_HEIRS ||
	    channel_expect(jail->process.link_fd, SETUP_HEIR, 1, &message, &ignored) < 0 ||
	    message_read(&message, &heir.pid, sizeof(heir.pid), &ignored) < 0)
		return;
	heir.link_fd = take_fd(&message.fds[0]);
	cached->heirs[cached->heir_count++] = heir;
}

static void free_jail(struct jail_entry *jail)
{
	layer_release_all(&jail->layers);
	close_slot(&jail->process.link_fd);
	close_slot(&jail->channel);
	close_slot(&jail->monitor_fd);
	free(jail);
}

struct jail_entry *jails_start(struct keeper *keeper, struct cached_spec *cached, bool spare,
                               struct error *err)
{
	const uint64_t *limits = cached->spec.limits.value;
	struct jail_entry *jail = keeper_alloc(sizeof(*jail));

	*jail = (struct jail_entry){ .next = keeper->jails,
		                     .process.link_fd = -1,
		                     .order.spare = spare,
		                     .channel = -1,
		                     .monitor_fd = -1,
		                     .cached = spare ? cached : NULL,
		                     .since_us = clock_now_us(),
		                     .claim_bytes = (limits[LIMIT_MEMORY] & INT64_MAX) +
		                                    (limits[LIMIT_DISK] & INT64_MAX),
		                     .record = { .version = protocol_version(),
		                                 .kind = SANDBOX_SPARE } };
	snprintf(jail->order.name, sizeof(jail->order.name), "%016" PRIx64 "-%u", keeper->id,
	         ++keeper->serial);
	if (find_slot(keeper, &jail->order.slot, err) < 0 ||
	    find_jail(keeper, cached, jail, err) < 0) {
		free_jail(jail);
		return NULL;
	}
	jail->heir_spec = jail->order.leave_heir ? cached : NULL;

	jail->layers = cached->layers;
	layer_hold_all(&jail->layers);
	return keeper->jails = jail;
}

int jails_take_channel(struct jail_entry *jail)
{
	jail->cached = NULL;
	return take_fd(&jail->channel);
}

bool jails_reap(struct keeper *keeper, pid_t pid, bool clean)
{
	for (struct jail_entry **link = &keeper->jails, *jail; (jail = *link); link = &jail->next) {
		if (jail->process.pid != pid)
			continue;
		if (clean)
			keep_heir(jail);
		/* A spare that has failed is not tried again before its spec is next asked for. */
		if (jail->cached)
			jail->cached->wanted = 0;
		keeper->shared_usage->memory_bytes[jail->order.slot] = 0;
		keeper->shared_usage->allowed_rise_bytes[jail->order.slot] = 0;
		*link = jail->next;
		free_jail(jail);
		return true;
	}
	return false;
}

bool jails_has_name(const struct keeper *keeper, const char *name)
{
	for (const struct jail_entry *jail = keeper->jails; jail; jail = jail->next)
		if (strcmp(jail->order.name, name) == 0)
			return true;
	return false;
}

void jails_end_all(struct keeper *keeper)
{
	for (struct jail_entry *jail = keeper->jails; jail; jail = jail->next)
		close_slot(&jail->process.link_fd);
}
