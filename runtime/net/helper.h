/* helper.h - the two networks that tuckbox-net serves. */
#pragma once

#include <sys/types.h>

#include "base/confine.h"
#include "net/allowlist.h"
#include "net/tap.h"

struct helper {
	struct arena arena;
	struct confinement confinement; /* for the process that reads what the program sends */
	struct allowlist allowlist;
	/* Set by outbound_start. */
	int changes_fd;             /* readable when the host's addresses have changed */
	struct destinations closed; /* what the sandbox's rules close so far */
	struct tap tap;
	pid_t pasta;
	struct confined_child resolver;
};

/* Confines this process, and serves in threads from then on. */
int proxy_start(struct helper *helper, struct error *err);

/* Leaves the serving to children, and keeps the privilege that outbound_update needs. */
int outbound_start(struct helper *helper, struct error *err);

/* For when changes_fd, the tap's demand_fd, and the resolver's channel are readable. */
int outbound_update(struct helper *helper, struct error *err);
void outbound_on_demand(struct helper *helper);
int outbound_hear_lookup(struct helper *helper, struct error *err);
void outbound_stop(struct helper *helper);
