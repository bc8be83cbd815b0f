/* reply.c - sending what an endpoint made, or the error in its place. */
#include "http/reply.h"

#include <string.h>
#include <sys/param.h>

#include "contract/report.h"
#include "http/endpoints.h"

enum { BLOCK_BYTES = 64 << 10 };

static unsigned status_of(const struct error *err)
{
	static const unsigned statuses[] = {
		[ERROR_SYSTEM] = MHD_HTTP_INTERNAL_SERVER_ERROR,
		[ERROR_INVALID] = MHD_HTTP_BAD_REQUEST,
		[ERROR_NOT_FOUND] = MHD_HTTP_NOT_FOUND,
		[ERROR_UNSUPPORTED] = MHD_HTTP_UNPROCESSABLE_CONTENT,
		[ERROR_REFUSED] = MHD_HTTP_FORBIDDEN,
		[ERROR_BUSY] = MHD_HTTP_TOO_MANY_REQUESTS,
		[ERROR_NOT_EXECUTABLE] = MHD_HTTP_UNPROCESSABLE_CONTENT,
		[ERROR_NO_COMMAND] = MHD_HTTP_UNPROCESSABLE_CONTENT,
	};

	if (err->errnum == EREMOTEIO || err->errnum == ETIME)
		return MHD_HTTP_BAD_GATEWAY;
	return statuses[err->kind];
}

static void write_failure(struct exchange *exchange, const struct error *failure)
{
	struct buffer *reply = &exchange->reply.text;

	exchange->status = exchange->status ?: status_of(failure);
	if (failure->kind == ERROR_BUSY && exchange->endpoint && exchange->endpoint->busy_is_504)
		exchange->status = MHD_HTTP_GATEWAY_TIMEOUT;
	if (exchange->status == MHD_HTTP_INTERNAL_SERVER_ERROR)
		report_line("%s", failure->text);
	reply->size = 0;
	if (!exchange->endpoint || !exchange->endpoint->flat_errors) {
		result_emit_error(reply, failure);
		return;
	}
	emit_open(reply, NULL, '{');
	emit_text(reply, "error",
	          exchange->status == MHD_HTTP_FORBIDDEN ? "execution_refused"
	                                                 : error_kind_name(failure->kind));
	emit_text(reply, "reason", failure->text);
	emit_close(reply, '}');
}

static void add_headers(struct exchange *exchange, struct MHD_Response *response)
{
	if (exchange->server->draining)
		MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
	if (exchange->passed_on)
		return;
	if (exchange->content_range)
		MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_RANGE,
		                        exchange->content_range);
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
	                        exchange->content_type ?: "application/json");
	if (exchange->status == MHD_HTTP_UNAUTHORIZED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
	if (exchange->status == MHD_HTTP_METHOD_NOT_ALLOWED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, exchange->allow);
	if (exchange->status == MHD_HTTP_TOO_MANY_REQUESTS)
		MHD_add_response_header(
			response, MHD_HTTP_HEADER_RETRY_AFTER,
			arena_format(&exchange->arena, "%u", exchange->retry_after_s ?: 1));
}

/* Returns whether that was all of the reply. */
static bool encode_more(struct exchange *exchange)
{
	const char *piece;

	exchange->unsent.size = exchange->unsent_at = 0;
	while (exchange->unsent.size < BLOCK_BYTES) {
		size_t size = json_stream_next(&exchange->reply, &piece);
		if (size == 0)
			return true;
		buffer_add(&exchange->unsent, piece, size);
	}
	return false;
}

static ssize_t read_reply(void *context, uint64_t position, char *out, size_t size)
{
	struct exchange *exchange = context;

	exchange->connection->sent_bytes = position;
	if (exchange->unsent_at == exchange->unsent.size)
		encode_more(exchange);
	size = MIN(size, exchange->unsent.size - exchange->unsent_at);
	memcpy(out, exchange->unsent.data + exchange->unsent_at, size);
	exchange->unsent_at += size;
	return size ? (ssize_t)size : MHD_CONTENT_READER_END_OF_STREAM;
}

/* A large reply is encoded as the caller takes it, so its length is not known beforehand. */
static struct MHD_Response *make_response(struct exchange *exchange)
{
	struct buffer *unsent = &exchange->unsent;

	if (!exchange->job)
		connections_hold_reply(&exchange->server->connections, exchange->connection,
		                       2 * exchange->reply.text.size);
	if (encode_more(exchange))
		return MHD_create_response_from_buffer(unsent->size, unsent->data,
		                                       MHD_RESPMEM_PERSISTENT);
	return MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_reply,
	                                         exchange, NULL);
}

enum MHD_Result reply_send(struct exchange *exchange, const struct error *failure)
{
	struct buffer *reply = &exchange->reply.text;

	if (failure)
		write_failure(exchange, failure);
	if (!exchange->content_type && !exchange->passed_on)
		buffer_add_text(reply, "\n");
	exchange->status = exchange->status ?: MHD_HTTP_OK;
	exchange->server->metrics.replies[exchange->status]++;
	if (reply->size)
		exchange->response = make_response(exchange);
	if (!exchange->response)
		return MHD_NO;
	add_headers(exchange, exchange->response);
	exchange_enter(exchange, PHASE_WRITING);

	enum MHD_Result queued =
		MHD_queue_response(exchange->mhd, exchange->status, exchange->response);
	MHD_destroy_response(exchange->response);
	return queued;
}
