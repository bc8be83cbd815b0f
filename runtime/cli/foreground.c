/* foreground.c - a request whose streams, signals and terminal are this process's own. */
#include "cli/foreground.h"

#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "contract/report.h"
#include "sandbox/console.h"

static bool is_listed(const char *const *names, const char *name)
{
	while (names && *names && strcmp(*names, name) != 0)
		names++;
	return names && *names;
}

static void print_option(struct option_row row)
{
	options_print((struct option_row[]){ row, { 0 } });
}

void foreground_print_options(const char *const *omitted, const struct option_row *extra,
                              bool with_defaults)
{
	AUTO_ARENA struct arena arena = { 0 };
	static const char *const value_names[] = { [UNIT_COUNT] = "N",
		                                   [UNIT_BYTES] = "SIZE",
		                                   [UNIT_MS] = "TIME",
		                                   [UNIT_MILLICORES] = "CORES" };

	puts("Options:");
	for (const struct option_row *row = request_options; row->name; row++)
		if (!is_listed(omitted, row->name))
			print_option(*row);
	if (extra)
		options_print(extra);
	print_option((struct option_row){
		.name = "json", .help = "print one object with the output and the verdict" });
	printf("\nLimits%s. A bare number is seconds or MiB:\n",
	       with_defaults ? ", with their built-in defaults" : "");
	for (int i = 0; i < LIMIT_COUNT; i++) {
		const struct limit_row *row = &limit_rows[i];
		const char *help = arena_format(&arena, "%s (%s)", row->help,
		                                limit_format(i, row->standard).text);
		print_option((struct option_row){ .name = row->option,
		                                  .value_name = value_names[row->unit],
		                                  .help = with_defaults ? help : row->help });
	}
}

/* Refusals are common and mostly harmless, so they are named only if the program then failed. */
static void explain(const struct result *result)
{
	int limit = result_limit(result);

	for (uint32_t i = 0; i < result->denial_count && result->status != STATUS_OK; i++)
		report_line("%s was denied; to allow it: %s", result->denials[i].name,
		            result->denials[i].allow);
	report_notices(result);
	if (limit >= 0)
		report_line("%s: the run was ended at its limit, --%s %s",
		            status_name(result->status), limit_rows[limit].option,
		            limit_format(limit, result->limits.value[limit]).text);
	else if (result->status == STATUS_CANCELLED)
		report_line("the run was cancelled");
}

int foreground_print_object(struct json_stream *json, struct error *err)
{
	buffer_add_text(&json->text, "}\n");
	return json_stream_write(json, STDOUT_FILENO) < 0 ? error_errno(err, "write to stdout") : 0;
}

static int report(const struct foreground *foreground, const struct result *result,
                  const struct buffer output[2], struct error *err)
{
	AUTO_JSON_STREAM struct json_stream json = { 0 };

	if (foreground->json) {
		emit_open(&json.text, NULL, '{');
		result_emit(&json, result, output, TERMS_OPTION);
	}
	if (foreground->report)
		foreground->report(foreground->context, foreground->json ? &json : NULL);
	if (!foreground->json) {
		explain(result);
		return 0;
	}
	return foreground_print_object(&json, err);
}

static int run_on_console(const struct foreground *foreground, struct buffer output[2],
                          struct result *out, struct error *err)
{
	struct request *request = foreground->request;
	struct console console;
	struct run run = { .settings = foreground->settings,
		           .request = request,
		           .front = "cli",
		           .streams = STREAMS_NONE,
		           .starting = console_take_over,
		           .starting_context = &console,
		           .published = console_announce_port };

	run.streams.input_fd = STDIN_FILENO;
	if (foreground->json) {
		run.streams.sink = pump_collect;
		run.streams.context = output;
	} else {
		run.streams.output_fds[0] = STDOUT_FILENO;
		run.streams.output_fds[1] = STDERR_FILENO;
		request->merge_output = console_outputs_are_one();
	}
	if (request->tty)
		console_measure(&request->rows, &request->columns);
	if (console_open(&console, request->tty && !foreground->json, &run.streams, err) < 0)
		return -1;
	int status = foreground->execute(foreground->context, &run, out, err);
	console_close(&console);
	return status;
}

int foreground_run(const struct foreground *foreground, struct result *out, struct error *err)
{
	struct buffer output[2] = { 0 };
	int status = run_on_console(foreground, output, out, err) < 0
	                     ? -1
	                     : report(foreground, out, output, err);

	buffer_free(&output[0]);
	buffer_free(&output[1]);
	return status;
}
