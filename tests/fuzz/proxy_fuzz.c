/* proxy_fuzz.c - the same bytes as a request to the proxy, a DNS query and an allow list. */
#include <string.h>

#include "fuzz.h"
#include "net/dns.h"
#include "net/http_proxy.h"

static void require(bool truth)
{
	if (!truth)
		abort();
}

/* What a denial suggests must allow exactly what was denied. */
static void check_host(const struct destination *host)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct destinations list = { 0 };
	struct error err;

	require(!host->subdomains && (host->name[0] || host->range.bits == 128));
	require(destinations_parse(&arena, destination_format(host).text, &list, &err) == 0);
	require(list.count == 1 && destinations_cover(&list, host));
}

/* The server must see one head, for the host that was checked. */
static void try_request(struct arena *arena, const char *data, size_t size)
{
	AUTO_BUFFER struct buffer forward = { 0 };
	struct destination host, again;
	struct http_head head = { 0 }, sent = { 0 };
	struct error err;

	if (http_head_parse(arena, data, size, HTTP_PROXY_MAX_HEAD_BYTES, &head, &err) < 1 ||
	    http_proxy_route(&head, &host, &forward, &err) < 0)
		return;
	require(head.size <= size && host.port != 0);
	check_host(&host);
	if (forward.size == 0 || forward.size > HTTP_PROXY_MAX_HEAD_BYTES)
		return;
	require(http_head_parse(arena, forward.data, forward.size, HTTP_PROXY_MAX_HEAD_BYTES, &sent,
	                        &err) == 1);
	require(sent.size == forward.size && !http_head_field(&sent, "Proxy-Authorization"));
	require(destination_parse_host(http_head_field(&sent, "Host"), &again, &err) == 0);
	require(strcmp(again.name, host.name) == 0);
}

static void try_query(const uint8_t *data, size_t size)
{
	static unsigned char answer[DNS_MAX_BYTES];
	struct dns_query query;

	if (!dns_parse(data, size, &query))
		return;
	if (query.host.name[0])
		check_host(&query.host);
	require(dns_answer(&query, 0, &(struct in_addr){ 0 }, answer) <= 512);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct destinations list = { 0 };
	struct error err;

	try_request(&arena, (const char *)data, size);
	try_query(data, size);
	destinations_parse(&arena, arena_copy(&arena, data, size), &list, &err);
	return 0;
}
