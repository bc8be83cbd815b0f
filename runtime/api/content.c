/* content.c - the JSON form of bytes and of files. */
#include "api/content.h"

#include <ctype.h>
#include <string.h>

#include "base/json.h"

static const char *const type_names[FILE_ENTRY_TYPE_COUNT] = {
	[FILE_ENTRY_FILE] = "file",
	[FILE_ENTRY_DIRECTORY] = "directory",
	[FILE_ENTRY_LINK] = "link",
	[FILE_ENTRY_OTHER] = "other",
};

/* Takes both alphabets, with or without padding and line breaks. */
int content_decode_base64(struct arena *arena, const char *text, const char **data, size_t *size,
                          struct error *err)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_";
	char *bytes = arena_alloc(arena, strlen(text) / 4 * 3 + 4);
	unsigned bits = 0, bit_count = 0;
	const char *at = text;

	*data = bytes;
	*size = 0;
	for (const char *digit; *at && ((digit = strchr(digits, *at)) || isspace(*at & 0xff));
	     at++) {
		if (!digit)
			continue;
		unsigned value = (unsigned)(digit - digits);
		bits = bits << 6 | (value < 64 ? value : value - 2);
		bit_count += 6;
		if (bit_count >= 8)
			bytes[(*size)++] = (char)(bits >> (bit_count -= 8));
	}
	if (at[strspn(at, "= \t\r\n")] || bit_count == 6)
		return error_set(err, ERROR_INVALID, "is not base64 at character %td",
		                 at - text + 1);
	return 0;
}

static int read_text(struct arena *arena, json_t *value, void *field, struct error *err)
{
	struct file_entry *file = field;

	(void)arena;
	if (!json_is_string(value))
		return document_mismatch(value, "a string", err);
	file->data = json_string_value(value);
	file->size = json_string_length(value);
	return 0;
}

static int read_base64(struct arena *arena, json_t *value, void *field, struct error *err)
{
	struct file_entry *file = field;
	const char *text;
	size_t size;

	if (member_text(arena, value, &text, err) < 0 ||
	    content_decode_base64(arena, text, &file->data, &size, err) < 0)
		return -1;
	file->size = size;
	return 0;
}

/* The content tells its own size; this is for an entry that comes without. */
static int read_size(struct arena *arena, json_t *value, void *field, struct error *err)
{
	struct file_entry *file = field;

	(void)arena;
	if (!json_is_integer(value))
		return document_mismatch(value, "a whole number", err);
	if (!file->data)
		file->size = (uint64_t)json_integer_value(value);
	return 0;
}

static int read_type(struct arena *arena, json_t *value, void *field, struct error *err)
{
	enum file_entry_type *type = field;
	const char *name;

	if (member_text(arena, value, &name, err) < 0)
		return -1;
	for (*type = 0; *type < FILE_ENTRY_TYPE_COUNT; ++*type)
		if (strcmp(type_names[*type], name) == 0)
			return 0;
	return error_set(err, ERROR_INVALID, "'%.64s' is not file, directory or link", name);
}

static int read_file_entry(struct arena *arena, json_t *value, struct file_entry *out,
                           struct error *err)
{
	static const struct member members[] = {
		{ "text", read_text, NULL, 0 },
		{ "base64", read_base64, NULL, 0 },
		{ "size", read_size, NULL, 0 },
		{ "type", read_type, NULL, offsetof(struct file_entry, type) },
		{ "executable", member_bool, NULL, offsetof(struct file_entry, executable) },
		{ "omitted", member_text, NULL, offsetof(struct file_entry, omitted) },
		{ 0 },
	};

	if (json_is_string(value))
		return read_text(arena, value, out, err);
	if (!json_is_object(value))
		return document_mismatch(value, "a string, or an object with base64", err);
	if (json_is_string(json_object_get(value, "text")) &&
	    json_is_string(json_object_get(value, "base64")))
		return error_set(err, ERROR_INVALID, "give text or base64, not both");
	return document_read(arena, value, members, out, err);
}

int content_read(struct arena *arena, json_t *value, const char **data, size_t *size,
                 struct error *err)
{
	struct file_entry file = { 0 };

	if (read_file_entry(arena, value, &file, err) < 0)
		return -1;
	if (!file.data)
		return error_set(err, ERROR_INVALID, "give text or base64");
	*data = file.data;
	*size = (size_t)file.size;
	return 0;
}

int content_read_collected(struct arena *arena, json_t *value, void *field, struct error *err)
{
	const char *path;
	json_t *entry;

	if (!json_is_object(value))
		return document_mismatch(value, "an object of contents by path", err);
	if (json_object_size(value) > TRANSFER_MAX_FILES)
		return error_set(err, ERROR_INVALID, "more than %d files", TRANSFER_MAX_FILES);
	json_object_foreach (value, path, entry) {
		struct file_entry *file = LIST_ADD(arena, (struct file_entries *)field);
		if (transfer_path(arena, path, &file->path, err) < 0)
			return -1;
		if (read_file_entry(arena, entry, file, err) < 0)
			return error_wrap(err, "%.200s", path);
		if (strcmp(file->path, ".") == 0)
			return error_set(err, ERROR_INVALID, "'%.64s' is the workspace itself",
			                 path);
	}
	return 0;
}

int content_read_files(struct arena *arena, json_t *value, void *field, struct error *err)
{
	const struct file_entries *files = field;

	if (content_read_collected(arena, value, field, err) < 0)
		return -1;
	for (size_t i = 0; i < files->count; i++) {
		const struct file_entry *file = &files->items[i];
		if (file->type == FILE_ENTRY_OTHER ||
		    (file->type != FILE_ENTRY_DIRECTORY && !file->data))
			return error_set(err, ERROR_INVALID,
			                 "%.200s: give a file or a link its text or base64",
			                 file->path);
	}
	return 0;
}

bool content_is_text(const char *data, size_t size)
{
	return !memchr(data, '\0', size) && utf8_is_valid(data, size);
}

/* With `later`, whose text is `out`, the bytes are encoded only as that is read. */
static void emit_content(struct buffer *out, struct json_stream *later, const char *data,
                         size_t size)
{
	bool is_text = content_is_text(data, size);

	if (later && is_text)
		json_stream_add_text(later, "text", data, size, "");
	else if (later)
		json_stream_add_base64(later, "base64", data, size);
	else if (is_text)
		emit_bytes(out, "text", data, size);
	else
		emit_base64(out, "base64", data, size);
}

void content_write(struct buffer *out, const char *name, const char *data, size_t size)
{
	emit_open(out, name, '{');
	emit_content(out, NULL, data, size);
	emit_close(out, '}');
}

static void emit_file_entry(struct buffer *out, struct json_stream *later,
                            const struct file_entry *file)
{
	emit_open(out, file->path, '{');
	emit_text(out, "type", type_names[file->type]);
	emit_integer(out, "size", (int64_t)file->size);
	member_write_bool(out, "executable", &file->executable);
	member_write_text(out, "omitted", &file->omitted);
	if (file->data)
		emit_content(out, later, file->data, (size_t)file->size);
	emit_close(out, '}');
}

/* Returns whether it left one out: a name that is not UTF-8 cannot be a key. */
static bool emit_files(struct buffer *out, struct json_stream *later, const char *name,
                       const struct file_entries *files)
{
	bool left_out = false;

	emit_open(out, name, '{');
	for (size_t i = 0; i < files->count; i++)
		if (content_is_text(files->items[i].path, strlen(files->items[i].path)))
			emit_file_entry(out, later, &files->items[i]);
		else
			left_out = true;
	emit_close(out, '}');
	return left_out;
}

void content_write_files(struct buffer *out, const char *name, const void *field)
{
	if (((const struct file_entries *)field)->count)
		emit_files(out, NULL, name, field);
}

void content_emit_collected(struct json_stream *out, const struct transfer *transfer)
{
	if (!transfer->wanted.count)
		return;
	bool left_out = emit_files(&out->text, out, "files", &transfer->out);
	emit_bool(&out->text, "filesTruncated", transfer->truncated || left_out);
}
