/* main.c - tuckbox batch: runs one program for each line of a file of cases. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "api/batch_json.h"
#include "base/file.h"
#include "contract/report.h"
#include "engine/packages.h"

#define OPTION(name) offsetof(struct batch_options, name)

enum { MAX_CASES_BYTES = 1 << 30 };

struct batch_options {
	const char *cases, *jobs;
	bool fail_fast;
};

static const struct option_row option_rows[] = {
	{ "cases", "FILE", "JSON Lines of stdin, args and expect; - is stdin", OPTION_TEXT,
	  OPTION(cases), 0 },
	{ "jobs", "N", "cases at a time (one for each core)", OPTION_TEXT, OPTION(jobs), 'j' },
	{ "fail-fast", NULL, "stop at the first case that does not pass", OPTION_SWITCH,
	  OPTION(fail_fast), 0 },
	{ 0 },
};

static int print_help(void)
{
	puts("Usage: tuckbox batch [LANGUAGE] --file PATH --cases FILE [OPTION...] [-- ARG...]\n"
	     "       tuckbox batch LANGUAGE CODE --cases FILE [OPTION...] [-- ARG...]\n\n"
	     "Compiles once, runs each case in a new sandbox, and prints one JSON result a line.\n"
	     "Exits 0 if every case passed, and else 1.\n\nOptions:");
	options_print(option_rows);
	puts("\nThe options and limits of `tuckbox run --help` apply to each case.\n\nExamples:\n"
	     "  echo '{\"stdin\": \"1 2\", \"expect\": \"3\"}' > cases.jsonl\n"
	     "  tuckbox batch --file sum.cpp --cases cases.jsonl --timeout 2 --fail-fast");
	return 0;
}

/* The cases point into the objects that are added to `documents`. */
static int parse_cases(struct arena *arena, const struct buffer *text, json_t *documents,
                       struct batch_cases *out, struct error *err)
{
	const char *line = file_skip_mark(text->data), *end = text->data + text->size;

	for (size_t number = 1; line < end; number++) {
		const char *line_end = memchr(line, '\n', (size_t)(end - line)) ?: end;
		if (line + strspn(line, " \t\r") < line_end) {
			json_t *object = document_parse(line, (size_t)(line_end - line), err);
			if (json_array_append_new(documents, object) < 0 ||
			    batch_read_case(arena, object, out, err) < 0)
				return error_wrap(err, "line %zu", number);
		}
		line = line_end + 1;
	}
	return 0;
}

static int read_cases(struct arena *arena, const char *path, json_t *documents,
                      struct batch_cases *out, struct error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	int status = strcmp(path, "-") == 0
	                     ? file_read_fd(STDIN_FILENO, MAX_CASES_BYTES, &text, err)
	                     : file_read(AT_FDCWD, path, MAX_CASES_BYTES, &text, err);

	if (status == 0 && parse_cases(arena, &text, documents, out, err) == 0)
		return 0;
	err->kind = err->errnum == ENOENT ? ERROR_NOT_FOUND : ERROR_INVALID;
	error_wrap(err, "--cases");
	return error_remedy(err, "give a file with one object on each line, such as "
	                         "{\"stdin\": \"1 2\", \"expect\": \"3\"}");
}

static int take_options(const struct batch_options *options, const struct request *request,
                        struct batch *batch, struct error *err)
{
	uint64_t jobs = 0;

	if (!options->cases)
		return error_set(err, ERROR_INVALID, "name the file of cases: --cases FILE");
	if (request->file_name && strcmp(request->file_name, "-") == 0 &&
	    strcmp(options->cases, "-") == 0)
		return error_set(err, ERROR_INVALID,
		                 "--file and --cases cannot both be stdin; put one in a file");
	if (options->jobs && (units_parse(UNIT_COUNT, options->jobs, &jobs, err) < 0 || jobs < 1 ||
	                      jobs > BATCH_MAX_JOBS))
		return error_set(err, ERROR_INVALID, "--jobs must be from 1 to %d", BATCH_MAX_JOBS);
	batch->jobs = (uint32_t)jobs;
	batch->fail_fast = options->fail_fast;
	return 0;
}

static int print_outcome(void *context, const struct batch_outcome *outcome, struct error *err)
{
	AUTO_JSON_STREAM struct json_stream json = { 0 };

	(void)context;
	batch_emit_outcome(&json, outcome, true, TERMS_OPTION);
	buffer_add_text(&json.text, "\n");
	return json_stream_write(&json, STDOUT_FILENO) < 0 ? error_errno(err, "write to stdout")
	                                                   : 0;
}

static int run_cases(struct arena *arena, const struct arguments *arguments,
                     const struct batch_options *options, struct request *request,
                     struct error *err)
{
	json_auto_t *documents = json_array();
	struct settings settings;
	const struct run run = { &settings, request, "cli", .streams = STREAMS_NONE };
	struct batch batch = { .run = &run, .report = print_outcome };

	if (take_options(options, request, &batch, err) < 0 ||
	    request_take_code(arena, arguments, request, err) < 0 ||
	    read_cases(arena, options->cases, documents, &batch.cases, err) < 0 ||
	    packages_read_files(arena, &request->packages, err) < 0 ||
	    settings_load(arena, &settings, err) < 0)
		return -1;
	signal(SIGPIPE, SIG_IGN);
	file_raise_limit();
	return batch_run(&batch, err);
}

int main(int argc, char **argv)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct batch_options options = { 0 };
	struct arguments arguments = { 0 };
	struct request request = { 0 };
	struct error err;
	int status = request_scan(&arena, argv + (argc > 1 ? 2 : argc),
	                          &(struct option_group){ option_rows, &options }, &request,
	                          &arguments, &err);

	if (arguments.help)
		return print_help();
	if (status == 0)
		status = run_cases(&arena, &arguments, &options, &request, &err);
	return status < 0 ? report_failure(&err, arguments.json) : !status;
}
