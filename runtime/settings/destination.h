/* destination.h - hosts, addresses and ranges, as allow:LIST and [network] open write them. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

enum { HOST_NAME_SIZE = 254, DESTINATIONS_MAX = 1024, IPV4_PREFIX_BITS = 96 };

/* An IPv4 address is kept as ::ffff:A.B.C.D, so that each address has one form. */
struct range {
	struct in6_addr base;
	unsigned bits;
};

/* A name or an address, with a port or without. In a list it may also be *.DOMAIN or a range. */
struct destination {
	char name[HOST_NAME_SIZE]; /* lower case, with no final dot; empty for a range */
	bool subdomains;           /* stands for every name below `name`, and not for that itself */
	struct range range;
	uint16_t port; /* 0 is any */
};

struct destinations {
	struct destination *items;
	size_t count;
};

/* Takes a list's entry: NAME, *.DOMAIN, ADDRESS or ADDRESS/BITS, each with an optional :PORT.
 * IPv6 stands in brackets when a port follows. */
int destination_parse(const char *text, struct destination *out, struct error *err);

/* The same for one host, so with no * and no range. */
int destination_parse_host(const char *text, struct destination *out, struct error *err);

/* Appends the entries of a list that commas or spaces divide. */
int destinations_parse(struct arena *arena, const char *text, struct destinations *list,
                       struct error *err);

/* Whether an entry covers `host`. If its port is 0, an entry for any one port will do. */
bool destinations_cover(const struct destinations *list, const struct destination *host);

/* One host as destination_parse takes it. */
struct destination_text {
	char text[HOST_NAME_SIZE + sizeof(":65535")];
};
struct destination_text destination_format(const struct destination *host);

/* The range of one AF_INET or AF_INET6 address. */
struct range range_of(const struct sockaddr *address);
bool range_holds(const struct range *range, const struct in6_addr *address);

static inline bool range_is_ipv4(const struct range *range)
{
	return range->bits >= IPV4_PREFIX_BITS && IN6_IS_ADDR_V4MAPPED(&range->base);
}
