/* box.c - the jails that the keeper has started. */
#include "keeper/box.h"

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
	bool taken[LEDGER_SLOTS] = { 0 };

	for (const struct box *box = keeper->boxes; box; box = box->next)
		taken[box->order.slot] = true;
	const bool *free_slot = memchr(taken, false, sizeof(taken));
	if (!free_slot)
		return error_set(err, ERROR_BUSY,
		                 "%d sandboxes are live already; wait, or end some", LEDGER_SLOTS);
	*out = (uint32_t)(free_slot - taken);
	if (keeper->ledger->slot_count <= *out)
		keeper->ledger->slot_count = *out + 1;
	return 0;
}

static int send_setup(const struct keeper *keeper, const struct kind *kind, int link_fd,
                      struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct wire wire = wire_writer(&bytes);
	struct setup setup = { .spec = kind->spec,
		               .scratch_dir = keeper->scratch_dir,
		               .host_id = keeper_host_id(keeper),
		               .controllers = keeper->facts.controllers,
		               .server_count =
		                       keeper->facts.fuse ? (uint32_t)kind->layers.count : 0 };

	for (size_t i = 0; i < kind->layers.count; i++)
		strings_add(&arena, &setup.layer_dirs, kind->layers.items[i]->dir);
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

static int send_order(const struct kind *kind, struct box *box, int channel, struct error *err)
{
	box->order.leave_heir =
		kind->uses > 1 && !kind->spec.writable && box->jail.generation < MAX_GENERATIONS;
	return channel_send_fds(box->jail.link_fd, SETUP_ORDER, &box->order, sizeof(box->order),
	                        &channel, 1, err);
}

/* Started afresh, so nothing in the sandbox is a copy of a process that knew another's data. */
static int start_jail(const struct keeper *keeper, const struct kind *kind, struct box *box,
                      int channel, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSE int link_fd = -1;

	box->jail = (struct heir){ .link_fd = -1 };
	if (open_pair(&box->jail.link_fd, &link_fd, err) < 0 ||
	    send_setup(keeper, kind, box->jail.link_fd, err) < 0 ||
	    send_order(kind, box, channel, err) < 0)
		return -1;
	int fds[SETUP_SERVER_FD + SPEC_MAX_LAYERS] = { -1,
		                                       -1,
		                                       -1,
		                                       [SETUP_KEEPER_FD] = link_fd,
		                                       [SETUP_FILTER_FD] = kind->filter_fd,
		                                       [SETUP_LEDGER_FD] = keeper->ledger_fd,
		                                       [SETUP_CGROUP_FD] = keeper->pool_fd };
	for (size_t i = 0; i < kind->layers.count; i++)
		fds[SETUP_SERVER_FD + i] = kind->layers.items[i]->server_fd;
	const struct spawn jail = { .program = spawn_sibling(&arena, JAIL_PROGRAM),
		                    .argv = (const char *[]){ JAIL_PROGRAM, NULL },
		                    .env = (const char *[]){ NULL },
		                    .blocks_sigterm = true,
		                    .fds = fds,
		                    .fd_count = SETUP_SERVER_FD + kind->layers.count };
	box->jail.pid = spawn_start(&jail, err);
	return box->jail.pid < 0 ? -1 : 0;
}

/* An heir that has been killed cannot take the order. */
static int find_jail(const struct keeper *keeper, struct kind *kind, struct box *box,
                     struct error *err)
{
	AUTO_CLOSE int channel = -1;

	if (open_pair(&box->channel, &channel, err) < 0)
		return -1;
	while (kind->heir_count) {
		box->jail = kind->heirs[--kind->heir_count];
		if (send_order(kind, box, channel, err) == 0)
			return 0;
		close_slot(&box->jail.link_fd);
	}
	return start_jail(keeper, kind, box, channel, err);
}

/* The jail has exited, so its message is there or never will be. */
static void keep_heir(const struct box *box)
{
	AUTO_MESSAGE struct message message = { 0 };
	struct heir heir = { .generation = box->jail.generation + 1 };
	struct kind *kind = box->heir_kind;
	struct error ignored;

	if (!kind || kind->heir_count == MAX_HEIRS ||
	    channel_expect(box->jail.link_fd, SETUP_HEIR, 1, &message, &ignored) < 0 ||
	    message_read(&message, &heir.pid, sizeof(heir.pid), &ignored) < 0)
		return;
	heir.link_fd = take_fd(&message.fds[0]);
	kind->heirs[kind->heir_count++] = heir;
}

static void box_free(struct box *box)
{
	layer_release_all(&box->layers);
	close_slot(&box->jail.link_fd);
	close_slot(&box->channel);
	close_slot(&box->monitor_fd);
	free(box);
}

struct box *box_start(struct keeper *keeper, struct kind *kind, bool spare, struct error *err)
{
	const uint64_t *limits = kind->spec.limits.value;
	struct box *box = keeper_alloc(sizeof(*box));

	*box = (struct box){ .next = keeper->boxes,
		             .jail.link_fd = -1,
		             .order.spare = spare,
		             .channel = -1,
		             .monitor_fd = -1,
		             .kind = spare ? kind : NULL,
		             .since_us = clock_now_us(),
		             .claim_bytes = (limits[LIMIT_MEMORY] & INT64_MAX) +
		                            (limits[LIMIT_DISK] & INT64_MAX),
		             .record = { .version = protocol_version(), .kind = SANDBOX_SPARE } };
	snprintf(box->order.name, sizeof(box->order.name), "%016" PRIx64 "-%u", keeper->id,
	         ++keeper->serial);
	if (find_slot(keeper, &box->order.slot, err) < 0 || find_jail(keeper, kind, box, err) < 0) {
		box_free(box);
		return NULL;
	}
	box->heir_kind = box->order.leave_heir ? kind : NULL;

	box->layers = kind->layers;
	layer_hold_all(&box->layers);
	return keeper->boxes = box;
}

int box_take_channel(struct box *box)
{
	box->kind = NULL;
	return take_fd(&box->channel);
}

bool box_reap(struct keeper *keeper, pid_t pid, bool clean)
{
	for (struct box **link = &keeper->boxes, *box; (box = *link); link = &box->next) {
		if (box->jail.pid != pid)
			continue;
		if (clean)
			keep_heir(box);
		/* A spare that has failed is not tried again before its kind is next asked for. */
		if (box->kind)
			box->kind->wanted = 0;
		keeper->ledger->memory_bytes[box->order.slot] = 0;
		keeper->ledger->allowed_rise_bytes[box->order.slot] = 0;
		*link = box->next;
		box_free(box);
		return true;
	}
	return false;
}

bool box_is_named(const struct keeper *keeper, const char *name)
{
	for (const struct box *box = keeper->boxes; box; box = box->next)
		if (strcmp(box->order.name, name) == 0)
			return true;
	return false;
}

void box_end_all(struct keeper *keeper)
{
	for (struct box *box = keeper->boxes; box; box = box->next)
		close_slot(&box->jail.link_fd);
}
