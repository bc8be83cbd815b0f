/* streams.c - the routes that carry bytes: attach, logs and archives. */
#include <arpa/inet.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/detach_keys.h"
#include "base/file.h"
#include "base/json.h"
#include "docker/api/api.h"
#include "docker/container/attach.h"
#include "docker/container/control.h"
#include "docker/container/images.h"
#include "docker/container/logs.h"
#include "docker/files/transfer.h"

#define TAR_TYPE "Content-Type: application/x-tar\r\n"

static const char *type_of(const struct api_stream *stream)
{
	return stream->is_framed ? "Content-Type: application/vnd.docker.multiplexed-stream\r\n"
	                         : "Content-Type: application/vnd.docker.raw-stream\r\n";
}

static int send_frame(void *context, int which, const char *data, size_t size)
{
	const struct api_stream *stream = context;
	const uint32_t head[] = { htonl((uint32_t)(which + 1) << 24), htonl((uint32_t)size) };
	AUTO_BUFFER struct buffer frame = { 0 };

	if (!stream->wanted[which])
		return 0;
	buffer_add(&frame, head, stream->is_framed ? sizeof(head) : 0);
	buffer_add(&frame, data, size);
	if (stream->is_chunked)
		return http_send_chunk(stream->request, frame.data, frame.size);
	return file_write_fd(stream->request->connection->fd, frame.data, frame.size);
}

/* POLLHUP comes when the client closes its socket, and not when it only shuts down writing. */
static struct streams streams_of(struct api_stream *stream)
{
	struct streams streams = STREAMS_NONE;

	streams.sink = send_frame;
	streams.context = stream;
	streams.cancel_fd = stream->request->connection->fd;
	return streams;
}

struct streams api_hijack(struct api_call *call, struct api_stream *stream, bool reads)
{
	const struct http_connection *connection = call->request.connection;
	struct streams streams = streams_of(stream);

	http_hijack(&call->request, type_of(stream));
	if (reads) {
		streams.input_fd = connection->fd;
		streams.input = connection->input.data + connection->used;
		streams.input_size = connection->input.size - connection->used;
	}
	return streams;
}

static struct api_stream stream_asked(const struct api_call *call)
{
	return (struct api_stream){ .request = &call->request,
		                    .is_framed = !call->container.config.process.tty,
		                    .wanted = { http_switch(&call->request, "stdout"),
		                                http_switch(&call->request, "stderr") } };
}

int api_attach(struct api_call *call, struct error *err)
{
	struct api_stream stream = stream_asked(call);
	bool live = http_switch(&call->request, "stream"),
	     reads = http_switch(&call->request, "stdin");
	bool replays = http_switch(&call->request, "logs");
	uint32_t wanted = (reads ? STREAM_IN : 0) | (stream.wanted[0] ? STREAM_OUT : 0) |
	                  (stream.wanted[1] ? STREAM_ERR : 0);
	struct log_query earlier = { .wanted = { true, true }, .tail = -1 };
	AUTO_LINK struct daemon_link link = LINK_NONE;
	struct detach_keys keys;

	if (detach_keys_parse(http_parameter(&call->request, "detachKeys"), &keys, err) < 0)
		return -1;
	if (live && control_attach(&call->container, wanted, &link, &earlier.until_ns, err) < 0)
		return -1;

	struct streams streams = api_hijack(call, &stream, reads);
	if (reads && call->container.config.process.tty)
		streams.detach_keys = &keys;
	if (replays && log_read(&call->container, &earlier, &streams, err) < 0)
		return -1;
	return live ? attach_relay(&call->container, &link, &streams, err) : 0;
}

int api_logs(struct api_call *call, struct error *err)
{
	const struct http_request *request = &call->request;

	if (container_find_recent(call->store, call->subject, &call->container, err) < 0)
		return -1;

	struct api_stream stream = stream_asked(call);
	struct streams streams = streams_of(&stream);
	struct log_query query = { .wanted = { stream.wanted[0], stream.wanted[1] },
		                   .follow = http_switch(request, "follow"),
		                   .by_line = true,
		                   .timestamps = http_switch(request, "timestamps") };
	if (!query.wanted[0] && !query.wanted[1])
		return error_set(err, ERROR_INVALID,
		                 "Bad parameters: you must choose at least one stream");
	if (log_query_set(&query, http_parameter(request, "tail"), http_parameter(request, "since"),
	                  http_parameter(request, "until"), err) < 0)
		return -1;
	stream.is_chunked = true;
	http_send_head(&call->request, 200, type_of(&stream), HTTP_CHUNKED);
	return log_read(&call->container, &query, &streams, err) < 0
	               ? -1
	               : http_send_chunk(request, "", 0);
}

static const char *headers_with_stat(struct api_call *call, const json_t *info)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_BUFFER struct buffer quoted = { 0 };

	document_dump(&text, info, 0);
	emit_base64(&quoted, NULL, text.data, text.size);
	return arena_format(&call->store->arena, TAR_TYPE "X-Docker-Container-Path-Stat: %.*s\r\n",
	                    (int)quoted.size - 2, quoted.data + 1);
}

static int send_spool(struct api_call *call, const char *headers, int spool_fd, struct error *err)
{
	struct stat spooled;

	if (fstat(spool_fd, &spooled) < 0)
		return error_errno(err, "measure the archive");
	http_send_head(&call->request, 200, headers, spooled.st_size);
	for (off_t offset = 0; offset < spooled.st_size;)
		if (sendfile(call->request.connection->fd, spool_fd, &offset, 1 << 30) <= 0)
			return error_errno(err, "send the archive");
	return 0;
}

int api_stat_path(struct api_call *call, struct error *err)
{
	json_auto_t *info =
		transfer_stat(&call->container, http_parameter(&call->request, "path"), err);

	if (!info)
		return -1;
	http_send_head(&call->request, 200, headers_with_stat(call, info), 0);
	return 0;
}

int api_get_archive(struct api_call *call, struct error *err)
{
	AUTO_CLOSE int spool_fd = transfer_spool(call->store, err);
	json_auto_t *info = spool_fd < 0 ? NULL
	                                 : transfer_out(&call->container,
	                                                http_parameter(&call->request, "path"),
	                                                NULL, spool_fd, err);

	return info ? send_spool(call, headers_with_stat(call, info), spool_fd, err) : -1;
}

int api_export(struct api_call *call, struct error *err)
{
	AUTO_CLOSE int spool_fd = transfer_spool(call->store, err);

	if (spool_fd < 0 || transfer_export(&call->container, spool_fd, err) < 0)
		return -1;
	return send_spool(call, TAR_TYPE, spool_fd, err);
}

int api_image_save(struct api_call *call, struct error *err)
{
	struct strings names = *call->subject ? (struct strings){ &call->subject, 1 }
	                                      : api_parameters(call, "names");
	AUTO_CLOSE int spool_fd = transfer_spool(call->store, err);

	if (spool_fd < 0 || images_save(call->store, &names, spool_fd, err) < 0)
		return -1;
	return send_spool(call, TAR_TYPE, spool_fd, err);
}

/* The body comes first: a client that is still sending it would not hear of a missing container. */
int api_put_archive(struct api_call *call, struct error *err)
{
	AUTO_CLOSE int spool_fd = api_spool_body(call, err);

	if (spool_fd < 0 || container_find(call->store, call->subject, &call->container, err) < 0)
		return -1;
	return api_send_empty(call,
	                      transfer_in(&call->container, http_parameter(&call->request, "path"),
	                                  spool_fd, err),
	                      200);
}
