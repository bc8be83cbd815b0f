/* network_test.c - allow lists, closed addresses and proxy requests. Nothing is sent. */
#include "net/allowlist.h"
#include "net/closed.h"
#include "net/dns.h"
#include "net/firewall.h"
#include "net/http_proxy.h"
#include "sandbox/network.h"
#include "unit.h"

static struct arena arena;

static struct destinations list_of(const char *text)
{
	struct destinations list = { 0 };
	struct error err;

	assert_ok(destinations_parse(&arena, text, &list, &err));
	return list;
}

static bool covers(const char *list, const char *host)
{
	const struct destinations entries = list_of(list);

	return destinations_cover(&entries, list_of(host).items);
}

static void names_match_whole_labels(void **state)
{
	assert_true(covers("Example.ORG.", "example.org:8080"));
	assert_true(covers("a.test, *.example.org", "x.y.example.org.:443"));
	assert_false(covers("example.org", "www.example.org:443"));
	assert_false(covers("*.example.org", "example.org:443"));
	assert_false(covers("*.example.org", "badexample.org:443"));
	assert_false(covers("example.org", "example.org.evil.test:443"));
	assert_false(covers("", "example.org:443"));
}

static void ports_and_ranges_narrow_an_entry(void **state)
{
	assert_true(covers("example.org:443", "example.org:443"));
	assert_false(covers("example.org:443", "example.org:80"));
	assert_true(covers("192.0.2.77/25:80", "192.0.2.127:80"));
	assert_false(covers("192.0.2.77/25:80", "192.0.2.128:80"));
	assert_true(covers("[2001:db8::/32]:80", "[2001:DB8:1::1]:80"));
	assert_true(covers("192.0.2.1", "[::ffff:192.0.2.1]:80"));
	assert_false(covers("::/0", "192.0.2.1:80"));
	assert_false(covers("0.0.0.0/0", "example.org:80"));
	assert_false(covers("example.org", "[::]:80"));
}

static void mistakes_are_named(void **state)
{
	static const char *const rows[][2] = {
		{ "allow:https://example.org", "not a URL" },
		{ "allow:example.org:0", "1 to 65535" },
		{ "allow:example.org:65536", "1 to 65535" },
		{ "allow:*", "*.example.org" },
		{ "allow:a.*.org", "*.example.org" },
		{ "allow:b\xc3\xbc.test", "ASCII" },
		{ "allow:a..test", "'a..test'" },
		{ "allow:0x7f.1", "in full" },
		{ "allow:2130706433", "192.0.2.7" },
		{ "allow:10.0.0.0/33", "/32" },
		{ "allow", "allow:HOST" },
		{ "bridge", "outbound" },
	};
	enum network_mode mode;
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		assert_fails(network_parse(rows[i][0], &mode, &err), rows[i][1]);
	assert_ok(network_parse("allow:", &mode, &err));
	assert_int_equal(mode, NET_ALLOW);
}

static void only_the_owner_lists_addresses(void **state)
{
	struct error err;

	assert_ok(network_check_foreign("allow:example.org,*.example.org:443", &err));
	assert_fails(network_check_foreign("allow:example.org,127.0.0.1:22", &err),
	             "only the owner");
	assert_fails(network_check_foreign("host", &err), "host's network");
}

static const char closed_samples[] =
	"0.0.0.0 10.1.2.3 100.100.100.200 127.0.0.1 127.255.0.1 168.63.129.16 169.254.169.254 "
	"169.254.0.1 172.31.255.255 192.0.0.192 192.168.1.1 224.0.0.1 255.255.255.255 :: ::1 "
	"::ffff:169.254.169.254 64:ff9b::169.254.169.254 2002:a9fe:a9fe:: fd00:ec2::254 fe80::1 "
	"ff02::1";
static const char public_samples[] = "9.255.255.255 100.128.0.1 172.32.0.1 203.0.113.9 "
				     "64:ff9b::203.0.113.9 2001:db8::1";

static void a_name_may_not_lead_to_a_closed_address(void **state)
{
	const struct destinations shut = list_of(closed_samples), public = list_of(public_samples);
	struct allowlist allowlist = { .allowed = list_of("example.org") };
	struct destinations closed = { 0 };

	closed_add_fixed(&arena, &closed);
	for (size_t i = 0; i < shut.count; i++)
		assert_false(allowlist_permits(&allowlist, &closed, &shut.items[i]));
	for (size_t i = 0; i < public.count; i++)
		assert_true(allowlist_permits(&allowlist, &closed, &public.items[i]));

	allowlist = (struct allowlist){ .allowed = list_of("10.0.0.1:80"),
		                        .open = list_of("10.9.0.0/16") };
	assert_true(allowlist_permits(&allowlist, &closed, list_of("10.0.0.1:80").items));
	assert_false(allowlist_permits(&allowlist, &closed, list_of("10.0.0.1:22").items));
	assert_true(allowlist_permits(&allowlist, &closed, list_of("10.9.8.7:22").items));
}

static bool passes(const struct packet_rules *rules, const struct destination *to, uint8_t protocol)
{
	for (const struct packet_rule *rule = rules->items; rule < rules->items + rules->count;
	     rule++)
		if (!rule->loopback && (!rule->peer || range_holds(rule->peer, &to->range.base)) &&
		    (!rule->protocol || rule->protocol == protocol) &&
		    (!rule->port || rule->port == to->port))
			return rule->action == PACKET_ACCEPT;
	return true;
}

static void the_firewall_closes_the_same_addresses(void **state)
{
	const struct destinations shut = list_of(closed_samples), public = list_of(public_samples);
	const struct destinations open = list_of("10.9.0.0/16:53");
	const uint8_t protocols[] = { IPPROTO_TCP, IPPROTO_UDP, IPPROTO_ICMP };
	struct destinations closed = { 0 };
	struct packet_rules rules = { 0 };

	closed_add_fixed(&arena, &closed);
	firewall_add_open(&arena, &open, &rules);
	firewall_add_closed(&arena, closed.items, closed.count, &rules);
	for (size_t p = 0; p < ARRAY_SIZE(protocols); p++) {
		for (size_t i = 0; i < shut.count; i++)
			assert_false(passes(&rules, &shut.items[i], protocols[p]));
		for (size_t i = 0; i < public.count; i++)
			assert_true(passes(&rules, &public.items[i], protocols[p]));
	}
	assert_true(passes(&rules, list_of("10.9.0.1:53").items, IPPROTO_UDP));
	assert_false(passes(&rules, list_of("10.9.0.1:54").items, IPPROTO_TCP));
}

static int route(const char *request, struct destination *host, const char **sent,
                 struct error *err)
{
	AUTO_BUFFER struct buffer forward = { 0 };
	struct http_head head = { 0 };
	int whole = http_head_parse(&arena, request, strlen(request), HTTP_PROXY_MAX_HEAD_BYTES,
	                            &head, err);

	if (whole == 0)
		return error_set(err, ERROR_INVALID, "not whole");
	if (whole < 0 || http_proxy_route(&head, host, &forward, err) < 0)
		return -1;
	*sent = arena_text(&arena, forward.size ? forward.data : "");
	return 0;
}

static void the_url_decides_where_a_request_goes(void **state)
{
	struct destination host;
	const char *sent = NULL;
	struct error err;

	assert_ok(route("GET http://A.test?q HTTP/1.1\nhost: b.test\nProxy-Authorization: x\n"
	                "Connection: keep-alive\nAccept: */*\n\nbody",
	                &host, &sent, &err));
	assert_string_equal(destination_format(&host).text, "a.test:80");
	assert_string_equal(sent, "GET /?q HTTP/1.1\r\nHost: A.test\r\nConnection: close\r\n"
	                          "Accept: */*\r\n\r\n");
	assert_ok(route("CONNECT [2001:db8::1]:443 HTTP/1.0\r\n\r\n", &host, &sent, &err));
	assert_string_equal(destination_format(&host).text, "[2001:db8::1]:443");
	assert_string_equal(sent, "");
}

static void doubtful_requests_are_refused(void **state)
{
	const char *const rows[][2] = {
		{ "GET http://a.test@b.test/ HTTP/1.1\r\n\r\n", "host name" },
		{ "GET http://*.a.test/ HTTP/1.1\r\n\r\n", "not one host" },
		{ "CONNECT 10.0.0.0/8:80 HTTP/1.1\r\n\r\n", "not one host" },
		{ "CONNECT a.test HTTP/1.1\r\n\r\n", "HOST:PORT" },
		{ "GET / HTTP/1.1\r\n\r\n", "http:// URLs" },
		{ "GET http://a.test/ HTTP/1.1\r\nA: b\rHost: c\r\n\r\n", "not an HTTP" },
		{ "GET http://a.test/ HTTP/1.1\r\nHost : c\r\n\r\n", "not an HTTP" },
		{ "\x16\x03\x01", "not an HTTP" },
		{ "GET http://a.test/ HTTP/1.1\r\n", "not whole" },
		{ arena_format(&arena, "GET http://a.test/%0*d", HTTP_PROXY_MAX_HEAD_BYTES, 0),
		  "64 KiB" },
	};
	struct destination host;
	const char *sent;
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		assert_fails(route(rows[i][0], &host, &sent, &err), rows[i][1]);
}

static void a_head_may_arrive_byte_by_byte(void **state)
{
	const char *text = "\r\nGET /x HTTP/1.1\r\nA:\tb c \r\nEmpty:\n\r\nbody";
	struct http_head head = { 0 };
	struct error err;
	size_t size = 0;

	while (http_head_parse(&arena, text, size, 100, &head, &err) == 0)
		size++;
	assert_string_equal(text + size, "body");
	assert_int_equal(head.size, size);
	assert_string_equal(head.target, "/x");
	assert_string_equal(http_head_field(&head, "a"), "b c");
	assert_string_equal(http_head_field(&head, "Empty"), "");
}

static void only_ordinary_queries_are_taken(void **state)
{
	unsigned char bytes[] = "id\1\0\0\1\0\0\0\0\0\0\001A\4test\0\0\1\0\1";
	struct dns_query query;

	assert_true(dns_parse(bytes, sizeof(bytes) - 1, &query));
	assert_string_equal(query.host.name, "a.test");
	assert_false(dns_parse(bytes, sizeof(bytes) - 2, &query));
	bytes[21] = 252; /* a zone transfer */
	assert_false(dns_parse(bytes, sizeof(bytes) - 1, &query));
	bytes[21] = 1;
	bytes[2] = 5 << 3; /* an update */
	assert_false(dns_parse(bytes, sizeof(bytes) - 1, &query));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_match_whole_labels),
		cmocka_unit_test(ports_and_ranges_narrow_an_entry),
		cmocka_unit_test(mistakes_are_named),
		cmocka_unit_test(only_the_owner_lists_addresses),
		cmocka_unit_test(a_name_may_not_lead_to_a_closed_address),
		cmocka_unit_test(the_firewall_closes_the_same_addresses),
		cmocka_unit_test(the_url_decides_where_a_request_goes),
		cmocka_unit_test(doubtful_requests_are_refused),
		cmocka_unit_test(a_head_may_arrive_byte_by_byte),
		cmocka_unit_test(only_ordinary_queries_are_taken),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
