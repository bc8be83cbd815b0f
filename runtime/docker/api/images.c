/* images.c - the routes for images. */
#include <string.h>

#include "docker/api/api.h"
#include "docker/container/commit.h"
#include "docker/container/create.h"
#include "docker/container/fields.h"
#include "docker/container/images.h"

int api_images(struct api_call *call, struct error *err)
{
	json_auto_t *filters = api_filters(call, err);

	return filters ? api_send_json(call, 200, images_list(call->store, filters, err)) : -1;
}

int api_image_inspect(struct api_call *call, struct error *err)
{
	json_t *image = images_inspect(call->store, call->subject, err);

	if (!image && err->kind == ERROR_INVALID)
		err->kind = ERROR_NOT_FOUND;
	return api_send_json(call, 200, image);
}

/* The `tag` parameter may also be a digest. */
static const char *name_with_tag(const struct api_call *call, const char *parameter)
{
	const char *name = http_parameter(&call->request, parameter),
		   *tag = http_parameter(&call->request, "tag");

	return arena_format(&call->store->arena, "%s%s%s", name,
	                    !*tag              ? ""
	                    : strchr(tag, ':') ? "@"
	                                       : ":",
	                    tag);
}

/* Takes over `lines`. */
static int send_progress(struct api_call *call, json_t *lines, const char *key, const char *ending)
{
	json_auto_t *owned = lines;

	if (!lines)
		return -1;
	http_send_head(&call->request, 200, JSON_TYPE, HTTP_CHUNKED);
	for (size_t i = 0; i < json_array_size(owned); i++)
		api_send_line(call, json_pack("{ss+}", key,
		                              json_string_value(json_array_get(owned, i)), ending));
	return http_send_chunk(&call->request, "", 0);
}

int api_image_pull(struct api_call *call, struct error *err)
{
	if (*http_parameter(&call->request, "fromSrc"))
		return fields_refuse(err, "'docker import'");
	if (platform_check(http_parameter(&call->request, "platform"), err) < 0)
		return -1;
	return send_progress(call,
	                     images_pull(call->store, name_with_tag(call, "fromImage"), -1, err),
	                     "status", "");
}

int api_image_load(struct api_call *call, struct error *err)
{
	AUTO_CLOSE int spool_fd = api_spool_body(call, err);

	return spool_fd < 0 ? -1
	                    : send_progress(call, images_load(call->store, spool_fd, err), "stream",
	                                    "\n");
}

int api_image_tag(struct api_call *call, struct error *err)
{
	return api_send_empty(
		call, images_tag(call->store, call->subject, name_with_tag(call, "repo"), err),
		201);
}

int api_image_remove(struct api_call *call, struct error *err)
{
	return api_send_json(call, 200,
	                     images_remove(call->store, call->subject,
	                                   http_switch(&call->request, "force"), err));
}

int api_commit(struct api_call *call, struct error *err)
{
	const struct http_request *query = &call->request;
	const struct commit_request request = {
		.name = *http_parameter(query, "repo") ? name_with_tag(call, "repo") : "",
		.author = http_parameter(query, "author"),
		.comment = http_parameter(query, "comment"),
		.config = call->body,
		.changes = api_parameters(call, "changes"),
	};

	if (container_find(call->store, http_parameter(query, "container"), &call->container, err) <
	    0)
		return -1;

	const char *id = commit_container(&call->container, &request, err);
	return id ? api_send_json(call, 201, json_pack("{ss}", "Id", id)) : -1;
}
