/* rtnetlink.h - links, addresses and routes of the network namespace that this thread is in. */
#pragma once

#include "settings/destination.h"

int rtnetlink_set_up(unsigned device, uint32_t mtu, struct error *err);

/* The address is `range->base`, which may have bits beyond the prefix. It can be used at once. */
int rtnetlink_add_address(unsigned device, const struct range *range, struct error *err);
int rtnetlink_add_default_route(unsigned device, const struct range *gateway, struct error *err);

/* Delivers what is sent to an IPv4 range to the namespace itself. */
int rtnetlink_add_local_route(const struct range *range, struct error *err);

/* A socket that gets the messages of `groups`, which are RTMGRP_ flags. */
int rtnetlink_watch(uint32_t groups, struct error *err);
