/* launch.c - from the words of run or exec to a request, and from its result to the user. */
#include "cli/launch.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/json.h"
#include "cli/foreground.h"
#include "cli/package_hint.h"
#include "contract/report.h"
#include "engine/live/eval.h"
#include "engine/live/processes.h"
#include "engine/packages.h"
#include "sandbox/console.h"

#define FIELD(member) offsetof(struct launch, member)

struct launch {
	const struct verb *verb;
	struct request request;
	struct eval_options eval;
	bool detach, json;
	struct evaluation evaluation; /* of a run, only the result */
};

static const struct option_row detach_options[] = {
	{ "detach", NULL, "leave it running in the session, and print its id", OPTION_SWITCH,
	  FIELD(detach), 'd' },
	{ 0 },
};

static const struct option_row eval_options[] = {
	{ "context", "NAME", "use this one of several interpreters", OPTION_TEXT,
	  FIELD(eval.context), 0 },
	{ "reset", NULL, "start the interpreter afresh first", OPTION_SWITCH, FIELD(eval.reset),
	  0 },
	{ 0 },
};

struct verb {
	int (*take_words)(struct arena *arena, const struct arguments *arguments,
	                  struct request *request, struct error *err);
	const struct option_row *options;
	const char *usage, *examples;
};

static const struct verb run_verb = {
	request_take_code,
	detach_options,
	"Usage: tuckbox run LANGUAGE CODE [OPTION...] [-- ARG...]\n"
	"       tuckbox run [LANGUAGE] --file PATH [OPTION...] [-- ARG...]\n\n"
	"Runs code in a new sandbox. The languages are python, node, bash, ruby, go,\n"
	"c, cpp, rust, java and your own.\n",
	"  tuckbox run python 'print(6 * 7)'\n"
	"  echo 1 2 3 | tuckbox run ruby 'p gets.split.sum(&:to_i)' --timeout 5 --json\n"
	"  tuckbox run --file report.py --copy data.csv --out results -- --year 2024\n"
	"  tuckbox run node 'console.log(require(\"lodash\").sum([1, 2]))' --pkg lodash\n"
	"  tuckbox run bash 'date >> log; cat log' --session notes\n",
};

static const struct verb exec_verb = {
	request_take_command,
	detach_options,
	"Usage: tuckbox exec IMAGE [OPTION...] [-- COMMAND [ARG...]]\n\n"
	"Runs a command in a new sandbox; with none, the image's own.\n",
	"  tuckbox exec bash -- ls /\n"
	"  tuckbox exec python --bind .:/src --workdir /src -- python3 -m unittest\n"
	"  tuckbox exec bash --tty --timeout 5m -- bash\n",
};

static const struct verb eval_verb = {
	request_take_code,
	eval_options,
	"Usage: tuckbox eval LANGUAGE CODE --session NAME [OPTION...]\n"
	"       tuckbox eval [LANGUAGE] --file PATH --session NAME [OPTION...]\n\n"
	"Runs code in a session's interpreter, which keeps variables, imports and definitions, "
	"and\n"
	"prints the last expression's value. The languages are python, node, ruby and bash.\n",
	"  tuckbox eval python 'x = 6' --session work\n"
	"  tuckbox eval python 'x * 7' --session work --json\n"
	"  tuckbox eval bash 'cd /tmp' --session work\n",
};

static int print_help(const struct verb *verb)
{
	puts(verb->usage);
	foreground_print_options(NULL, verb->options, true);
	printf("\nExamples:\n%s", verb->examples);
	return 0;
}

static bool is_file_name(const struct request *request)
{
	struct stat seen;

	return request->code && !request->file_name && !request->copies.count &&
	       !request->binds.count && strchr(request->code, '.') &&
	       stat(request->code, &seen) == 0 && S_ISREG(seen.st_mode);
}

/* The values and the traceback are the program's text, and are filtered for a terminal like it. */
static void print_evaluation(const struct evaluation *evaluation)
{
	const struct streams console = { .output_fds = { STDOUT_FILENO, STDERR_FILENO } };
	const char *traceback = evaluation->exception.traceback;
	size_t images = 0;

	for (size_t i = 0; i < evaluation->results.count; i++) {
		const struct rich_result *result = &evaluation->results.items[i];
		const struct representation *text = rich_result_find(result, "text/plain");
		if (text && streams_write(&console, 0, text->data, text->size) == 0)
			streams_write(&console, 0, "\n", 1);
		images += rich_result_find(result, "image/png") != NULL;
	}
	if (traceback)
		streams_write(&console, 1, traceback, strlen(traceback));
	if (images)
		report_line("the results hold %zu image%s, which only --json shows", images,
		            images > 1 ? "s" : "");
}

static void report_evaluation(void *context, struct json_stream *json)
{
	const struct launch *launch = context;

	if (json)
		evaluation_emit(json, &launch->evaluation);
	else
		print_evaluation(&launch->evaluation);
}

static int detach(const struct settings *settings, struct launch *launch, struct error *err)
{
	AUTO_JSON_STREAM struct json_stream json = { 0 };
	const struct run run = { settings, &launch->request, "cli", .streams = STREAMS_NONE,
		                 .published = console_announce_port };
	struct process_info info;

	if (processes_start(&run, &info, err) < 0)
		return -1;
	if (!launch->json) {
		report_notices(&info.result);
		printf("%u\n", info.id);
		return 0;
	}
	emit_open(&json.text, NULL, '{');
	processes_emit(&json, &info, TERMS_OPTION);
	return foreground_print_object(&json, err);
}

static int execute(void *context, const struct run *run, struct result *out, struct error *err)
{
	struct launch *launch = context;

	return launch->verb == &eval_verb
	               ? eval_request(run, &launch->eval, &launch->evaluation, err)
	               : run_request(run, out, err);
}

static int run_and_report(struct arena *arena, struct launch *launch, struct error *err)
{
	struct settings settings;
	struct result *result = &launch->evaluation.result;
	const struct foreground foreground = {
		&settings, &launch->request, launch->json,
		execute,   launch,           launch->verb == &eval_verb ? report_evaluation : NULL
	};

	if (packages_read_files(arena, &launch->request.packages, err) < 0 ||
	    settings_load(arena, &settings, err) < 0)
		return -1;
	if (launch->detach)
		return detach(&settings, launch, err);

	int status = foreground_run(&foreground, result, err);
	if (status == 0 && !launch->json && result->status == STATUS_EXIT &&
	    is_file_name(&launch->request))
		report_line("'%s' was taken as code; to run that file, write --file %s",
		            launch->request.code, launch->request.code);
	else if (status == 0 && !launch->json)
		package_hint_report(&launch->request, result);
	evaluation_free(&launch->evaluation);
	return status;
}

static int launch(const struct verb *verb, char *const *argv)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct arguments arguments = { 0 };
	struct launch launch = { .verb = verb };
	struct error err;
	int status = request_scan(&arena, argv, &(struct option_group){ verb->options, &launch },
	                          &launch.request, &arguments, &err);

	launch.json = arguments.json;
	if (arguments.help)
		return print_help(verb);
	/* An unknown option is then likely the command's own, and the missing -- is the mistake. */
	if (verb == &exec_verb && arguments.words.count > 1 && !arguments.rest.count)
		status = 0;
	if (status < 0 || verb->take_words(&arena, &arguments, &launch.request, &err) < 0 ||
	    run_and_report(&arena, &launch, &err) < 0) {
		if (err.kind == ERROR_NO_COMMAND && !arguments.json)
			error_remedy(&err, "to install it, add --pkg apt:PACKAGE");
		return report_failure(&err, arguments.json);
	}
	return launch.evaluation.result.exit_code;
}

int command_run(char *const *argv)
{
	return launch(&run_verb, argv);
}

int command_exec(char *const *argv)
{
	return launch(&exec_verb, argv);
}

int command_eval(char *const *argv)
{
	return launch(&eval_verb, argv);
}
