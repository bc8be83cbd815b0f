/* files.c - the tools read_file, write_file and list_files. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "api/content.h"
#include "base/json.h"
#include "engine/route.h"
#include "engine/session_files.h"
#include "mcp/blocks.h"
#include "mcp/tools.h"

enum { PAGE_BYTES = 64 << 10, MAX_LISTED = 1000, USUAL_DEPTH = 3 };

struct file_arguments {
	const char *path, *encoding;
	json_t *content;
	uint32_t offset, depth;
};

#define AT(field) offsetof(struct file_arguments, field)

static int read_arguments(struct tool_use *use, const struct member *members,
                          struct file_arguments *out, struct error *err)
{
	if (document_read(use->arena, use->arguments, members, out, err) < 0)
		return -1;
	if (!out->path)
		return error_set(err, ERROR_INVALID, "give the path");
	return transfer_path(use->arena, *out->path ? out->path : ".", &out->path, err);
}

/* Another provider is asked with a command that does nothing, as its API has files only with one.
 */
static int transfer_files(struct tool_use *use, struct call *call, struct error *err)
{
	struct session_files files;
	struct route_choice choice;
	struct result result;
	struct run run;

	if (tools_prepare(use, call, &run, err) < 0 ||
	    route_choose(run.settings, &call->request, &choice, err) < 0)
		return -1;
	if (choice.remote) {
		strings_add(use->arena, &call->request.args, "true");
		return run_request(&run, &result, err);
	}
	const bool writes = call->transfer.in.count;
	if (session_files_open(use->arena, &run, writes ? SESSION_CREATE : SESSION_MUST_EXIST,
	                       &files, err) < 0)
		return !writes && err->kind == ERROR_NOT_FOUND ? 0 : -1;

	int status = transfer_put(files.workspace_fd, &call->transfer.in, NULL, err);
	if (status == 0 && call->transfer.wanted.count)
		status = transfer_collect(files.workspace_fd, ".", ".", &call->transfer, err);
	return session_files_close(&files, status, err);
}

/* Collects `path` and `levels` below it, and gives the entry of the path itself. */
static int fetch(struct tool_use *use, const char *path, uint32_t levels, struct call *call,
                 struct file_entry *out, struct error *err)
{
	AUTO_BUFFER struct buffer pattern = { 0 };
	bool is_top = strcmp(path, ".") == 0;

	call->transfer.max_depth = levels + !is_top;
	for (const char *at = path; *at; at++) {
		buffer_format(&pattern, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
		call->transfer.max_depth += *at == '/';
	}
	strings_add(use->arena, &call->transfer.wanted, arena_text(use->arena, pattern.data));
	*out = (struct file_entry){ .path = path, .type = FILE_ENTRY_DIRECTORY };
	if (is_top && levels == 0)
		return 0;
	if (transfer_files(use, call, err) < 0)
		return -1;
	if (is_top)
		return 0;
	if (call->transfer.out.count == 0)
		return error_set(err, ERROR_NOT_FOUND,
		                 "there is no %.200s in the workspace; see list_files", path);
	*out = call->transfer.out.items[0];
	return 0;
}

static void add_page(struct tool_use *use, const struct file_entry *file, size_t offset)
{
	bool is_text = content_is_text(file->data, (size_t)file->size);
	size_t size = MIN((size_t)file->size - offset, PAGE_BYTES);
	const char *page = file->data + offset;

	if (is_text) {
		size = utf8_whole_size(page, size);
		blocks_add_text(use->blocks, page, size);
	} else {
		blocks_add_bytes(use->blocks, file->path, page, size);
	}
	if (offset + size == file->size)
		return;
	const char *note = arena_format(use->arena,
	                                "[the file has %" PRIu64 " bytes; read on with offset %zu]",
	                                file->size, offset + size);
	blocks_add_text(use->blocks, note, strlen(note));
}

static int check_readable(const struct file_entry *file, uint32_t offset, struct error *err)
{
	if (file->type == FILE_ENTRY_DIRECTORY)
		return error_set(err, ERROR_INVALID, "is a directory; use list_files");
	if (!file->data)
		return error_set(err, ERROR_INVALID, "%s; use run_command",
		                 file->omitted ?: "unreadable");
	if (file->type == FILE_ENTRY_LINK)
		return error_set(err, ERROR_INVALID,
		                 "is a link to %.200s, and links are not followed; use run_command",
		                 file->data);
	if (offset > file->size)
		return error_set(err, ERROR_INVALID, "has only %" PRIu64 " bytes", file->size);
	return 0;
}

int tool_read_file(struct tool_use *use, struct error *err)
{
	static const struct member members[] = {
		{ "path", member_text, NULL, AT(path) },
		{ "offset", member_count, NULL, AT(offset) },
		{ 0 },
	};
	struct file_arguments arguments = { 0 };
	struct call call = { 0 };
	struct file_entry file;

	if (read_arguments(use, members, &arguments, err) < 0 ||
	    fetch(use, arguments.path, 0, &call, &file, err) < 0)
		return -1;
	if (check_readable(&file, arguments.offset, err) < 0)
		return error_wrap(err, "%.200s", file.path);
	if (blocks_picture_type(&file))
		blocks_add_picture(use->blocks, &file);
	else
		add_page(use, &file, arguments.offset);
	return 0;
}

static int decode(struct arena *arena, const struct file_arguments *arguments,
                  struct file_entry *out, struct error *err)
{
	size_t size = json_string_length(arguments->content);

	out->data = json_string_value(arguments->content);
	if (!out->data)
		return document_mismatch(arguments->content, "a string", err);
	if (strcasecmp(arguments->encoding, "base64") == 0) {
		if (content_decode_base64(arena, out->data, &out->data, &size, err) < 0)
			return -1;
	} else if (strcasecmp(arguments->encoding, "utf-8") != 0 &&
	           strcasecmp(arguments->encoding, "utf8") != 0) {
		return error_set(err, ERROR_INVALID, "its encoding must be utf-8 or base64");
	}
	out->size = size;
	return 0;
}

int tool_write_file(struct tool_use *use, struct error *err)
{
	static const struct member members[] = {
		{ "path", member_text, NULL, AT(path) },
		{ "content", member_any, NULL, AT(content) },
		{ "encoding", member_text, NULL, AT(encoding) },
		{ 0 },
	};
	struct file_arguments arguments = { .encoding = "utf-8" };
	struct call call = { 0 };
	struct file_entry *file = LIST_ADD(use->arena, &call.transfer.in);

	if (read_arguments(use, members, &arguments, err) < 0)
		return -1;
	if (strcmp(arguments.path, ".") == 0)
		return error_set(err, ERROR_INVALID, "give the path of a file in the workspace");
	file->path = arguments.path;
	if (decode(use->arena, &arguments, file, err) < 0)
		return error_wrap(err, "content");
	if (transfer_files(use, &call, err) < 0)
		return -1;

	const char *note =
		arena_format(use->arena, "wrote %" PRIu64 " bytes to %s", file->size, file->path);
	blocks_add_text(use->blocks, note, strlen(note));
	return 0;
}

int tool_list_files(struct tool_use *use, struct error *err)
{
	static const struct member members[] = {
		{ "path", member_text, NULL, AT(path) },
		{ "depth", member_count, NULL, AT(depth) },
		{ 0 },
	};
	static const char *const marks[FILE_ENTRY_TYPE_COUNT] = { [FILE_ENTRY_DIRECTORY] = "/",
		                                                  [FILE_ENTRY_LINK] = " (link)",
		                                                  [FILE_ENTRY_OTHER] =
		                                                          " (special)" };
	AUTO_BUFFER struct buffer text = { 0 };
	struct file_arguments arguments = { .path = ".", .depth = USUAL_DEPTH };
	struct call call = { .transfer.only_names = true };
	const struct file_entries *files = &call.transfer.out;
	struct file_entry top;

	if (read_arguments(use, members, &arguments, err) < 0 ||
	    fetch(use, arguments.path, MAX(MIN(arguments.depth, TRANSFER_MAX_PATH), 1), &call, &top,
	          err) < 0)
		return -1;
	for (size_t i = 0; i < MIN(files->count, MAX_LISTED); i++) {
		const struct file_entry *file = &files->items[i];
		if (file->type == FILE_ENTRY_FILE)
			buffer_format(&text, "%s (%" PRIu64 " bytes)\n", file->path, file->size);
		else
			buffer_format(&text, "%s%s\n", file->path, marks[file->type]);
	}
	if (files->count > MAX_LISTED)
		buffer_add_text(&text, "[there are more; give a path or a smaller depth]");
	buffer_add_text(&text, files->count ? "" : "[the workspace is empty]");
	blocks_add_text(use->blocks, text.data, text.size);
	return 0;
}
