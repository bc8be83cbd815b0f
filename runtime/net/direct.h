/* direct.h - applying the allow list to TCP clients that use no proxy.
 *
 * The sandbox's name server answers an allowed name with a stand-in address on the sandbox's own
 * loopback, and a NAT rule there turns connections to it, and to listed IPv4 addresses, towards
 * one socket. The address that the client asked for then tells where it wants to go. */
#pragma once

#include "net/allowlist.h"
#include "net/dns.h"

enum { DIRECT_PORT = 63129 };

struct direct {
	struct allowlist *allowlist;
	bool diverted;        /* false on a kernel without NAT, where only the proxy works */
	pthread_mutex_t lock; /* of the rest */
	struct arena arena;
	struct strings names; /* in the order of their stand-ins */
};

/* A task of netns.h. Its context is the allowed struct destinations. */
int direct_divert(void *allowed, struct error *err);

/* The `answer` of a dns_server, and the handler for DIRECT_PORT. The context is a struct direct. */
size_t direct_answer(void *context, const struct dns_query *query, unsigned char *out);
void direct_serve(void *context, struct client *client);
