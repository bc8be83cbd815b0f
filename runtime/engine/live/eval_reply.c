/* eval_reply.c - from an interpreter's frames, "KIND SIZE\n" and SIZE bytes, to an evaluation. */
#include "engine/live/eval_reply.h"

#include <string.h>
#include <sys/param.h>

#define KIND_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789/+-._"

enum {
	MAX_CONTROL_BYTES = 32,
	MAX_SIZE_DIGITS = 18,
	MAX_FORMS = 32,
	/* What a frame costs besides its bytes, so that the output limit bounds memory. */
	FRAME_COST_BYTES = 64,
};

static bool is_kind(const struct eval_reply *reply, const char *kind)
{
	return strcmp(reply->head, kind) == 0;
}

static bool is_control(const struct eval_reply *reply)
{
	return is_kind(reply, "begin") || is_kind(reply, "done");
}

static void add_form(struct eval_reply *reply, const char *data)
{
	struct evaluation *out = reply->out;
	struct rich_result *result =
		out->results.count ? &out->results.items[out->results.count - 1] : NULL;

	if (!result || result->count == MAX_FORMS || rich_result_find(result, reply->head))
		return;
	*LIST_ADD(&out->arena, result) =
		(struct representation){ arena_text(&out->arena, reply->head), data,
		                         reply->body.size };
}

/* A NUL would end the text, so it is written as an escape. */
static const char *body_text(const struct eval_reply *reply)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const struct buffer *body = &reply->body;

	buffer_add_text(&text, body->data);
	for (size_t at = strlen(body->data); at < body->size; at += strlen(body->data + at)) {
		buffer_add_text(&text, "\\0");
		buffer_add_text(&text, body->data + ++at);
	}
	return arena_text(&reply->out->arena, text.data);
}

static void take_content(struct eval_reply *reply)
{
	struct evaluation *out = reply->out;

	if (is_kind(reply, "result"))
		(void)LIST_ADD(&out->arena, &out->results);
	else if (is_kind(reply, "name"))
		out->exception.name = body_text(reply);
	else if (is_kind(reply, "message"))
		out->exception.message = body_text(reply);
	else if (is_kind(reply, "traceback"))
		out->exception.traceback = body_text(reply);
	else if (strchr(reply->head, '/'))
		add_form(reply, arena_copy(&out->arena, reply->body.data, reply->body.size));
	else
		reply->broken = true;
}

static void end_frame(struct eval_reply *reply)
{
	buffer_add(&reply->body, "", 0);
	if (is_kind(reply, "begin")) {
		reply->begun |= strcmp(reply->body.data, reply->token) == 0;
	} else if (is_kind(reply, "done")) {
		reply->done = reply->begun;
		reply->exit_code = (int)(strtoul(reply->body.data, NULL, 10) & 0xff);
	} else if (!reply->skipping) {
		take_content(reply);
	}
	reply->in_body = false;
	reply->head_size = reply->body.size = 0;
	reply->body.data[0] = '\0';
}

static void begin_frame(struct eval_reply *reply)
{
	char *space = reply->head + strspn(reply->head, KIND_LETTERS);
	size_t digits = *space == ' ' ? strspn(space + 1, "0123456789") : 0;
	struct output_limit *limit = reply->limit;

	if (space == reply->head || digits == 0 || digits > MAX_SIZE_DIGITS || space[1 + digits]) {
		reply->broken = true;
		return;
	}
	*space = '\0';
	reply->in_body = true;
	reply->left_bytes = strtoull(space + 1, NULL, 10);
	reply->skipping = !is_control(reply);
	if (is_control(reply)) {
		reply->broken = reply->left_bytes > MAX_CONTROL_BYTES;
	} else if (reply->begun && !limit->exceeded) {
		uint64_t cost = reply->left_bytes + FRAME_COST_BYTES;
		reply->skipping = limit->exceeded = cost > limit->left_bytes;
		limit->left_bytes -= reply->skipping ? 0 : cost;
	}
}

static void take_head_byte(struct eval_reply *reply, char byte)
{
	reply->head[reply->head_size++] = (char)(byte == '\n' ? '\0' : byte);
	if (byte == '\n')
		begin_frame(reply);
	else if (reply->head_size == sizeof(reply->head))
		reply->broken = true;
}

void eval_reply_take(struct eval_reply *reply, const char *data, size_t size)
{
	for (size_t at = 0; at < size && !reply->done && !reply->broken;) {
		if (reply->in_body) {
			size_t piece = MIN(reply->left_bytes, size - at);
			if (!reply->skipping)
				buffer_add(&reply->body, data + at, piece);
			reply->left_bytes -= piece;
			at += piece;
		} else {
			take_head_byte(reply, data[at++]);
		}
		if (reply->in_body && reply->left_bytes == 0)
			end_frame(reply);
	}
}

const struct representation *rich_result_find(const struct rich_result *result,
                                              const char *media_type)
{
	for (size_t i = 0; i < result->count; i++)
		if (strcmp(result->items[i].media_type, media_type) == 0)
			return &result->items[i];
	return NULL;
}

bool representation_is_text(const struct representation *form)
{
	const char *type = form->media_type;

	return strncmp(type, "text/", strlen("text/")) == 0 || strstr(type, "json") ||
	       strstr(type, "+xml") || strstr(type, "javascript");
}

void evaluation_emit(struct json_stream *json, const struct evaluation *evaluation)
{
	struct buffer *text = &json->text;

	emit_open(text, "results", '[');
	for (size_t i = 0; i < evaluation->results.count; i++) {
		const struct rich_result *result = &evaluation->results.items[i];
		emit_open(text, NULL, '{');
		for (size_t j = 0; j < result->count; j++) {
			const struct representation *form = &result->items[j];
			if (representation_is_text(form))
				json_stream_add_text(json, form->media_type, form->data, form->size,
				                     "");
			else
				json_stream_add_base64(json, form->media_type, form->data,
				                       form->size);
		}
		emit_close(text, '}');
	}
	emit_close(text, ']');
	if (!evaluation->exception.name) {
		emit_text(text, "exception", NULL);
		return;
	}
	emit_open(text, "exception", '{');
	emit_text(text, "name", evaluation->exception.name);
	emit_text(text, "message", evaluation->exception.message);
	emit_text(text, "traceback", evaluation->exception.traceback);
	emit_close(text, '}');
}

void evaluation_free(struct evaluation *evaluation)
{
	arena_free(&evaluation->arena);
}
