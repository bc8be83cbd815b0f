/* blocks.c - the content of a tool's result. */
#include "mcp/blocks.h"

#include <ctype.h>
#include <string.h>

#include "base/json.h"

void blocks_add_text(struct buffer *blocks, const char *text, size_t size)
{
	emit_open(blocks, NULL, '{');
	emit_text(blocks, "type", "text");
	emit_bytes(blocks, "text", text, size);
	emit_close(blocks, '}');
}

const char *blocks_picture_type(const struct file_entry *file)
{
	static const struct {
		size_t offset;
		const char *mark, *type;
	} formats[] = {
		{ 0, "\x89PNG\r\n\x1a\n", "image/png" },
		{ 0, "\xff\xd8\xff", "image/jpeg" },
		{ 0, "GIF87a", "image/gif" },
		{ 0, "GIF89a", "image/gif" },
		{ 8, "WEBPVP8", "image/webp" },
	};

	for (size_t i = 0; file->data && i < ARRAY_SIZE(formats); i++) {
		size_t offset = formats[i].offset, size = strlen(formats[i].mark);
		if (file->size > offset + size &&
		    memcmp(file->data + offset, formats[i].mark, size) == 0)
			return formats[i].type;
	}
	return NULL;
}

void blocks_add_picture(struct buffer *blocks, const struct file_entry *file)
{
	AUTO_BUFFER struct buffer note = { 0 };

	if (file->size > BLOCKS_MAX_PICTURE_BYTES) {
		buffer_format(&note, "[%s is too large to show; make it smaller than %s]",
		              file->path, units_format(UNIT_BYTES, BLOCKS_MAX_PICTURE_BYTES).text);
		blocks_add_text(blocks, note.data, note.size);
		return;
	}
	emit_open(blocks, NULL, '{');
	emit_text(blocks, "type", "image");
	emit_text(blocks, "mimeType", blocks_picture_type(file));
	emit_base64(blocks, "data", file->data, (size_t)file->size);
	emit_close(blocks, '}');
}

void blocks_add_bytes(struct buffer *blocks, const char *path, const char *data, size_t size)
{
	AUTO_BUFFER struct buffer uri = { 0 };

	buffer_add_text(&uri, "file://" SPEC_WORKSPACE "/");
	for (const unsigned char *at = (const unsigned char *)path; *at; at++)
		buffer_format(&uri, isalnum(*at) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
	emit_open(blocks, NULL, '{');
	emit_text(blocks, "type", "resource");
	emit_open(blocks, "resource", '{');
	emit_text(blocks, "uri", uri.data);
	emit_text(blocks, "mimeType", "application/octet-stream");
	emit_base64(blocks, "blob", data, size);
	emit_close(blocks, '}');
	emit_close(blocks, '}');
}
