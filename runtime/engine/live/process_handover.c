/* process_handover.c - starting a process in a session's turn, and giving it to the monitor. */
#include "engine/live/process_handover.h"

#include <string.h>

#include "base/clock.h"
#include "engine/monitor_client.h"

bool process_is_owner_only(const struct execution_site *site)
{
	const struct request *request = site->run->request;

	return !request->foreign &&
	       (strcmp(site->plan->net, "none") != 0 || spec_has_binds(&site->plan->spec) ||
	        request->profile || request->env.count);
}

int held_process_start(const struct instance *instance, const struct command *command,
                       struct held_process *out, struct error *err)
{
	out->sandbox.channel = sandbox_share(&instance->sandbox, err);
	if (out->sandbox.channel < 0)
		return -1;
	return sandbox_start(&out->sandbox, command, &out->streams, err);
}

int held_process_hand_over(struct daemon_link *monitor, const struct held_process *process,
                           const struct command *command, struct handover *handover,
                           struct error *err)
{
	AUTO_BUFFER struct buffer body = { 0 };
	AUTO_MESSAGE struct message answer = { 0 };
	struct wire wire = wire_writer(&body);
	const int fds[PROCESS_FD_COUNT] = { process->sandbox.channel, process->streams.input,
		                            process->streams.output[0], process->streams.output[1],
		                            process->replies };
	size_t count = PROCESS_FD_COUNT;

	while (fds[count - 1] < 0)
		count--;
	handover->info.started_us = clock_read_us(CLOCK_REALTIME);
	buffer_add(&body, handover, sizeof(*handover));
	wire_command(&wire, (struct command *)command);
	if (channel_send_fds(monitor->fd, MONITOR_ADOPT, body.data, body.size, fds, count, err) <
	            0 ||
	    daemon_receive(monitor, &answer, err) < 0)
		return -1;
	return message_read(&answer, &handover->info.id, sizeof(handover->info.id), err);
}

void held_process_close(struct held_process *process)
{
	close_slot(&process->replies);
	process_close(&process->streams);
	sandbox_close(&process->sandbox);
}
