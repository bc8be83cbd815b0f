/* programs.c - the tools run_code and run_command. */
#include <string.h>

#include "api/call_json.h"
#include "base/json.h"
#include "engine/live/eval.h"
#include "mcp/blocks.h"
#include "mcp/tools.h"
#include "mcp/wording.h"

enum { MAX_PICTURES = 8 };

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
		{ "tty", member_bool, NULL, CALL(request.tty) },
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

/* What one result has shown so far. */
struct gallery {
	struct buffer blocks; /* an open JSON array */
	struct buffer names;
	uint64_t count, bytes, unshown;
};

static void gallery_free(struct gallery *gallery)
{
	buffer_free(&gallery->blocks);
	buffer_free(&gallery->names);
}

static bool add_picture(struct gallery *gallery, const struct file_entry *file)
{
	if (file->omitted || gallery->count == MAX_PICTURES ||
	    gallery->bytes + file->size > MAX_PICTURES_BYTES) {
		gallery->unshown++;
		return false;
	}
	gallery->count++;
	gallery->bytes += file->size;
	blocks_add_picture(&gallery->blocks, file);
	return true;
}

/* A picture if it has one; or else the first form that a model reads well. */
static void add_result(struct buffer *text, struct gallery *gallery,
                       const struct rich_result *result)
{
	static const char *const types[] = { "text/markdown", "text/plain", "application/json",
		                             "text/latex", "text/html" };

	for (size_t i = 0; i < result->count; i++) {
		const struct representation *form = &result->items[i];
		const struct file_entry file = { "a figure", .size = form->size,
			                         .data = form->data };

		if (strncmp(form->media_type, "image/", 6) == 0 && blocks_picture_type(&file)) {
			add_picture(gallery, &file);
			return;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		const struct representation *form = rich_result_find(result, types[i]);

		if (form) {
			wording_end_line(text);
			buffer_add(text, form->data, form->size);
			return;
		}
	}
}

static void add_exception(struct buffer *text, const struct evaluation *evaluation)
{
	wording_end_line(text);
	if (*evaluation->exception.traceback)
		buffer_add_text(text, evaluation->exception.traceback);
	else
		buffer_format(text, "%s: %s", evaluation->exception.name,
		              evaluation->exception.message);
}

static void add_files(struct gallery *gallery, const struct file_entries *files)
{
	struct buffer *note = &gallery->names;

	for (size_t i = 0; i < files->count; i++) {
		const struct file_entry *file = &files->items[i];

		if ((file->omitted || blocks_picture_type(file)) && add_picture(gallery, file))
			buffer_format(note, "%s%s", note->size ? ", " : "[pictures: ", file->path);
	}
	buffer_add_text(note, note->size ? "]" : "");
	if (gallery->unshown)
		buffer_format(
			note,
			"[%u pictures are not shown; save them, and see list_files and read_file]",
			(unsigned)gallery->unshown);
	if (note->size)
		blocks_add_text(&gallery->blocks, note->data, note->size);
}

/* `turn` is NULL for a program that runs by itself, with no interpreter's variables. */
static int run_program(struct tool_use *use, struct call *call, const struct eval_options *turn,
                       struct error *err)
{
	__attribute__((cleanup(gallery_free))) struct gallery gallery = { 0 };
	AUTO_EVALUATION struct evaluation evaluation = { 0 };
	AUTO_BUFFER struct buffer output = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	struct result *result = &evaluation.result;
	struct run run;

	strings_split(use->arena, &call->transfer.wanted,
	              "*.[Pp][Nn][Gg] *.[Jj][Pp][Gg] *.[Jj][Pp][Ee][Gg] *.[Gg][Ii][Ff] "
	              "*.[Ww][Ee][Bb][Pp]",
	              " ");
	call->transfer.only_changed = true;

	const int remote = tools_prepare(use, call, &run, err);
	if (remote < 0)
		return -1;
	run.streams.sink = wording_collect;
	run.streams.context = &output;

	int status = turn && !remote ? eval_request(&run, turn, &evaluation, err)
	                             : run_request(&run, result, err);
	emit_open(&gallery.blocks, NULL, '[');
	for (size_t i = 0; i < evaluation.results.count; i++)
		add_result(&output, &gallery, &evaluation.results.items[i]);
	if (evaluation.exception.name)
		add_exception(&output, &evaluation);
	add_files(&gallery, &call->transfer.out);
	wording_add_output(&text, output.data, output.size);
	if (status == 0) {
		use->failed = result->status != STATUS_OK;
		buffer_add_text(&text,
		                text.size || use->failed || gallery.count ? "" : "[no output]");
		wording_add_verdict(&text, result);
		notices_merge(&use->notices, &result->notices);
		wording_add_notices(&text, &use->notices, &result->limits);
		use->notices.count = 0;
	}
	if (text.size)
		blocks_add_text(use->blocks, text.data, text.size);
	if (gallery.blocks.size > 1)
		buffer_format(use->blocks, "%s%s", text.size ? ", " : "", gallery.blocks.data + 1);
	return status;
}

/* A model can use only those that are installed. */
static int refuse_language(struct tool_use *use, const char *name, struct error *err)
{
	AUTO_BUFFER struct buffer known = { 0 };
	struct strings names = { 0 }, versions = { 0 };

	server_list_languages(use->arena, use->server, &names, &versions);
	for (size_t i = 0; i < names.count; i++)
		buffer_format(&known, "%s%s", i ? ", " : "; the languages are ", names.items[i]);
	return error_set(err, ERROR_NOT_FOUND, "unknown language '%.64s'%s", name,
	                 known.data ?: "");
}

/* The shell runs in any image, so it leaves the sandbox as it is. */
static int find_language(struct tool_use *use, struct request *request, struct language *out,
                         struct error *err)
{
	if (language_find(use->arena, &use->server->settings->paths, request->language, out, err) <
	    0)
		return err->kind == ERROR_NOT_FOUND ? refuse_language(use, request->language, err)
		                                    : -1;
	request->image = out->command_elsewhere.count
	                         ? NULL
	                         : language_image(use->arena, &use->server->settings->paths, out);
	return 0;
}

int tool_run_code(struct tool_use *use, struct error *err)
{
	json_auto_t *reset = json_incref(json_object_get(use->arguments, "reset"));
	struct eval_options turn = { 0 };
	struct call call = { 0 };
	struct language language;

	json_object_del(use->arguments, "reset");
	if (reset && member_bool(use->arena, reset, &turn.reset, err) < 0)
		return error_wrap(err, "reset");
	if (read_arguments(use, "code", &call, err) < 0)
		return -1;
	if (!call.request.language)
		return error_set(err, ERROR_INVALID, "give the language of the code");
	if (find_language(use, &call.request, &language, err) < 0)
		return -1;
	return run_program(use, &call, language.interpreter && !call.input ? &turn : NULL, err);
}

/* As a command in a language's image rather than as bash code, it gets that language's packages. */
int tools_read_command(struct tool_use *use, struct call *out, struct error *err)
{
	struct request *request = &out->request;
	struct language language;

	if (read_arguments(use, "command", out, err) < 0 ||
	    (request->language && find_language(use, request, &language, err) < 0))
		return -1;
	strings_split(use->arena, &request->args, "bash -c", " ");
	strings_add(use->arena, &request->args, request->code);
	request->language = request->code = NULL;
	return 0;
}

int tool_run_command(struct tool_use *use, struct error *err)
{
	struct call call = { 0 };

	return tools_read_command(use, &call, err) < 0 ? -1 : run_program(use, &call, NULL, err);
}
