/* net.h - how a caller starts tuckbox-net, and where a sandbox finds what that serves.
 *
 *     tuckbox-net allow UID OPEN LIST
 *     tuckbox-net outbound UID OPEN
 *
 * UID is the user that root becomes, and OPEN lists the ranges that the settings open. The helper
 * must lead a process group. It sends NET_READY or an error, and leaves at end of file. */
#pragma once

#define NET_PROGRAM "tuckbox-net"

enum { NET_CHANNEL_FD = 3, NET_OWNER_FD, NET_NAMESPACE_FD };

enum {
	NET_READY = 1,
	NET_ASK_DENIALS, /* with a channel for the answer, since several processes may ask */
	NET_DENIALS,     /* a struct result that holds nothing else */
	NET_ASK_HOSTS,   /* likewise with a channel */
	NET_HOSTS,       /* those that were used so far, with commas between */
};

/* In place of that list, if it would be wrong or too long. */
#define NET_HOSTS_UNKNOWN "?"

/* On the sandbox's loopback. The port is above those that the kernel hands out. */
#define NET_SERVICE_ADDRESS "127.0.0.253"
enum { NET_PROXY_PORT = 63128 };
