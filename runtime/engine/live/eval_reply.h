/* eval_reply.h - reading what an interpreter replies. tuckbox-language(5) has the frames.
 *
 * The bytes are as untrusted as the code. Nothing in them is interpreted but a word and a length,
 * and they can make a turn's status only `ok` or `exit`, as any program can. */
#pragma once

#include "engine/live/eval.h"
#include "sandbox/pump_output.h"

struct eval_reply {
	struct evaluation *out;
	struct output_limit *limit; /* which the frames count against */
	char token[24];             /* of this turn; frames before its `begin` are dropped */
	bool begun, done, broken;
	int exit_code;

	char head[96];
	size_t head_size;
	bool in_body, skipping;
	uint64_t left_bytes;
	struct buffer body;
};

void eval_reply_take(struct eval_reply *reply, const char *data, size_t size);
