/* batch_program.c - what the cases of a batch share, and how one case runs. */
#include "engine/batch_program.h"

#include <ctype.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/random.h>

#include "engine/runlog.h"
#include "engine/transfer.h"
#include "sandbox/prestart/template.h"

static int refuse_sharing(const char *what, struct error *err)
{
	return error_set(
		err, ERROR_INVALID,
		"a batch cannot have %s, since its cases share nothing; leave that out, or "
		"run the cases one by one",
		what);
}

static int check_request(const struct run *run, struct error *err)
{
	const struct request *request = run->request;

	if (request->session)
		return refuse_sharing("a session", err);
	if (request->out_dir || (run->transfer && run->transfer->wanted.count))
		return refuse_sharing("files that come out", err);
	if (request->publish.count)
		return refuse_sharing("a published port", err);
	return request->tty ? refuse_sharing("a terminal", err) : 0;
}

/* A profile can ask for these as well. */
static int check_plan(const struct plan *plan, struct error *err)
{
	const struct mount_points *mounts = &plan->spec.mounts;

	for (size_t i = 0; i < mounts->count; i++)
		if (mounts->items[i].kind == MOUNT_BIND && !mounts->items[i].read_only)
			return refuse_sharing("a writable bind", err);
	return plan->spec.host_network ? refuse_sharing("the host's network", err) : 0;
}

static const char *make_name(struct arena *arena)
{
	uint64_t bits[2];

	if (getrandom(bits, sizeof(bits), 0) != sizeof(bits))
		return NULL;
	return arena_format(arena, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
}

int batch_program_open(struct batch_program *program, struct error *err)
{
	const struct run *run = program->run;

	program->request = *run->request;
	program->request.batch = program->case_count > 1 ? make_name(&program->arena) : NULL;
	if (check_request(run, err) < 0 ||
	    route_choose(run->settings, run->request, &program->provider, err) < 0)
		return -1;
	if (program->provider.remote)
		return 0;
	if (run_plan(&program->arena, run, &program->request, &program->plan, err) < 0 ||
	    check_plan(&program->plan, err) < 0)
		return -1;
	if (!program->plan.compile)
		return 0;
	return run_compile(run, &program->plan, NULL, &program->compilation, err);
}

static int run_locally(const struct batch_program *program, const struct run *run,
                       struct result *out, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_INSTANCE struct instance instance = INSTANCE_NONE;
	struct plan plan = program->plan;

	if (run->request->args.count != program->request.args.count &&
	    plan_make(&arena, run->settings, run->request, &plan, err) < 0)
		return -1;
	plan.compile = program->plan.compile;

	int status = instance_open(run->settings, &plan, SANDBOX_RUN, &instance, err);
	if (status == 0)
		status = run_in_instance(run, &plan, &instance, NULL, out, err);
	runlog_add(run->settings, &(struct runlog_entry){ run->front, NULL, run->request,
	                                                  status == 0 ? out : NULL, err });
	return status;
}

struct text {
	const char *data;
	size_t size;
};

static struct text trim_end(struct text text)
{
	while (text.size && isspace((unsigned char)text.data[text.size - 1]))
		text.size--;
	return text;
}

/* Takes the first line off `text`, and returns it without the white space at its end. */
static struct text take_line(struct text *text)
{
	const char *end = memchr(text->data, '\n', text->size);
	struct text line = { text->data, end ? (size_t)(end + 1 - text->data) : text->size };

	*text = (struct text){ text->data + line.size, text->size - line.size };
	return trim_end(line);
}

static struct text trim(struct text text)
{
	while (text.size && isspace((unsigned char)*text.data))
		text = (struct text){ text.data + 1, text.size - 1 };
	return trim_end(text);
}

static bool is_same_output(struct text got, struct text wanted)
{
	got = trim(got);
	wanted = trim(wanted);
	while (got.size && wanted.size) {
		struct text one = take_line(&got), other = take_line(&wanted);
		if (one.size != other.size || memcmp(one.data, other.data, one.size) != 0)
			return false;
	}
	return got.size == wanted.size;
}

static void judge(const struct batch_case *test, struct batch_outcome *outcome)
{
	const struct text got = { outcome->output[0].data, outcome->output[0].size };

	outcome->judged = test->expect;
	outcome->passed = outcome->result.status == STATUS_OK &&
	                  (!test->expect ||
	                   is_same_output(got, (struct text){ test->expect, test->expect_size }));
}

int batch_program_run(const struct batch_program *program, const struct batch_case *test,
                      int cancel_fd, struct batch_outcome *out, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct request request = program->request;
	struct run run = *program->run;
	struct transfer transfer = run.transfer ? *run.transfer : (struct transfer){ 0 };

	request.args = (struct strings){ 0 };
	strings_extend(&arena, &request.args, &program->request.args);
	strings_extend(&arena, &request.args, &test->args);
	run.request = &request;
	run.compilation = program->plan.compile ? &program->compilation : NULL;
	transfer.arena = &arena;
	if (run.transfer)
		transfer_attach(&transfer, &run);

	run.streams = STREAMS_NONE;
	run.streams.input = test->input ?: program->run->streams.input;
	run.streams.input_size = test->input ? test->input_size : program->run->streams.input_size;
	run.streams.sink = pump_collect;
	run.streams.context = out->output;
	run.streams.cancel_fd = cancel_fd;
	run.streams.cancel_events = POLLIN;

	if ((program->provider.remote ? run_request(&run, &out->result, err)
	                              : run_locally(program, &run, &out->result, err)) < 0)
		return -1;
	judge(test, out);
	return 0;
}

void batch_program_close(struct batch_program *program)
{
	const struct settings *settings = program->run->settings;

	if (program->plan.template.family && settings->forking == FORK_RELATED)
		template_drop_family(settings, program->plan.template.family);
	compilation_close(&program->compilation);
	arena_free(&program->arena);
}
