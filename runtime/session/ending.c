/* ending.c - the reasons for which a live sandbox ends. */
#include "session/ending.h"

#include <stdio.h>
#include <string.h>

struct ending ending_read(const struct lease *lease)
{
	struct ending ending = { lease,
		                 .written = end_note_read(&lease->settings->paths, lease->name) };

	ending.untold = ending.written.reason[0];
	return ending;
}

void ending_tell(struct ending *ending, struct notices *notices)
{
	if (ending->untold)
		notices_add(notices, NOTICE_RESTARTED, NOTICE_NO_LIMIT,
		            "this is a new sandbox, because %s; the saved files of " SPEC_WORKSPACE
		            " are kept, but processes, variables and other files are gone",
		            ending->written.reason);
	ending->untold = false;
}

void ending_expect(struct ending *ending, const struct session_sandbox *sandbox,
                   uint32_t last_process_id, const char *reason)
{
	struct end_note *written = &ending->written;

	reason = !sandbox->live ? "" : reason ?: "the session's monitor was killed, or the host restarted";
	if (ending->untold ||
	    (written->last_process_id == last_process_id && strcmp(written->reason, reason) == 0))
		return;
	written->last_process_id = last_process_id;
	snprintf(written->reason, sizeof(written->reason), "%s", reason);
	end_note_write(&ending->lease->settings->paths, ending->lease->name, last_process_id,
	               reason);
}

const char *ending_by_request(uint32_t type)
{
	if (type == MONITOR_EVICT)
		return "the last one was evicted to make room for another session ([sessions] "
		       "max_cached)";
	if (type == MONITOR_STOP)
		return "tuckbox was stopped";
	return "the session was closed, cleaned up or given another revision";
}

static bool are_equal(const struct strings *a, const struct strings *b)
{
	for (size_t i = 0; i < a->count && a->count == b->count; i++)
		if (strcmp(a->items[i], b->items[i]) != 0)
			return false;
	return a->count == b->count;
}

const char *ending_by_call(const struct session_sandbox *sandbox, const char *image,
                           const struct monitor_call *call)
{
	static char reason[sizeof(((struct end_note *)NULL)->reason)];
	AUTO_ARENA struct arena arena = { 0 };
	struct wire wire = wire_reader(&arena, &sandbox->shape);
	struct monitor_call had = { 0 };
	const char *need = NULL;

	if (!call)
		return "another version of tuckbox was installed";
	if (!instance_is_open(&sandbox->instance))
		return "the last one's supervisor or keeper was killed";
	if (sandbox->workspace.superseded)
		return "another host took the session over";
	if (!call->join)
		return "a call asked for the per-call lifecycle";
	if (!session_sandbox_suits_company(sandbox, call))
		return "a remote caller's programs never run beside the owner's that have "
		       "variables of their own";
	monitor_wire_call(&wire, &had);
	if (strcmp(image, call->image) != 0)
		need = arena_format(&arena, "the image %.64s in place of %.64s", call->image,
		                    image);
	else if (!are_equal(&had.spec.layers, &call->spec.layers))
		need = "other packages, or a newer build of the image";
	else if (strcmp(had.net, call->net) != 0)
		need = arena_format(&arena, "the network %.64s in place of %.64s", call->net,
		                    had.net);
	for (int i = LIMIT_FIRST_OF_SANDBOX; !need && i < LIMIT_COUNT; i++)
		if (had.spec.limits.value[i] != call->spec.limits.value[i])
			need = arena_format(&arena, "a %s limit of %s in place of %s",
			                    limit_rows[i].option,
			                    limit_format(i, call->spec.limits.value[i]).text,
			                    limit_format(i, had.spec.limits.value[i]).text);
	snprintf(reason, sizeof(reason), "a call needed %s",
	         need ?: "other binds, or another profile, root or store");
	return reason;
}
