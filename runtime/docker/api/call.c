/* call.c - reading the parts of a call, and sending its answer. */
#include <string.h>

#include "docker/api/api.h"
#include "docker/files/transfer.h"

enum { UPLOAD_MAX_GIB = 8 };

int api_send_json(struct api_call *call, int status, json_t *document)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (!document)
		return -1;
	document_dump(&text, document, 0);
	buffer_add_text(&text, "\n");
	http_send(&call->request, status, JSON_TYPE, &text);
	json_decref(document);
	return 0;
}

int api_send_empty(struct api_call *call, int outcome, int status)
{
	if (outcome < 0)
		return -1;
	http_send_head(&call->request, status, "", 0);
	return 0;
}

int api_send_line(const struct api_call *call, json_t *document)
{
	AUTO_BUFFER struct buffer text = { 0 };

	document_dump(&text, document, 0);
	json_decref(document);
	buffer_add_text(&text, "\n");
	return http_send_chunk(&call->request, text.data, text.size);
}

json_t *api_parse_object(const char *text, size_t size, const char *what, struct error *err)
{
	json_error_t mistake = { .text = "it must be an object" };
	json_auto_t *parsed =
		size ? json_loadb(text, size, JSON_DECODE_ANY, &mistake) : json_null();

	if (json_is_object(parsed))
		return json_incref(parsed);
	if (parsed && document_is_zero(parsed))
		return json_object();
	error_set(err, ERROR_INVALID, "invalid JSON in %s: %s", what,
	          parsed ? "it must be an object" : mistake.text);
	return NULL;
}

json_t *api_filters(const struct api_call *call, struct error *err)
{
	const char *text = http_parameter(&call->request, "filters");

	return api_parse_object(text, strlen(text), "filters", err);
}

struct strings api_parameters(const struct api_call *call, const char *name)
{
	const struct strings *query = &call->request.query;
	struct strings values = { 0 };

	for (size_t i = 0; i < query->count; i += 2)
		if (strcmp(query->items[i], name) == 0)
			strings_add(&call->store->arena, &values, query->items[i + 1]);
	return values;
}

int api_spool_body(struct api_call *call, struct error *err)
{
	AUTO_CLOSE int fd = transfer_spool(call->store, err);

	if (fd < 0 ||
	    http_read_body(&call->request, (int64_t)UPLOAD_MAX_GIB << 30, fd, NULL, err) < 0)
		return -1;
	lseek(fd, 0, SEEK_SET);
	return take_fd(&fd);
}
