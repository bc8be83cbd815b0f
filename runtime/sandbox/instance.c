/* instance.c - a live sandbox with its network. */
#include "sandbox/instance.h"

int instance_open_offline(const struct settings *settings, const struct plan *plan,
                          enum sandbox_kind kind, struct instance *out, struct error *err)
{
	*out = INSTANCE_NONE;
	if (sandbox_open(settings, &plan->spec, kind, plan->image.name, &out->sandbox, err) < 0)
		return -1;
	out->ports.host_network = plan->spec.host_network;
	if (!plan->hostname || sandbox_rename(&out->sandbox, plan->hostname, err) == 0)
		return 0;
	instance_close(out);
	return -1;
}

int instance_start_network(const struct settings *settings, const struct plan *plan,
                           struct instance *instance, struct error *err)
{
	if (instance->network.channel < 0 &&
	    network_start(settings, plan->net, &instance->sandbox, &instance->network, err) < 0)
		return -1;
	for (size_t i = 0; i < plan->ports.count; i++)
		if (ports_publish(settings, &instance->sandbox, &instance->ports,
		                  &plan->ports.items[i], err) < 0)
			return -1;
	return 0;
}

int instance_open(const struct settings *settings, const struct plan *plan, enum sandbox_kind kind,
                  struct instance *out, struct error *err)
{
	if (instance_open_offline(settings, plan, kind, out, err) == 0 &&
	    instance_start_network(settings, plan, out, err) == 0)
		return 0;
	instance_close(out);
	return -1;
}

int instance_adopt(int channel, int network_channel, struct instance *out, struct error *err)
{
	out->network = (struct network){ .channel = network_channel };
	out->ports = PORTS_NONE;
	if (sandbox_adopt(channel, &out->sandbox, err) == 0)
		return 0;
	instance_close(out);
	return -1;
}

int instance_run(const struct instance *instance, const struct command *command,
                 const struct streams *streams, struct process *process, struct result *out,
                 struct error *err)
{
	AUTO_PROCESS struct process own = PROCESS_NONE;

	if (!process)
		process = &own;
	if (sandbox_start(&instance->sandbox, command, process, err) < 0 ||
	    pump_run(&instance->sandbox, process, streams, out, err) < 0)
		return -1;
	network_report(&instance->network, out);
	return 0;
}

int instance_wait(const struct instance *instance, struct result *out, struct error *err)
{
	if (sandbox_wait(&instance->sandbox, out, err) < 0)
		return -1;
	network_report(&instance->network, out);
	return 0;
}

int instance_while_frozen(const struct instance *instance,
                          int (*work)(void *context, struct error *err), void *context,
                          struct error *err)
{
	struct error later;
	int status = sandbox_freeze(&instance->sandbox, true, err) < 0 ? -1 : work(context, err);

	/* Also after a freeze that failed, which may have stopped some processes. */
	if (sandbox_freeze(&instance->sandbox, false, status < 0 ? &later : err) < 0)
		return -1;
	return status;
}

void instance_close(struct instance *instance)
{
	ports_close(&instance->ports);
	network_close(&instance->network);
	sandbox_close(&instance->sandbox);
}

void instance_destroy(struct instance *instance, bool wait)
{
	if (instance_is_open(instance))
		sandbox_destroy(&instance->sandbox, wait);
	instance_close(instance);
}
