/* call.h - a request with all that it carries by value, so that it can travel.
 *
 * api/ has its JSON form. The wire form here takes it to tuckbox-remote, which reads its provider
 * and then the call on stdin, and answers on a channel as descriptor 3. */
#pragma once

#include "contract/wire.h"
#include "engine/transfer.h"

enum { CALL_MAX_HOPS = 4, CALL_CHANNEL_FD = 3 };

struct call {
	struct request request; /* without binds, copies, out_dir or tty */
	struct limits defaults; /* where the request does not say; lowered to the ceilings */
	const char *input;
	size_t input_size;
	struct transfer transfer;
	bool stream;          /* the output is sent as it is written */
	bool forgets_options; /* it opens its session afresh */
};

enum call_message {
	CALL_STDOUT = 1,
	CALL_STDERR,
	CALL_FILES,  /* a descriptor, which holds wire_collected */
	CALL_RESULT, /* struct result; the last */
};

void wire_provider(struct wire *wire, struct provider *provider);
void wire_call(struct wire *wire, struct call *call);

/* transfer->out and transfer->truncated. */
void wire_collected(struct wire *wire, struct transfer *transfer);

/* For what is longer than a message may be: a descriptor that reads as `bytes`. */
int call_store(const struct buffer *bytes, struct error *err);
