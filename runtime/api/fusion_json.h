/* fusion_json.h - a call in the form of SandboxFusion's /run_code, and its reply. openapi.json
 * describes them as RunCodeRequest and RunCodeResult. */
#pragma once

#include "api/document.h"
#include "engine/call.h"

struct fusion_call {
	struct call *call; /* starts zeroed. Its limits become defaults, so ceilings lower them */
	struct strings fetched; /* call->transfer.wanted, as the caller wrote it */
};

int fusion_read(struct arena *arena, json_t *object, struct fusion_call *out, struct error *err);

/* Each adds a whole reply: of a run with a result, and of one that tuckbox could not carry out. */
void fusion_emit_result(struct json_stream *out, const struct fusion_call *fusion,
                        const struct result *result, const struct buffer output[2]);
void fusion_emit_failure(struct buffer *out, const struct error *failure);
