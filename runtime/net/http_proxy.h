/* http_proxy.h - reading, routing and refusing a sandbox's HTTP requests. */
#pragma once

#include "base/buffer.h"
#include "base/http_head.h"
#include "settings/destination.h"

enum { HTTP_PROXY_MAX_HEAD_BYTES = 64 << 10 };

/* Reads into `received`, which afterwards holds the head and whatever came with it. */
int http_proxy_read(struct arena *arena, int fd, struct buffer *received, struct http_head *out,
                    struct error *err);

/* Finds the host that a request is for. Unless the request is a CONNECT, this also appends the head
 * that the server is to get. */
int http_proxy_route(const struct http_head *head, struct destination *host, struct buffer *forward,
                     struct error *err);

/* Answers with the error's text, and a status that fits its kind. */
void http_proxy_refuse(int fd, const struct error *failure);
