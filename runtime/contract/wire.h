/* wire.h - the form in which specs and commands cross a channel.
 *
 * One function both writes and reads each type, so the two directions cannot drift apart. The form
 * is never stored, and both ends are of the same build. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "contract/protocol.h"

struct wire {
	struct buffer *out;  /* writing appends here; NULL when reading */
	struct arena *arena; /* reading allocates here */
	const char *at;
	size_t left;
	bool broken;
};

struct wire wire_writer(struct buffer *out);

/* What is read must start zeroed, and holds nothing useful unless wire_finish succeeds. */
struct wire wire_reader(struct arena *arena, const struct buffer *bytes);
int wire_finish(const struct wire *wire, struct error *err);

void wire_u64(struct wire *wire, uint64_t *value);
void wire_u32(struct wire *wire, uint32_t *value);
void wire_bool(struct wire *wire, bool *value);
void wire_text(struct wire *wire, const char **text);
void wire_text_or_null(struct wire *wire, const char **text);
void wire_strings(struct wire *wire, struct strings *list);
void wire_rules(struct wire *wire, struct rules *rules);
void wire_prestart(struct wire *wire, struct prestart *prestart);
void wire_command(struct wire *wire, struct command *command);
void wire_spec(struct wire *wire, struct spec *spec);
void wire_pool(struct wire *wire, struct pool *pool);
void wire_greeting(struct wire *wire, struct greeting *greeting);
