/* dns.h - the name server that a sandbox sees, over UDP and TCP. */
#pragma once

#include "net/service.h"
#include "settings/destination.h"

enum { DNS_PORT = 53, DNS_MAX_BYTES = 65535 };

struct dns_query {
	const unsigned char *data;
	size_t size, question_end;
	uint16_t type;
	struct destination host; /* its name is empty if the question is not for a host name */
	bool stream;
};

struct dns_server {
	/* Writes up to DNS_MAX_BYTES, and returns how many. */
	size_t (*answer)(void *context, const struct dns_query *query, unsigned char *out);
	void *context;
};

/* Takes one ordinary question. Updates and zone transfers are not queries. */
bool dns_parse(const unsigned char *data, size_t size, struct dns_query *out);

/* Writes an answer with the response code `code`, and with `address` unless that is NULL. */
size_t dns_answer(const struct dns_query *query, int code, const struct in_addr *address,
                  unsigned char *out);

/* An `answer` that asks the host's name servers, wherever they are. */
size_t dns_forward(void *unused, const struct dns_query *query, unsigned char *out);

/* A task of netns.h that fills an int[2] with sockets, and the call that serves them. */
int dns_listen(void *context, struct error *err);
int dns_start(const int fds[2], struct dns_server *server, struct error *err);
