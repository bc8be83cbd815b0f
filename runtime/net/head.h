/* head.h - the head of an HTTP/1 request from a sandbox. */
#pragma once

#include "base/buffer.h"
#include "settings/destination.h"

enum { HEAD_MAX_BYTES = 64 << 10 };

struct head {
	const char *method, *target, *version;
	struct strings fields; /* NAME: VALUE */
	size_t size;           /* up to and with the empty line */
};

/* Returns 1, or 0 if the head is not whole yet. No text in it holds a control character but tab. */
int head_parse(struct arena *arena, const char *data, size_t size, struct head *out,
               struct error *err);

/* Reads into `received`, where whatever came with the head stays behind it. */
int head_read(struct arena *arena, int fd, struct buffer *received, struct head *out,
              struct error *err);

/* The value of the first field with this name, or NULL. */
const char *head_field(const struct head *head, const char *name);

/* Where a request to a proxy wants to go. Unless it is a CONNECT, this also appends the head that
 * the server is to get. */
int head_route(const struct head *head, struct destination *host, struct buffer *forward,
               struct error *err);

/* Answers with the error's text, and a status that fits its kind. */
void head_refuse(int fd, const struct error *failure);
