/* tap.h - the eth0 of an outbound sandbox, which waits for pasta until it is first used.
 *
 * Starting pasta takes many times as long as starting a sandbox, and many programs never connect.
 * A program's first packets wait in the kernel for the gateway's hardware address. The kernel tells
 * the helper of that wait, and repeats its ARP or NDP request until pasta is there to answer. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

#define TAP_NAME "eth0"

/* In closed ranges, so that the sandbox learns none of the host's addresses and hides none that it
 * could reach. */
#define TAP_IPV4 "192.0.0.2"
#define TAP_IPV4_GATEWAY "192.0.0.1"
#define TAP_IPV6 "fd74:7563:6b00::2"
#define TAP_IPV6_GATEWAY "fe80::1"
enum { TAP_IPV4_PREFIX = 29, TAP_IPV6_PREFIX = 64 };

struct tap {
	bool ipv6;
	int fd;        /* keeps the carrier on, and must be closed before pasta can attach */
	int demand_fd; /* for tap_is_needed; -1 where packets cannot wait, so pasta must start now
	                */
};

/* Tasks of netns.h, whose context is a struct tap. The second makes packets fail, not wait. */
int tap_create(void *context, struct error *err);
int tap_stop_waiting(void *context, struct error *err);

/* Call it when demand_fd is readable. */
bool tap_is_needed(const struct tap *tap);
void tap_close(struct tap *tap);
