/* blocks.h - the content of a tool's result, sized for a model to read. */
#pragma once

#include "engine/transfer.h"

/* 5M in base64, which is the most that some models take. */
enum { BLOCKS_MAX_PICTURE_BYTES = 3840 << 10 };

/* Each adds to an open JSON array. */
void blocks_add_text(struct buffer *blocks, const char *text, size_t size);

/* By its first bytes: PNG, JPEG, GIF or WebP. NULL if it is none of them. */
const char *blocks_picture_type(const struct file_entry *file);

/* Adds an image; or, for one that is too large for a model, a text that says so. */
void blocks_add_picture(struct buffer *blocks, const struct file_entry *file);
void blocks_add_bytes(struct buffer *blocks, const char *path, const char *data, size_t size);
