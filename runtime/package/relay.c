/* relay.c - an installer's only way out: a read-only view of the indexes. */
#include "package/relay.h"

#include <libxml/parser.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "base/channel.h"
#include "base/file.h"
#include "contract/net.h"
#include "net/http_proxy.h"
#include "net/netns.h"
#include "net/service.h"
#include "net/tunnel.h"
#include "package/folder.h"
#include "package/links.h"
#include "package/page.h"

enum { MAX_CONNECTIONS = 64, HELD_MAX_BYTES = 512 << 20, HTML_MAX_BYTES = 64 << 20 };

enum { RELAY_READY = 1 };

/* The state of the relay's process. */
struct server {
	struct arena arena;
	const struct installer *installer;
	int owner_fd, namespace_fd, listener;
	struct upstream upstream;
	struct links links;
	struct folder *folders;    /* one for each index */
	_Atomic size_t held_bytes; /* of the pages that wait to be rewritten */
	pthread_mutex_t lock;      /* of `last_error` */
	struct error *last_error;
};

struct exchange {
	struct server *server;
	int client;
	struct fetch fetch;
	bool rewrite; /* a page with links is held back until it is complete */
	struct buffer page;
	bool answered, too_large;
};

static void record_error(struct server *server, const struct error *err)
{
	pthread_mutex_lock(&server->lock);
	*server->last_error = *err;
	pthread_mutex_unlock(&server->lock);
}

static const char *type_of(const struct exchange *exchange)
{
	char *type = NULL;

	curl_easy_getinfo(exchange->fetch.curl, CURLINFO_CONTENT_TYPE, &type);
	return type ? type : "application/octet-stream";
}

static long status_of(const struct exchange *exchange)
{
	long status = 0;

	curl_easy_getinfo(exchange->fetch.curl, CURLINFO_RESPONSE_CODE, &status);
	return status;
}

/* No other field passes: one may hold a cookie or the index's URL. */
static void add_head(struct exchange *exchange, struct buffer *out)
{
	long status = status_of(exchange);

	buffer_format(out,
	              "HTTP/1.1 %ld %s\r\nContent-Type: %s\r\nTransfer-Encoding: chunked\r\n\r\n",
	              status,
	              status == 200   ? "OK"
	              : status == 404 ? "Not Found"
	                              : "Error",
	              type_of(exchange));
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

	if (size == 0)
		return 0;
	/* npm takes JSON under any media type, and a server of static files gives it the wrong one.
	 */
	bool is_page = exchange->page.size > 0 || (!exchange->answered && *data == '{') ||
	               page_has_links(&exchange->server->installer->links, type_of(exchange));

	if (!exchange->rewrite || !is_page)
		return send_chunk(exchange, data, size);
	buffer_add(&exchange->page, data, size);
	exchange->too_large =
		atomic_fetch_add(&exchange->server->held_bytes, size) + size > HELD_MAX_BYTES ||
		(exchange->page.size > HTML_MAX_BYTES && strcasestr(type_of(exchange), "html"));
	return exchange->too_large ? -1 : 0;
}

static int finish(struct exchange *exchange)
{
	AUTO_BUFFER struct buffer page = { 0 };
	struct server *server = exchange->server;
	const struct page_rewriter rewriter = { &server->installer->links, links_add,
		                                &server->links };
	long status = status_of(exchange);
	struct error refusal;

	if (status == 401 || status == 403) {
		error_set(&refusal, ERROR_REFUSED,
		          "the index answered %ld; check the credentials in the host's settings",
		          status);
		record_error(server, &refusal);
	}
	if (exchange->page.size > 0)
		page_rewrite(&rewriter, type_of(exchange), exchange->fetch.url, &exchange->page,
		             &page);
	if (page.size > 0 && send_chunk(exchange, page.data, page.size) < 0)
		return -1;
	return send_chunk(exchange, "", 0);
}

static int forward(struct arena *arena, struct exchange *exchange, const struct http_head *head,
                   struct error *err)
{
	struct links *links = &exchange->server->links;
	struct fetch *fetch = &exchange->fetch;
	const struct package_index *index;

	fetch->head_only = strcmp(head->method, "HEAD") == 0;
	fetch->url = links_resolve(arena, links, head->target, &index);
	if (!fetch->url || (!fetch->head_only && strcmp(head->method, "GET") != 0))
		return error_set(err, ERROR_REFUSED, "an installer may only read the indexes");
	if (index && index->local)
		return folder_answer(&exchange->server->folders[index - links->indexes->items],
		                     fetch->url + strlen(index->url), fetch->head_only,
		                     exchange->client, err);
	fetch->accept = http_head_field(head, "Accept");
	fetch->compress = exchange->rewrite = index && exchange->server->installer->links.count > 0;
	fetch->sink = take_body;
	fetch->context = exchange;
	if (fetch_run(arena, fetch, err) < 0) {
		if (exchange->too_large)
			error_set(
				err, ERROR_REFUSED,
				"an index's pages may be %d MiB at a time, and one of HTML %d MiB",
				HELD_MAX_BYTES >> 20, HTML_MAX_BYTES >> 20);
		record_error(exchange->server, err);
		return error_set(err, ERROR_SYSTEM, "the index could not be reached");
	}
	return finish(exchange) < 0 ? error_errno(err, "answer the installer") : 0;
}

/* Returns whether the connection is good for another request. */
static bool serve_request(struct server *server, CURL *curl, int client)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer received = { 0 };
	struct exchange exchange = { .server = server,
		                     .client = client,
		                     .fetch = { .curl = curl, .upstream = &server->upstream } };
	struct http_head head;
	struct error err;

	if (http_proxy_read(&arena, client, &received, &head, &err) < 0)
		return false;

	bool served = forward(&arena, &exchange, &head, &err) == 0;
	server->held_bytes -= exchange.page.size;
	buffer_free(&exchange.page);
	if (!served && exchange.answered)
		tunnel_abort(client);
	else if (!served)
		http_proxy_refuse(client, &err);
	return served && received.size == head.size;
}

static void serve(void *server, struct client *client)
{
	CURL *curl = curl_easy_init();

	setsockopt(client->fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	while (curl && serve_request(server, curl, client->fd))
		continue;
	curl_easy_cleanup(curl);
}

static int open_listener(void *context, struct error *err)
{
	struct server *server = context;

	server->listener = netns_listen(SOCK_STREAM, NET_PROXY_PORT, err);
	return server->listener;
}

static int prepare(void *context, struct error *err)
{
	struct server *server = context;
	const struct indexes *indexes = server->links.indexes;

	file_raise_limit();
	server->folders = arena_alloc(&server->arena, indexes->count * sizeof(*server->folders));
	for (size_t i = 0; i < indexes->count; i++)
		if (indexes->items[i].local &&
		    folder_open(&server->arena, indexes->items[i].url,
		                &server->installer->folder_suffixes, &server->folders[i], err) < 0)
			return -1;
	if (netns_join_owner(server->owner_fd, err) < 0 ||
	    netns_run(server->namespace_fd, open_listener, server, err) < 0)
		return -1;
	close(server->owner_fd);
	close(server->namespace_fd);
	xmlInitParser();
	if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
		return error_set(err, ERROR_SYSTEM, "libcurl failed to start");
	return 0;
}

static int run(void *context, int channel, struct error *err)
{
	struct server *server = context;

	if (service_start(server->listener, MAX_CONNECTIONS, serve, server, err) < 0 ||
	    channel_send(channel, RELAY_READY, NULL, 0, err) < 0)
		return -1;
	for (;;)
		poll(NULL, 0, -1);
}

static int start_child(const struct settings *settings, struct server *server,
                       struct confined_child *out, struct error *err)
{
	AUTO_MESSAGE struct message ready = { 0 };
	const int fds[] = { server->owner_fd, server->namespace_fd };
	const struct confined_task task = { prepare, run, server, fds, ARRAY_SIZE(fds) };
	const struct confinement confinement = { .uid = (uid_t)settings->pool.root_uid,
		                                 .gid = (gid_t)settings->pool.root_uid,
		                                 .allowed = CONFINE_THREADS | CONFINE_NETWORK,
		                                 .readable = server->upstream.files };

	if (confine_start(&confinement, &task, out, err) < 0 ||
	    channel_expect(out->channel, RELAY_READY, 0, &ready, err) < 0)
		return error_wrap(err, "start the package relay");
	return 0;
}

int relay_start(const struct settings *settings, const struct installer *installer,
                const struct indexes *indexes, const struct sandbox *sandbox, struct relay *out,
                struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSE int owner = sandbox_owner(sandbox, err);
	AUTO_CLOSE int namespace = owner < 0 ? -1 : sandbox_network(sandbox, err);
	struct server server = { .installer = installer,
		                 .owner_fd = owner,
		                 .namespace_fd = namespace,
		                 .links = { .indexes = indexes, .lock = PTHREAD_MUTEX_INITIALIZER },
		                 .lock = PTHREAD_MUTEX_INITIALIZER };

	if (namespace < 0 ||
	    upstream_prepare(&arena, indexes, &settings->network.open, &server.upstream, err) < 0)
		return -1;
	server.last_error = mmap(NULL, sizeof(struct error), PROT_READ | PROT_WRITE,
	                         MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (server.last_error == MAP_FAILED)
		return error_errno(err, "map memory for the package relay");
	out->last_error = server.last_error;
	return start_child(settings, &server, &out->child, err);
}

int relay_explain(const struct relay *relay, struct error *err)
{
	const char *text = relay->last_error->text;

	return text[0] ? error_remedy(err, "%.*s", (int)sizeof(relay->last_error->text), text) : -1;
}

void relay_stop(struct relay *relay)
{
	confine_kill(&relay->child);
	if (relay->last_error)
		munmap(relay->last_error, sizeof(struct error));
}
