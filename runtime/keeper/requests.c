/* requests.c - what the keeper does for its clients. */
#include "keeper/requests.h"

#include <stdio.h>
#include <string.h>
#include <sys/pidfd.h>

#include "base/clock.h"
#include "keeper/jails.h"
#include "keeper/layer.h"
#include "keeper/pool.h"
#include "keeper/spare.h"
#include "keeper/spec_cache.h"
#include "keeper/starter.h"
#include "keeper/templates.h"

/* What a request's server returns in place of 0 while the connection is to stay open. */
enum { KEEP_WAITING = 1 };

void requests_retire(struct keeper *keeper)
{
	if (daemon_has_name(&keeper->daemon, DAEMON_LOCK_FD))
		daemon_set_aside(&keeper->daemon, keeper->facts.pid);
	keeper->retired = true;
	spec_cache_sweep(keeper, true);
}

static int retire(struct keeper *keeper, const struct client *client, struct error *err)
{
	requests_retire(keeper);
	return channel_send(client->fd, KEEPER_RETIRED, NULL, 0, err);
}

static bool can_serve(const struct keeper *keeper, const struct greeting *greeting)
{
	const struct pool *pool = &greeting->pool;

	return !keeper->retired && greeting->build == keeper->build &&
	       (!greeting->network || greeting->network == keeper->network) &&
	       strcmp(pool->cgroup ? pool->cgroup : "", keeper->cgroup_setting) == 0 &&
	       (!keeper->has_pool || pool->root_uid == keeper->pool.root_uid);
}

static int take_settings(struct keeper *keeper, const struct pool *pool, struct error *err)
{
	int changed = pool_apply(keeper, pool, err);

	if (changed > 0)
		spec_cache_sweep(keeper, true);
	return changed < 0 ? -1 : 0;
}

static int hand_over(struct jail_entry *jail, const struct client *client,
                     const struct greeting *greeting, struct error *err)
{
	AUTO_CLOSE int channel = jails_take_channel(jail);

	jail->since_us = clock_now_us();
	jail->record.kind = greeting->kind;
	jail->record.pid = channel_peer_pid(client->fd);
	if (greeting->kind != SANDBOX_RUN)
		jail->monitor_fd = pidfd_open(jail->record.pid, 0);
	jail->record.created_us = jail->record.changed_us = clock_read_us(CLOCK_REALTIME);
	snprintf(jail->record.image, sizeof(jail->record.image), "%s", greeting->image);
	return channel_send_fds(client->fd, ANSWER, NULL, 0, &channel, 1, err);
}

static int serve_open(struct keeper *keeper, struct client *client, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct wire wire = wire_reader(&arena, &client->request.body);
	struct greeting greeting = { 0 };
	struct spec spec = { 0 };
	struct layers layers;

	wire_greeting(&wire, &greeting);
	if (!can_serve(keeper, &greeting))
		return retire(keeper, client, err);
	const struct buffer wire_form = { .data = (char *)wire.at, .size = wire.left };
	wire_spec(&wire, &spec);
	if (wire_finish(&wire, err) < 0)
		return -1;
	/* A new keeper has the caller's own limits. */
	if (keeper->has_pool && starter_limits_below_peer(client->fd))
		return retire(keeper, client, err);
	if (take_settings(keeper, &greeting.pool, err) < 0)
		return -1;

	int status = layer_find_all(keeper, &spec.layers, &layers, err);

	if (status != 0)
		return status == LAYER_PENDING ? KEEP_WAITING : -1;
	struct cached_spec *cached = spec_cache_use(keeper, &wire_form, &layers, &greeting, err);
	struct jail_entry *jail = cached ? spare_take(keeper, cached, err) : NULL;
	return jail ? hand_over(jail, client, &greeting, err) : -1;
}

static int serve_describe(struct keeper *keeper, struct client *client, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct wire wire = wire_reader(&arena, &client->request.body);
	struct greeting greeting = { 0 };

	wire_greeting(&wire, &greeting);
	if (!can_serve(keeper, &greeting))
		return retire(keeper, client, err);
	if (wire_finish(&wire, err) < 0 || take_settings(keeper, &greeting.pool, err) < 0)
		return -1;
	layer_has_fuse(keeper);
	return channel_send(client->fd, ANSWER, &keeper->facts, sizeof(keeper->facts), err);
}

static int serve_status(struct keeper *keeper, struct client *client, struct error *err)
{
	AUTO_BUFFER struct buffer records = { 0 };

	for (struct jail_entry *jail = keeper->jails; jail; jail = jail->next) {
		jail->record.memory_bytes = keeper->shared_usage->memory_bytes[jail->order.slot];
		/* A spare without a spec has been dismissed. */
		if (jail->cached || jail->record.kind != SANDBOX_SPARE)
			buffer_add(&records, &jail->record, sizeof(jail->record));
	}
	return channel_send(client->fd, DAEMON_STATUS, records.data, records.size, err);
}

static int serve(struct keeper *keeper, struct client *client, struct error *err)
{
	if (client->request.type == DAEMON_STATUS)
		return serve_status(keeper, client, err);
	keeper->busy_us = clock_now_us();
	switch (client->request.type) {
	case KEEPER_OPEN:
		return serve_open(keeper, client, err);
	case KEEPER_DESCRIBE:
		return serve_describe(keeper, client, err);
	case KEEPER_FIND_TEMPLATE:
		return templates_serve_find(keeper, client, spare_room_for_templates(keeper), err);
	case KEEPER_KEEP_TEMPLATE:
		return templates_serve_keep(keeper, client, err);
	case KEEPER_DROP_TEMPLATES:
		return templates_serve_drop(keeper, client, err);
	case KEEPER_STOP:
		keeper->stopping = true;
		return KEEP_WAITING; /* the connection closes when the keeper exits */
	default:
		return error_set(err, ERROR_UNSUPPORTED, "the keeper is of another version");
	}
}

void requests_serve(struct keeper *keeper)
{
	for (struct client *client = keeper->clients.first, *next; client; client = next) {
		struct error err;
		int status = client->request.type ? serve(keeper, client, &err) : KEEP_WAITING;

		next = client->next;
		if (status < 0)
			channel_send_error(client->fd, &err);
		if (status != KEEP_WAITING)
			close(clients_remove(&keeper->clients, client));
	}
}
