/* files.c - the tools read_file, write_file and list_files. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "api/content.h"
#include "base/json.h"
#include "engine/session_files.h"
#include "mcp/blocks.h"
#include "mcp/tools.h"

enum { PAGE_BYTES = 64 << 10, MAX_LISTED = 1000, USUAL_DEPTH = 3 };

struct file_arguments {
	const char *path, *encoding;
	json_t *content;
	uint64_t offset;
	uint32_t depth;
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
	struct result result;
	struct run run;

	const int remote = tools_prepare(use, call, &run, err);
	if (remote < 0)
		return -1;
	if (remote) {
		strings_add(use->arena, &call->request.args, "true");
		return run_request(&run, &result, err);
	}
	const bool writes = call->transfer.in.count;
	if (session_files_open(use->arena, &run, writes ? SESSION_CREATE : SESSION_MUST_EXIST,
	                       &files, err) < 0)
		return !writes && err->kind == ERROR_NOT_FOUND ? 0 : -1;

	int status = transfer_put(files.workspace_fd, &call->transfer.in, NULL, err);
	if (status < 0 && err->errnum == ENOSPC)
		error_set(err, ERROR_INVALID, "the sandbox's disk is full; delete files first");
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

/* The bytes of a file from `offset`: a page, or all of a picture. */
struct page {
	struct file_entry file; /* `data` starts at the offset */
	uint64_t offset;
	size_t size;
};

static void add_page(struct tool_use *use, const struct page *page)
{
	const struct file_entry *file = &page->file;
	size_t size = MIN(page->size, PAGE_BYTES), skipped = 0;
	size_t whole = page->offset + size < file->size ? utf8_whole_size(file->data, size) : size;

	/* An offset of the model's own choosing may fall inside a character. */
	while (page->offset && skipped < MIN(whole, 3) && (file->data[skipped] & 0xc0) == 0x80)
		skipped++;
	if (content_is_text(file->data + skipped, whole - skipped)) {
		size = whole;
		blocks_add_text(use->blocks, file->data + skipped, whole - skipped);
	} else {
		blocks_add_bytes(use->blocks, file->path, file->data, size);
	}
	if (page->offset + size == file->size)
		return;
	const char *note = arena_format(
		use->arena, "[the file has %" PRIu64 " bytes; read on with offset %" PRIu64 "]",
		file->size, page->offset + size);
	blocks_add_text(use->blocks, note, strlen(note));
}

/* The API of another provider gives files only whole. */
static int read_remote(struct tool_use *use, struct page *page, struct error *err)
{
	struct file_entry *file = &page->file;
	struct call call = { 0 };

	if (fetch(use, file->path, 0, &call, file, err) < 0)
		return -1;
	if (file->type != FILE_ENTRY_FILE || !file->data)
		return error_set(err, ERROR_INVALID, "%.200s: %s; use list_files or run_command",
		                 file->path, file->omitted ?: "it is not a regular file");
	file->data += MIN(page->offset, file->size);
	page->size = (size_t)(file->size - MIN(page->offset, file->size));
	return 0;
}

static int read_part(struct arena *arena, int fd, size_t size, struct page *page, struct error *err)
{
	char *data = arena_alloc(arena, size + 1);
	ssize_t got = pread(fd, data, size, (off_t)page->offset);

	if (got < 0)
		return error_errno(err, "read %.200s", page->file.path);
	page->file.data = data;
	page->size = (size_t)got;
	if (page->size < size && page->offset <= page->file.size)
		page->file.size = page->offset + page->size; /* a process may be changing it */
	return 0;
}

static int read_local(struct tool_use *use, const struct run *run, struct page *page,
                      struct error *err)
{
	struct file_entry *file = &page->file;
	struct session_files files;
	struct stat stat = { 0 };

	if (session_files_open(use->arena, run, SESSION_MUST_EXIST, &files, err) < 0)
		return -1;

	AUTO_CLOSE int fd = session_files_read(&files, file->path, &stat, err);
	int status = fd;
	file->size = (uint64_t)stat.st_size;
	if (fd >= 0)
		status = read_part(use->arena, fd,
		                   MIN(file->size - MIN(page->offset, file->size), PAGE_BYTES),
		                   page, err);
	else if (err->errnum == ENOENT || err->errnum == EISDIR)
		error_remedy(err, "see list_files");
	if (status == 0 && !page->offset && blocks_picture_type(file) &&
	    file->size <= BLOCKS_MAX_PICTURE_BYTES)
		status = read_part(use->arena, fd, (size_t)file->size, page, err);
	return session_files_close(&files, status, err);
}

int tool_read_file(struct tool_use *use, struct error *err)
{
	static const struct member members[] = {
		{ "path", member_text, NULL, AT(path) },
		{ "offset", tools_read_offset, NULL, AT(offset) },
		{ 0 },
	};
	struct file_arguments arguments = { 0 };
	struct call call = { 0 };
	struct run run;

	if (read_arguments(use, members, &arguments, err) < 0)
		return -1;

	struct page page = { .file = { arguments.path, .data = "" }, .offset = arguments.offset };
	const int remote = tools_prepare(use, &call, &run, err);
	if (remote < 0 ||
	    (remote ? read_remote(use, &page, err) : read_local(use, &run, &page, err)) < 0)
		return -1;
	if (page.offset > page.file.size)
		return error_set(err, ERROR_INVALID, "%.200s has only %" PRIu64 " bytes",
		                 page.file.path, page.file.size);
	if (!page.offset && blocks_picture_type(&page.file))
		blocks_add_picture(use->blocks, &page.file);
	else
		add_page(use, &page);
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
