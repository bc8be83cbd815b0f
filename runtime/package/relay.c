/* relay.c - an installer's only way out: a read-only view of the indexes. */
#include "package/relay.h"

#include <netinet/tcp.h>
#include <stdatomic.h>
#include <string.h>

#include "base/file.h"
#include "contract/net.h"
#include "net/head.h"
#include "net/inside.h"
#include "net/service.h"
#include "net/tunnel.h"
#include "package/folder.h"

enum { MAX_CONNECTIONS = 64, HELD_MAX_BYTES = 512 << 20 };

struct exchange {
	struct relay *relay;
	int client;
	struct fetch fetch;
	bool rewrite; /* a page with links is held back until it is whole */
	struct buffer page;
	bool answered;
};

static void note_trouble(struct relay *relay, const struct error *trouble)
{
	pthread_mutex_lock(&relay->lock);
	relay->trouble = *trouble;
	pthread_mutex_unlock(&relay->lock);
}

struct error relay_trouble(struct relay *relay)
{
	pthread_mutex_lock(&relay->lock);
	struct error trouble = relay->trouble;
	pthread_mutex_unlock(&relay->lock);
	return trouble;
}

static long status_of(const struct exchange *exchange)
{
	long status = 0;

	curl_easy_getinfo(exchange->fetch.curl, CURLINFO_RESPONSE_CODE, &status);
	return status;
}

/* No other field passes: one may hold a cookie or the index's place. */
static void add_head(struct exchange *exchange, struct buffer *out)
{
	char *type = NULL;
	long status = status_of(exchange);

	curl_easy_getinfo(exchange->fetch.curl, CURLINFO_CONTENT_TYPE, &type);
	buffer_format(out,
	              "HTTP/1.1 %ld %s\r\nContent-Type: %s\r\nTransfer-Encoding: chunked\r\n\r\n",
	              status,
	              status == 200   ? "OK"
	              : status == 404 ? "Not Found"
	                              : "Error",
	              type ? type : "application/octet-stream");
	exchange->answered = true;
}

/* An empty chunk ends the answer. */
static int send_chunk(struct exchange *exchange, const char *data, size_t size)
{
	AUTO_BUFFER struct buffer out = { 0 };

	if (!exchange->answered)
		add_head(exchange, &out);
	if (!exchange->fetch.head_only) {
		buffer_format(&out, "%zx\r\n", size);
		buffer_add(&out, data, size);
		buffer_add_text(&out, "\r\n");
	}
	return file_write_fd(exchange->client, out.data, out.size);
}

static int take_body(void *context, const char *data, size_t size)
{
	struct exchange *exchange = context;
	char *type = NULL;

	curl_easy_getinfo(exchange->fetch.curl, CURLINFO_CONTENT_TYPE, &type);
	if (size == 0)
		return 0;
	if (!exchange->rewrite || !type || (!strstr(type, "html") && !strstr(type, "json")))
		return send_chunk(exchange, data, size);
	buffer_add(&exchange->page, data, size);
	return atomic_fetch_add(&exchange->relay->held_bytes, size) + size <= HELD_MAX_BYTES ? 0
	                                                                                     : -1;
}

static int finish(struct exchange *exchange)
{
	AUTO_BUFFER struct buffer page = { 0 };
	long status = status_of(exchange);
	struct error trouble;

	if (status == 401 || status == 403) {
		error_set(&trouble, ERROR_REFUSED,
		          "the index answered %ld; check the credentials in the host's settings",
		          status);
		note_trouble(exchange->relay, &trouble);
	}
	if (exchange->page.size > 0)
		links_rewrite(&exchange->relay->links, exchange->fetch.url, &exchange->page, &page);
	if (page.size > 0 && send_chunk(exchange, page.data, page.size) < 0)
		return -1;
	return send_chunk(exchange, "", 0);
}

static int forward(struct arena *arena, struct exchange *exchange, const struct head *head,
                   struct error *err)
{
	struct links *links = &exchange->relay->links;
	struct fetch *fetch = &exchange->fetch;
	const struct package_index *index;

	fetch->head_only = strcmp(head->method, "HEAD") == 0;
	fetch->url = links_resolve(arena, links, head->target, &index);
	if (!fetch->url || (!fetch->head_only && strcmp(head->method, "GET") != 0))
		return error_set(err, ERROR_REFUSED, "an installer may only read the indexes");
	if (index && index->local)
		return folder_answer(index->url, fetch->url + strlen(index->url),
		                     exchange->relay->folder_suffixes, fetch->head_only,
		                     exchange->client, err);
	fetch->accept = head_field(head, "Accept");
	fetch->compress = exchange->rewrite = index && links->markers->count > 0;
	fetch->sink = take_body;
	fetch->context = exchange;
	if (fetch_run(arena, fetch, err) < 0) {
		note_trouble(exchange->relay, err);
		return error_set(err, ERROR_SYSTEM, "the index could not be reached");
	}
	return finish(exchange) < 0 ? error_errno(err, "answer the installer") : 0;
}

/* Returns whether the connection is good for another request. */
static bool serve_request(struct relay *relay, CURL *curl, int client)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer received = { 0 };
	struct exchange exchange = { .relay = relay,
		                     .client = client,
		                     .fetch = { .curl = curl, .upstream = &relay->upstream } };
	struct head head;
	struct error err;

	if (head_read(&arena, client, &received, &head, &err) < 0)
		return false;

	bool served = forward(&arena, &exchange, &head, &err) == 0;
	relay->held_bytes -= exchange.page.size;
	buffer_free(&exchange.page);
	if (!served && exchange.answered)
		tunnel_abort(client);
	else if (!served)
		head_refuse(client, &err);
	return served && received.size == head.size;
}

static void serve(void *relay, struct client *client)
{
	CURL *curl = curl_easy_init();

	setsockopt(client->fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	while (curl && serve_request(relay, curl, client->fd))
		continue;
	curl_easy_cleanup(curl);
}

static int open_listener(const void *unused, int *fd, struct error *err)
{
	(void)unused;
	*fd = inside_listen(SOCK_STREAM, NET_PROXY_PORT, err);
	return *fd;
}

int relay_start(struct arena *arena, struct relay *relay, const struct sandbox *sandbox,
                struct error *err)
{
	AUTO_CLOSE int owner = sandbox_owner(sandbox, err);
	AUTO_CLOSE int namespace = owner < 0 ? -1 : sandbox_network(sandbox, err);
	int listener;

	if (namespace < 0 || inside_run(&(struct inside){ owner, namespace }, open_listener, NULL,
	                                &listener, 1, err) < 0)
		return -1;
	if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
		return error_set(err, ERROR_SYSTEM, "libcurl failed to start");
	relay->links.base =
		arena_format(arena, "http://%s:%d", NET_SERVICE_ADDRESS, NET_PROXY_PORT);
	return service_start(listener, MAX_CONNECTIONS, serve, relay, err);
}
