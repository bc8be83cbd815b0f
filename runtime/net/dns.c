/* dns.c - the name server that a sandbox sees, over UDP and TCP. */
#include "net/dns.h"

#include <resolv.h>
#include <string.h>

#include "net/netns.h"

enum { MAX_QUERIES = 64, STREAM_TIMEOUT_S = 10, LENGTH_BYTES = 2, TTL_S = 60 };

/* Offsets and bits in the header. */
enum { FLAGS = 2, CODE = 3, QUESTIONS = 4, ANSWERS = 6 };
enum { IS_ANSWER = 0x80, OPCODE = 0x78, WANTS_RECURSION = 0x01, HAS_RECURSION = 0x80 };

static uint16_t get16(const unsigned char *at)
{
	return (uint16_t)(at[0] << 8 | at[1]);
}

bool dns_parse(const unsigned char *data, size_t size, struct dns_query *out)
{
	char name[NS_MAXDNAME];
	struct error ignored;

	if (size <= NS_HFIXEDSZ || data[FLAGS] & (IS_ANSWER | OPCODE) ||
	    get16(data + QUESTIONS) != 1)
		return false;

	int length = dn_expand(data, data + size, data + NS_HFIXEDSZ, name, sizeof(name));
	if (length < 0 || NS_HFIXEDSZ + (size_t)length + NS_QFIXEDSZ > size)
		return false;
	*out = (struct dns_query){ .data = data,
		                   .size = size,
		                   .question_end = NS_HFIXEDSZ + (size_t)length + NS_QFIXEDSZ,
		                   .type = get16(data + NS_HFIXEDSZ + length) };
	if (strchr(name, ':') || destination_parse_host(name, &out->host, &ignored) < 0)
		out->host.name[0] = '\0';
	return out->type != ns_t_axfr && out->type != ns_t_ixfr;
}

size_t dns_answer(const struct dns_query *query, int code, const struct in_addr *address,
                  unsigned char *out)
{
	/* The name is a pointer to that of the question. */
	static const unsigned char record[] = {
		NS_CMPRSFLGS, NS_HFIXEDSZ, 0, ns_t_a, 0, ns_c_in, 0, 0, 0, TTL_S, 0, NS_INADDRSZ
	};

	memcpy(out, query->data, query->question_end);
	memset(out + ANSWERS, 0, NS_HFIXEDSZ - ANSWERS);
	out[FLAGS] = IS_ANSWER | (query->data[FLAGS] & WANTS_RECURSION);
	out[CODE] = (unsigned char)(HAS_RECURSION | code);
	if (!address)
		return query->question_end;
	out[ANSWERS + 1] = 1;
	memcpy(out + query->question_end, record, sizeof(record));
	memcpy(out + query->question_end + sizeof(record), address, sizeof(*address));
	return query->question_end + sizeof(record) + sizeof(*address);
}

size_t dns_forward(void *unused, const struct dns_query *query, unsigned char *out)
{
	struct __res_state resolver = { 0 };
	int size = -1;

	(void)unused;
	if (res_ninit(&resolver) == 0) {
		/* A truncated answer goes back as it is, and the client asks again over TCP. */
		resolver.options |= query->stream ? RES_USEVC : RES_IGNTC;
		size = res_nsend(&resolver, query->data, (int)query->size, out, DNS_MAX_BYTES);
		res_nclose(&resolver);
	}
	return size > 0 ? (size_t)size : dns_answer(query, ns_r_servfail, NULL, out);
}

static size_t respond(const struct dns_server *server, const struct client *client,
                      unsigned char *out)
{
	struct dns_query query;

	if (!dns_parse(client->data, client->size, &query))
		return 0;
	query.stream = client->stream;
	return server->answer(server->context, &query, out);
}

static bool receive_framed(struct client *client)
{
	unsigned char length[LENGTH_BYTES];

	if (recv(client->fd, length, sizeof(length), MSG_WAITALL) != sizeof(length))
		return false;
	client->size = get16(length);
	return client->size <= sizeof(client->data) &&
	       recv(client->fd, client->data, client->size, MSG_WAITALL) == (ssize_t)client->size;
}

static void serve(void *server, struct client *client)
{
	unsigned char framed[LENGTH_BYTES + DNS_MAX_BYTES], *answer = framed + LENGTH_BYTES;
	size_t size;

	if (!client->stream) {
		size = respond(server, client, answer);
		if (size > 0)
			sendto(client->fd, answer, size, 0, (struct sockaddr *)&client->sender,
			       sizeof(client->sender));
		return;
	}
	service_set_timeout(client->fd, STREAM_TIMEOUT_S);
	while (receive_framed(client) && (size = respond(server, client, answer)) > 0) {
		framed[0] = (unsigned char)(size >> 8);
		framed[1] = (unsigned char)size;
		if (send(client->fd, framed, LENGTH_BYTES + size, MSG_NOSIGNAL) < 0)
			return;
	}
}

int dns_listen(void *context, struct error *err)
{
	int *fds = context;

	fds[0] = netns_listen(SOCK_DGRAM, DNS_PORT, err);
	fds[1] = fds[0] < 0 ? -1 : netns_listen(SOCK_STREAM, DNS_PORT, err);
	return fds[1] < 0 ? -1 : 0;
}

int dns_start(const int fds[2], struct dns_server *server, struct error *err)
{
	if (service_start(fds[0], MAX_QUERIES, serve, server, err) < 0)
		return -1;
	return service_start(fds[1], MAX_QUERIES, serve, server, err);
}
