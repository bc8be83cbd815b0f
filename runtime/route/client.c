/* client.c - one HTTP exchange with a provider, on libcurl. */
#include "route/client.h"

#include <curl/curl.h>
#include <poll.h>
#include <string.h>

#include "api/sibling.h"
#include "engine/route.h"

#define MAY_HAVE_RUN "the request may have run, so it was not sent again"

enum { CONNECT_TIMEOUT_MS = 10000, MAX_REFUSAL_BYTES = 64 << 10 };

struct client {
	const struct client_exchange *exchange;
	CURL *curl;
	struct buffer refusal;
	bool sent, stopped;
	struct error *err;
	char detail[CURL_ERROR_SIZE];
};

static long reply_status(const struct client *client)
{
	long status = 0;

	curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
	return status;
}

static size_t on_data(char *data, size_t one, size_t size, void *context)
{
	struct client *client = context;
	const struct client_exchange *exchange = client->exchange;

	(void)one;
	if (reply_status(client) != 200) {
		buffer_add(&client->refusal, data, size);
		return client->refusal.size > MAX_REFUSAL_BYTES ? 0 : size;
	}
	client->stopped = exchange->take(exchange->context, data, size, client->err) < 0;
	return client->stopped ? 0 : size;
}

/* libcurl calls this about once a second at the least. */
static int on_progress(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_put,
                       curl_off_t put)
{
	const struct client *client = context;

	(void)to_get, (void)got, (void)to_put, (void)put;
	return poll(&(struct pollfd){ .fd = client->exchange->cancel_fd }, 1, 0) > 0;
}

#if CURL_AT_LEAST_VERSION(7, 80, 0)
static int on_connected(void *context, char *far, char *near, int far_port, int near_port)
{
	struct client *client = context;

	(void)far, (void)near, (void)far_port, (void)near_port;
	client->sent = true;
	return CURL_PREREQFUNC_OK;
}
#endif

static void set_options(struct client *client, const char *url, struct curl_slist *headers)
{
	const struct client_exchange *exchange = client->exchange;
	CURL *curl = client->curl;

	curl_easy_setopt(curl, CURLOPT_URL, url);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "tuckbox/" TUCKBOX_VERSION);
	/* Over HTTP/2, libcurl sends a refused stream again by itself. */
	curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS,
	                 exchange->timeout_ms > INT32_MAX ? 0L : (long)exchange->timeout_ms);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, client->detail);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, client);
#if CURL_AT_LEAST_VERSION(7, 80, 0)
	curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, on_connected);
	curl_easy_setopt(curl, CURLOPT_PREREQDATA, client);
#endif
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, client);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
	if (exchange->provider->ca_file)
		curl_easy_setopt(curl, CURLOPT_CAINFO, exchange->provider->ca_file);
	if (exchange->body) {
		curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE,
		                 (curl_off_t)exchange->body->size);
		curl_easy_setopt(curl, CURLOPT_POSTFIELDS, exchange->body->data);
	}
}

static int fail_remotely(struct error *err, int errnum)
{
	err->errnum = errnum;
	return -1;
}

static int explain_refusal(const struct client *client, long status, struct error *err)
{
	const struct provider *provider = client->exchange->provider;
	json_auto_t *document = document_parse(client->refusal.data, client->refusal.size, err);
	const char *reason = json_string_value(json_object_get(document, "reason"));

	if (status == 401) {
		error_set(err, ERROR_SYSTEM, "%s does not accept the token", provider->url);
		error_remedy(err, "put one of its tokens in the variable that token_env names (%s)",
		             provider->origin);
		return fail_remotely(err, EREMOTEIO);
	}
	if (sibling_read_error(document, err))
		return -1;
	if (reason && (status == 403 || status == 429))
		return error_set(err, status == 403 ? ERROR_REFUSED : ERROR_BUSY, "%s", reason);
	error_set(err, ERROR_SYSTEM, "%s%s answered with status %ld", provider->url,
	          client->exchange->path, status);
	if (reason)
		error_remedy(err, "%s", reason);
	else if (status < 500)
		error_remedy(err, "check url and api (%s)", provider->origin);
	if (status >= 500 && client->exchange->body)
		error_remedy(err, MAY_HAVE_RUN);
	return fail_remotely(err, EREMOTEIO);
}

static int explain_outcome(const struct client *client, CURLcode code, struct error *err)
{
	const struct provider *provider = client->exchange->provider;
	long status = reply_status(client);

	if (client->stopped)
		return -1;
	if (status > 200)
		return explain_refusal(client, status, err);
	if (code == CURLE_OK)
		return 0;
	error_set(err, ERROR_SYSTEM, "%s: %s", provider->url,
	          *client->detail ? client->detail : curl_easy_strerror(code));
	if (client->sent && client->exchange->body)
		error_remedy(err, MAY_HAVE_RUN);
	else if (code == CURLE_PEER_FAILED_VERIFICATION)
		error_remedy(err, "name the authority of its certificate in ca_file (%s)",
		             provider->origin);
	else
		error_remedy(err, "start that server, or correct url (%s)", provider->origin);
	return fail_remotely(err,
	                     client->sent && code == CURLE_OPERATION_TIMEDOUT ? ETIME : EREMOTEIO);
}

int client_perform(const struct client_exchange *exchange, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct client client = { .exchange = exchange, .err = err };
	const char *token;

	if (route_token(exchange->provider, &token, err) < 0)
		return -1;
	/* A new handle has no kept connection, on which libcurl would try a second time. */
	client.curl = curl_easy_init();
	if (!client.curl)
		return error_set(err, ERROR_SYSTEM, "libcurl could not start");

	struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
	headers = curl_slist_append(headers, "Expect:");
	if (token)
		headers = curl_slist_append(
			headers, arena_format(&arena, "Authorization: Bearer %s", token));
	set_options(&client, arena_format(&arena, "%s%s", exchange->provider->url, exchange->path),
	            headers);
	CURLcode code = curl_easy_perform(client.curl);
#if !CURL_AT_LEAST_VERSION(7, 80, 0)
	long sent_bytes = 0; /* a CONNECT to a proxy counts too, which errs on the safe side */
	curl_easy_getinfo(client.curl, CURLINFO_REQUEST_SIZE, &sent_bytes);
	client.sent = sent_bytes > 0;
#endif
	int status = explain_outcome(&client, code, err);
	curl_easy_cleanup(client.curl);
	curl_slist_free_all(headers);
	buffer_free(&client.refusal);
	return status;
}
