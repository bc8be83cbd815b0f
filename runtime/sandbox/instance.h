/* instance.h - a live sandbox with its network: open it, run commands in it, freeze it, close it.
 *
 * Whatever in tuckbox runs a program does so through an instance. Safe in threads. */
#pragma once

#include "sandbox/network.h"
#include "sandbox/plan.h"
#include "sandbox/ports.h"
#include "sandbox/pump.h"

#define AUTO_INSTANCE __attribute__((cleanup(instance_close)))
#define INSTANCE_NONE                                                                              \
	((struct instance){ .sandbox = SANDBOX_NONE, .network = NETWORK_NONE, .ports = PORTS_NONE })

struct instance {
	struct sandbox sandbox; /* for its files, and for what sandbox.h offers besides */
	struct network network;
	struct ports ports; /* those that this process has published */
};

static inline bool instance_is_open(const struct instance *instance)
{
	return instance->sandbox.channel >= 0;
}

/* Reads the plan's spec, image.name, net, hostname and ports. The network works when this
 * returns, and plan->ports has the host's ports filled in. A failure leaves nothing open. */
int instance_open(const struct settings *settings, const struct plan *plan, enum sandbox_kind kind,
                  struct instance *out, struct error *err);

/* The two halves of instance_open, for a caller that may want only the files. Starting a network
 * that has been started does nothing. */
int instance_open_offline(const struct settings *settings, const struct plan *plan,
                          enum sandbox_kind kind, struct instance *out, struct error *err);
int instance_start_network(const struct settings *settings, const struct plan *plan,
                           struct instance *instance, struct error *err);

/* Joins another process's instance, given a channel from sandbox_share and a copy of its
 * network.channel or -1. Owns both, even if it fails. */
int instance_adopt(int channel, int network_channel, struct instance *out, struct error *err);

/* Runs a command to its end and carries its streams. The result includes what the network refused.
 * `process` gets the output pipes, which processes that were left running may still write to; with
 * NULL they are closed. */
int instance_run(const struct instance *instance, const struct command *command,
                 const struct streams *streams, struct process *process, struct result *out,
                 struct error *err);

/* The result of a command that was started with sandbox_start, by a caller with a loop of its own.
 */
int instance_wait(const struct instance *instance, struct result *out, struct error *err);

/* Calls `work` while every process of the sandbox is stopped. If they cannot all be stopped, that
 * is an error and `work` is not called. */
int instance_while_frozen(const struct instance *instance,
                          int (*work)(void *context, struct error *err), void *context,
                          struct error *err);

/* The sandbox lives on while another process has a channel to it. */
void instance_close(struct instance *instance);

/* Ends the sandbox for everyone. With `wait`, returns once its upper_dir can be used again. */
void instance_destroy(struct instance *instance, bool wait);
