/* containers.c - the routes that make, list, start, stop and remove containers. */
#include <poll.h>
#include <string.h>

#include "docker/api/api.h"
#include "docker/container/control.h"
#include "docker/container/create.h"
#include "docker/container/fields.h"
#include "docker/container/listing.h"
#include "docker/container/system.h"
#include "docker/container/top.h"
#include "docker/files/diff.h"
#include "docker/notation.h"
#include "sandbox/logout.h"

static const char *parameter(const struct api_call *call, const char *name)
{
	return http_parameter(&call->request, name);
}

static int refuse_parameters(const struct api_call *call, const char *names, struct error *err)
{
	const struct strings *query = &call->request.query;

	for (size_t i = 0; i < query->count; i += 2)
		if (words_have(names, query->items[i]) &&
		    http_switch(&call->request, query->items[i]))
			return fields_refuse(err, "the parameter '%s'", query->items[i]);
	return 0;
}

int api_list(struct api_call *call, struct error *err)
{
	json_auto_t *filters = api_filters(call, err);
	AUTO_CONTAINERS struct containers found = { 0 };
	int64_t limit = 0;

	if (!filters || refuse_parameters(call, "since before", err) < 0)
		return -1;
	integer_parse(parameter(call, "limit"), &limit);
	if (listing_containers(call->store, http_switch(&call->request, "all"), limit, filters,
	                       &found, err) < 0)
		return -1;

	json_t *summaries = json_array();
	for (size_t i = 0; i < found.count; i++)
		json_array_append_new(summaries, container_to_summary(&found.items[i]));
	return api_send_json(call, 200, summaries);
}

int api_create(struct api_call *call, struct error *err)
{
	if (container_create(call->store, call->body, parameter(call, "name"),
	                     parameter(call, "platform"), &call->container, err) < 0)
		return -1;

	bool warns = !process_streams(&call->container.config.process) && logout_ends_daemons();
	return api_send_json(call, 201,
	                     json_pack("{ss s[s*]}", "Id", call->container.id, "Warnings",
	                               warns ? LOGOUT_ADVICE : NULL));
}

int api_prune(struct api_call *call, struct error *err)
{
	json_auto_t *filters = api_filters(call, err);

	return filters ? api_send_json(call, 200, listing_prune(call->store, filters, err)) : -1;
}

int api_inspect(struct api_call *call, struct error *err)
{
	if (refuse_parameters(call, "size", err) < 0)
		return -1;
	return api_send_json(call, 200, container_to_inspect(&call->container));
}

int api_start(struct api_call *call, struct error *err)
{
	if (refuse_parameters(call, "checkpoint", err) < 0)
		return -1;
	/* Very old clients send the limits here. Dropping them would run the container without. */
	if (json_object_size(call->body))
		return fields_refuse(err, "starting a container with a request body");

	int changed = control_start(&call->container, NULL, err);
	return api_send_empty(call, changed, changed ? 204 : 304);
}

int api_stop(struct api_call *call, struct error *err)
{
	int changed = control_stop(&call->container, CONTAINER_STOP, parameter(call, "signal"),
	                           parameter(call, "t"), err);

	return api_send_empty(call, changed, changed ? 204 : 304);
}

int api_restart(struct api_call *call, struct error *err)
{
	return api_send_empty(call,
	                      control_stop(&call->container, CONTAINER_RESTART,
	                                   parameter(call, "signal"), parameter(call, "t"), err),
	                      204);
}

int api_kill(struct api_call *call, struct error *err)
{
	return api_send_empty(call, control_kill(&call->container, parameter(call, "signal"), err),
	                      204);
}

int api_pause(struct api_call *call, struct error *err)
{
	return api_send_empty(call, control_pause(&call->container, true, err), 204);
}

int api_unpause(struct api_call *call, struct error *err)
{
	return api_send_empty(call, control_pause(&call->container, false, err), 204);
}

int api_rename(struct api_call *call, struct error *err)
{
	return api_send_empty(call, control_rename(&call->container, parameter(call, "name"), err),
	                      204);
}

int api_top(struct api_call *call, struct error *err)
{
	return api_send_json(call, 200,
	                     top_list(&call->container, parameter(call, "ps_args"), err));
}

int api_changes(struct api_call *call, struct error *err)
{
	return api_send_json(call, 200, diff_container(&call->container, err));
}

int api_remove(struct api_call *call, struct error *err)
{
	if (refuse_parameters(call, "link", err) < 0)
		return -1;
	return api_send_empty(
		call, control_remove(&call->container, http_switch(&call->request, "force"), err),
		204);
}

static int read_condition(const struct api_call *call, struct error *err)
{
	static const char *const names[] = {
		[UNTIL_NOT_RUNNING] = "not-running",
		[UNTIL_NEXT_EXIT] = "next-exit",
		[UNTIL_REMOVED] = "removed",
	};
	const char *condition = parameter(call, "condition");

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!*condition || strcmp(condition, names[i]) == 0)
			return (int)i;
	return error_set(err, ERROR_INVALID, "invalid condition: \"%.64s\"", condition);
}

/* The head goes out once the wait is in place: Docker's client starts nothing before that. */
int api_wait(struct api_call *call, struct error *err)
{
	AUTO_LINK struct daemon_link link = LINK_NONE;
	int until = read_condition(call, err);
	int exit_code =
		until < 0 ? -1 : control_wait(call->store, call->subject, until, &link, err);
	struct pollfd ends[] = { { 0 }, { call->request.connection->fd, 0, 0 } };

	if (exit_code < 0)
		return -1;
	http_send_head(&call->request, 200, JSON_TYPE, HTTP_CHUNKED);
	if (link.fd >= 0 && (daemon_poll(&link, ends, ARRAY_SIZE(ends), UINT64_MAX, err) < 0 ||
	                     !ends[0].revents || (exit_code = control_exit_code(&link, err)) < 0))
		return -1;
	api_send_line(call, json_pack("{si}", "StatusCode", exit_code));
	return http_send_chunk(&call->request, "", 0);
}

int api_resize_terminal(struct api_call *call, const char *exec_id, struct error *err)
{
	struct container_request request = { 0 };
	int64_t rows, columns;

	if (!integer_parse(parameter(call, "h"), &rows) ||
	    !integer_parse(parameter(call, "w"), &columns))
		return error_set(err, ERROR_INVALID, "a size needs the numbers h and w");
	request.rows = (uint16_t)rows;
	request.columns = (uint16_t)columns;
	memcpy(request.exec_id, exec_id, strnlen(exec_id, ID_SIZE));
	return api_send_empty(
		call, control_request(&call->container, CONTAINER_RESIZE, &request, err), 200);
}

int api_resize(struct api_call *call, struct error *err)
{
	return api_resize_terminal(call, "", err);
}

int api_stats(struct api_call *call, struct error *err)
{
	bool streams = !*parameter(call, "stream") || http_switch(&call->request, "stream");
	struct pollfd client = { call->request.connection->fd, 0, 0 };
	const struct container *container = &call->container;
	struct stats sample, earlier = { 0 };

	if (system_sample(container, &sample, err) < 0)
		return -1;
	if (!streams && !http_switch(&call->request, "one-shot")) {
		poll(&client, 1, STATS_FIRST_PAUSE_MS);
		earlier = sample;
		if (system_sample(container, &sample, err) < 0)
			return -1;
	}
	if (!streams)
		return api_send_json(call, 200, system_stats(container, &sample, &earlier));
	http_send_head(&call->request, 200, JSON_TYPE, HTTP_CHUNKED);
	while (api_send_line(call, system_stats(container, &sample, &earlier)) == 0 &&
	       poll(&client, 1, STATS_PAUSE_MS) == 0) {
		earlier = sample;
		if (system_sample(container, &sample, err) < 0)
			break;
	}
	return http_send_chunk(&call->request, "", 0);
}
