/* network.h - the network of a sandbox: none, allow:LIST, outbound or host.
 *
 * For allow:LIST and outbound a helper, tuckbox-net, serves the sandbox from outside. The other
 * two modes start nothing, and every call here is then free. Safe in threads. */
#pragma once

#include "sandbox/sandbox.h"

#define NETWORK_NONE ((struct network){ .channel = -1 })

enum network_mode { NET_NONE, NET_ALLOW, NET_OUTBOUND, NET_HOST };

/* The helper leaves when its starter calls network_close, or when the last copy of `channel` is
 * closed. Another process that is given a copy uses it as { .channel = copy }. */
struct network {
	int channel; /* -1 where there is no helper */
	pid_t helper;
};

/* Checks `net`, as --net takes it, to the last entry of its list. */
int network_parse(const char *net, enum network_mode *out, struct error *err);

/* For a value that someone other than the owner chose. Refuses host, and a list with an address in
 * it, since a listed address is open even if it is private or the host's own. */
int network_check_foreign(const char *net, struct error *err);

/* The rest is for instance.c. */

/* Once for each sandbox, before its first command. The network works when this returns. */
int network_start(const struct settings *settings, const char *net, const struct sandbox *sandbox,
                  struct network *out, struct error *err);

/* After a command: adds what was refused since the last report, by whichever process. */
void network_report(const struct network *network, struct result *result);

/* Adds the body of NET_HOSTS to `out`; nothing if there is no helper. */
int network_used_hosts(const struct network *network, struct buffer *out, struct error *err);
void network_close(struct network *network);
