/* remote_main.c - tuckbox-remote: carries one call to a provider, as engine/call.h describes. */
#include <string.h>
#include <sys/param.h>

#include "api/admit.h"
#include "api/call_json.h"
#include "api/exec_json.h"
#include "base/channel.h"
#include "base/clock.h"
#include "base/file.h"
#include "route/answer.h"
#include "route/client.h"

/* What a provider may spend beyond the run's own timeout. */
enum { QUEUE_GRACE_MS = 120000, INSTALL_GRACE_MS = 900000, EXEC_GRACE_MS = 1000 };

static int send_output(void *context, int stream, const char *data, size_t size, struct error *err)
{
	enum { STEP = 1 << 20 };

	(void)context;
	for (size_t done = 0; done < size; done += STEP)
		if (channel_send(CALL_CHANNEL_FD, stream ? CALL_STDERR : CALL_STDOUT, data + done,
		                 MIN(size - done, STEP), err) < 0)
			return -1;
	return 0;
}

static uint64_t limit_of(const struct call *call, enum limit limit)
{
	return call->request.limits.value[limit] ?: call->defaults.value[limit];
}

static uint64_t deadline_of(const struct call *call, uint64_t grace_ms)
{
	uint64_t timeout_ms = limit_of(call, LIMIT_TIMEOUT);
	uint64_t compile_ms = call->request.code ? limit_of(call, LIMIT_COMPILE_TIMEOUT) : 0;

	return limit_in_force(timeout_ms) && compile_ms != LIMIT_NONE
	               ? timeout_ms + compile_ms + grace_ms
	               : 0;
}

/* The provider puts the tenant before the session's name again. */
static void drop_tenant_prefix(struct arena *arena, struct request *request)
{
	const char *prefix = request->tenant ? admit_session_prefix(arena, request->tenant) : "";

	if (request->session && strncmp(request->session, prefix, strlen(prefix)) == 0)
		request->session += strlen(prefix);
}

static int post_run(struct client_exchange exchange, struct call *call, struct answer *answer,
                    struct error *err)
{
	AUTO_BUFFER struct buffer body = { 0 };

	call->stream = true;
	call->request.needs_gpu = false; /* choosing this provider has met the need */
	exchange.path = "/api/v1/run";
	exchange.body = &body;
	exchange.take = answer_take_events;
	exchange.timeout_ms =
		deadline_of(call, call->request.packages.count ? INSTALL_GRACE_MS : QUEUE_GRACE_MS);
	for (int i = 0; i < LIMIT_COUNT; i++) /* the provider's own default may be a limit */
		if (call->defaults.value[i] == LIMIT_NONE)
			call->defaults.value[i] = 0;
	/* Left to the provider, which may be too old to know it, unless the owner has set it. */
	if (call->defaults.value[LIMIT_COMPILE_TIMEOUT] ==
	    limit_rows[LIMIT_COMPILE_TIMEOUT].standard)
		call->defaults.value[LIMIT_COMPILE_TIMEOUT] = 0;
	if (call_write(&body, call, err) < 0)
		return -1;
	if (client_perform(&exchange, err) == 0) {
		error_set(
			err, ERROR_SYSTEM,
			"its answer ended with no result; the request may have run, so it was not "
			"sent again");
		err->errnum = EREMOTEIO;
	}
	return answer->complete ? 0 : -1;
}

/* That API takes no limits, so the timeout is kept by hanging up. */
static int post_exec(struct client_exchange exchange, struct call *call, struct answer *answer,
                     struct error *err)
{
	AUTO_BUFFER struct buffer body = { 0 };

	exchange.path = "/api/v1/sandbox/exec";
	exchange.body = &body;
	exchange.take = answer_collect;
	exchange.timeout_ms = deadline_of(call, EXEC_GRACE_MS);
	if (exec_write(&body, call, err) < 0)
		return -1;
	if (client_perform(&exchange, err) == 0)
		return answer_finish_exec(answer, err);
	if (err->errnum != ETIME)
		return -1;
	result_end_by(&answer->result, STATUS_TIMEOUT);
	return 0;
}

/* Fills in what was measured and enforced here, where the provider has not said. */
static void complete_result(const struct call *call, uint64_t began_us, struct result *result)
{
	int limit = result_limit(result);

	if (!result->duration_us)
		result->duration_us = clock_now_us() - began_us;
	if ((limit == LIMIT_TIMEOUT || limit == LIMIT_OUTPUT) && result->by[limit] == BY_NOTHING) {
		result->limits.value[limit] = limit_of(call, limit);
		result->by[limit] = BY_SUPERVISOR;
	}
}

static int send_answer(const struct answer *answer, struct error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct wire wire = wire_writer(&bytes);

	wire_collected(&wire, answer->transfer);
	AUTO_CLOSE int fd = call_store(&bytes, err);
	if (fd < 0 || channel_send_fds(CALL_CHANNEL_FD, CALL_FILES, NULL, 0, &fd, 1, err) < 0)
		return -1;
	return channel_send(CALL_CHANNEL_FD, CALL_RESULT, &answer->result, sizeof(answer->result),
	                    err);
}

static int read_call(struct arena *arena, struct provider *provider, struct call *call,
                     struct error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (file_read_fd(STDIN_FILENO, SIZE_MAX / 2, &bytes, err) < 0)
		return -1;
	struct wire wire = wire_reader(arena, &bytes);
	wire_provider(&wire, provider);
	wire_call(&wire, call);
	return wire_finish(&wire, err);
}

static int forward_call(struct arena *arena, struct error *err)
{
	struct provider provider = { 0 };
	struct call call = { .transfer.arena = arena };
	struct answer answer = { .sink = send_output, .transfer = &call.transfer };
	const struct client_exchange exchange = { &provider, .cancel_fd = CALL_CHANNEL_FD,
		                                  .context = &answer };
	uint64_t began_us = clock_now_us();

	if (read_call(arena, &provider, &call, err) < 0)
		return -1;
	drop_tenant_prefix(arena, &call.request);
	answer.output_left = limit_of(&call, LIMIT_OUTPUT);
	int status = provider.api == PROVIDER_EXEC ? post_exec(exchange, &call, &answer, err)
	                                           : post_run(exchange, &call, &answer, err);
	buffer_free(&answer.pending);
	if (status < 0)
		return -1;
	complete_result(&call, began_us, &answer.result);
	return send_answer(&answer, err);
}

int main(void)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct error err;

	if (forward_call(&arena, &err) == 0)
		return 0;
	channel_send_error(CALL_CHANNEL_FD, &err);
	return error_exit_code(&err);
}
