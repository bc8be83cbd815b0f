/* volumes.c - the routes for volumes. */
#include "docker/container/volumes.h"
#include "docker/api/api.h"

int api_volumes(struct api_call *call, struct error *err)
{
	json_auto_t *filters = api_filters(call, err);

	return filters ? api_send_json(call, 200, volumes_list(call->store, filters, err)) : -1;
}

int api_volume_create(struct api_call *call, struct error *err)
{
	return api_send_json(call, 201, volumes_create(call->store, call->body, err));
}

int api_volume_inspect(struct api_call *call, struct error *err)
{
	return api_send_json(call, 200, volumes_inspect(call->store, call->subject, err));
}

int api_volume_remove(struct api_call *call, struct error *err)
{
	bool force = http_switch(&call->request, "force");

	return api_send_empty(call, volumes_remove(call->store, call->subject, force, err), 204);
}
