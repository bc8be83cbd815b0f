/* programs.c - the tools run_code and run_command. */
#include <stdio.h>
#include <string.h>

#include "api/call_json.h"
#include "base/json.h"
#include "mcp/blocks.h"
#include "mcp/tools.h"

enum { HEAD_BYTES = 40 << 10, TAIL_BYTES = 10 << 10, MAX_PICTURES = 8 };

/* Clients refuse a message of more than a few megabytes. */
enum { MAX_PICTURES_BYTES = 6 << 20 };

#define CALL(member) offsetof(struct call, member)

static int read_timeout(struct arena *arena, json_t *value, void *field, struct error *err)
{
	(void)arena;
	return call_read_limit(value, LIMIT_TIMEOUT, field, err);
}

static int read_memory(struct arena *arena, json_t *value, void *field, struct error *err)
{
	(void)arena;
	return call_read_limit(value, LIMIT_MEMORY, field, err);
}

/* `text` is the name of the argument that holds the program, which is read as request.code. */
static int read_arguments(struct tool_use *use, const char *text, struct call *out,
                          struct error *err)
{
	const struct member members[] = {
		{ text, member_text, NULL, CALL(request.code) },
		{ "language", member_text, NULL, CALL(request.language) },
		{ "packages", member_texts, NULL, CALL(request.packages) },
		{ "stdin", member_text, NULL, CALL(input) },
		{ "timeout", read_timeout, NULL, CALL(request.limits.value[LIMIT_TIMEOUT]) },
		{ "memory_mb", read_memory, NULL, CALL(request.limits.value[LIMIT_MEMORY]) },
		{ 0 },
	};

	if (document_read(use->arena, use->arguments, members, out, err) < 0)
		return -1;
	if (!out->request.code)
		return error_set(err, ERROR_INVALID, "give the %s", text);
	out->request.code_size = strlen(out->request.code);
	out->input_size = out->input ? strlen(out->input) : 0;
	return 0;
}

/* The end of long output is kept with its start, since that is where an error stands. */
static void add_output(struct buffer *text, const struct buffer *output)
{
	if (output->size <= HEAD_BYTES + TAIL_BYTES) {
		buffer_add(text, output->data, output->size);
		return;
	}
	size_t head = utf8_whole_size(output->data, HEAD_BYTES);
	size_t tail = utf8_whole_size(output->data, output->size - TAIL_BYTES);
	buffer_add(text, output->data, head);
	buffer_format(text, "\n[%zu bytes are left out; write long output to a file]\n",
	              tail - head);
	buffer_add(text, output->data + tail, output->size - tail);
}

static void end_line(struct buffer *text)
{
	buffer_add_text(text, text->size && text->data[text->size - 1] != '\n' ? "\n" : "");
}

static void add_notices(struct buffer *text, const struct result *result)
{
	for (uint32_t i = 0; i < result->notices.count; i++) {
		end_line(text);
		buffer_format(
			text, "[%s]",
			notice_message(&result->notices.items[i], &result->limits, TERMS_MCP).text);
	}
}

static void add_verdict(struct buffer *text, const struct result *result)
{
	int limit = result_limit(result);

	if (result->status == STATUS_OK) {
		buffer_add_text(text, text->size ? "" : "[no output]");
		return;
	}
	end_line(text);
	for (uint32_t i = 0; i < result->denial_count; i++)
		buffer_format(text, "[%s was denied by the sandbox]\n", result->denials[i].name);
	if (limit >= 0)
		buffer_format(text, "[%s: the run was ended at its limit of %s]\n",
		              status_name(result->status),
		              limit_format(limit, result->limits.value[limit]).text);
	else if (result->status == STATUS_COMPILE_ERROR)
		buffer_add_text(text, "[compile_error: the program was not run]\n");
	else if (result->signal)
		buffer_format(text, "[ended by signal %d]\n", result->signal);
	buffer_format(text, "[exit code %d]", result->exit_code);
}

static void add_pictures(struct buffer *blocks, const struct file_entries *files)
{
	AUTO_BUFFER struct buffer note = { 0 };
	uint64_t count = 0, bytes = 0, unshown = 0;

	for (size_t i = 0; i < files->count; i++) {
		const struct file_entry *file = &files->items[i];
		if (!file->omitted && !blocks_picture_type(file))
			continue;
		if (file->omitted || count == MAX_PICTURES ||
		    bytes + file->size > MAX_PICTURES_BYTES) {
			unshown++;
			continue;
		}
		count++;
		bytes += file->size;
		buffer_format(&note, "%s%s", note.size ? ", " : "[pictures: ", file->path);
		blocks_add_picture(blocks, file);
	}
	buffer_add_text(&note, count ? "]" : "");
	if (unshown)
		buffer_format(&note, "[%u pictures are not shown; see list_files and read_file]",
		              (unsigned)unshown);
	if (note.size)
		blocks_add_text(blocks, note.data, note.size);
}

static int run_program(struct tool_use *use, struct call *call, const char *image,
                       struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct buffer output[2] = { 0 };
	struct result result;
	struct run run;

	strings_split(use->arena, &call->transfer.wanted,
	              "*.[Pp][Nn][Gg] *.[Jj][Pp][Gg] *.[Jj][Pp][Ee][Gg] *.[Gg][Ii][Ff] "
	              "*.[Ww][Ee][Bb][Pp]",
	              " ");
	call->transfer.only_changed = true;
	if (tools_prepare(use, call, &run, err) < 0)
		return -1;
	run.streams.sink = pump_collect;
	run.streams.context = output;

	int status = run_request(&run, &result, err);
	add_output(&text, &output[0]);
	buffer_free(&output[0]);
	buffer_free(&output[1]);
	if (status == 0) {
		add_verdict(&text, &result);
		add_notices(&text, &result);
		use->failed = result.status != STATUS_OK;
		snprintf(use->server->image, sizeof(use->server->image), "%s",
		         image ?: call->request.image);
	}
	if (text.size)
		blocks_add_text(use->blocks, text.data, text.size);
	add_pictures(use->blocks, &call->transfer.out);
	return status;
}

/* A language's image has its usual name. */
static int find_image(struct tool_use *use, const char *name, const char **out, struct error *err)
{
	struct language language;

	if (language_find(use->arena, &use->server->settings->paths, name, &language, err) < 0)
		return -1;
	*out = language.name;
	return 0;
}

int tool_run_code(struct tool_use *use, struct error *err)
{
	struct call call = { 0 };
	const char *image;

	if (read_arguments(use, "code", &call, err) < 0)
		return -1;
	if (!call.request.language)
		return error_set(err, ERROR_INVALID, "give the language of the code");
	if (find_image(use, call.request.language, &image, err) < 0)
		return -1;
	return run_program(use, &call, image, err);
}

/* As a command in a language's image rather than as bash code, it gets that language's packages. */
int tool_run_command(struct tool_use *use, struct error *err)
{
	struct call call = { 0 };
	struct request *request = &call.request;

	if (read_arguments(use, "command", &call, err) < 0 ||
	    (request->language && find_image(use, request->language, &request->image, err) < 0))
		return -1;
	strings_split(use->arena, &request->args, "bash -c", " ");
	strings_add(use->arena, &request->args, request->code);
	request->language = request->code = NULL;
	return run_program(use, &call, NULL, err);
}
