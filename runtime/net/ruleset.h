/* ruleset.h - writing nftables rules into the network namespace that this thread is in.
 *
 * They go in the table "inet tuckbox". */
#pragma once

#include "settings/destination.h"

/* What is 0 or NULL matches everything. */
struct packet_rule {
	bool loopback;            /* goes through lo */
	const struct range *peer; /* the destination; in CHAIN_INPUT, the source */
	uint8_t protocol;
	uint16_t port;     /* the peer's; needs TCP or UDP */
	uint8_t icmp_type; /* needs ICMPv6 */
	enum { PACKET_ACCEPT, PACKET_DROP, PACKET_RESET, PACKET_DIVERT } action;
	struct sockaddr_in divert_to; /* needs the NAT chain */
};

struct packet_rules {
	struct packet_rule *items;
	size_t count;
};

enum chain_kind { CHAIN_OUTPUT, CHAIN_INPUT, CHAIN_NAT };

/* Appends the rules, making the table and the chain if need be. What no rule matches passes. */
int ruleset_append(enum chain_kind kind, const struct packet_rules *rules, struct error *err);
