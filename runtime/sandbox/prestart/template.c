/* template.c - finding a run's template, and making it in a sandbox of its own. */
#include "sandbox/prestart/template.h"

#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/file.h"
#include "base/spawn.h"
#include "contract/template.h"
#include "contract/wire.h"
#include "sandbox/keeper.h"
#include "sandbox/pump.h"

#define TRIAL_TEXT "resumed"

enum { ASK_AGAIN_MS = 5, MAX_STEP_MS = 30000 };

/* All that the template's sandbox prints is as hostile as its image, and is only stored. */
struct maker {
	struct arena arena;
	const struct plan *plan;
	struct sandbox sandbox;
	struct pollfd cancel;
	uint64_t room_bytes;
};

static struct command make_command(struct maker *maker, const char *variable)
{
	const struct plan *plan = maker->plan;
	struct command command = { .argv = plan->template.start.argv,
		                   .workdir = SPEC_WORKSPACE,
		                   .uid = plan->command.uid,
		                   .gid = plan->command.gid,
		                   .timeout_ms = MIN(plan->command.timeout_ms, MAX_STEP_MS),
		                   .cpu_time_ms = LIMIT_NONE,
		                   .output_bytes = maker->room_bytes };

	strings_extend(&maker->arena, &command.env, &plan->template.start.env);
	strings_add(&maker->arena, &command.env, variable);
	return command;
}

static bool runs_cleanly(const struct maker *maker, const struct command *command,
                         int (*sink)(void *, int, const char *, size_t), void *context)
{
	AUTO_PROCESS struct process process = PROCESS_NONE;
	struct streams streams = STREAMS_NONE;
	struct result result;
	struct error ignored;

	streams.cancel_fd = maker->cancel.fd;
	streams.cancel_events = maker->cancel.events;
	streams.sink = sink;
	streams.context = context;
	return sandbox_start(&maker->sandbox, command, &process, &ignored) == 0 &&
	       pump_run(&maker->sandbox, &process, &streams, &result, &ignored) == 0 &&
	       result.status == STATUS_OK && !result.denial_count && !result.notices.count;
}

/* A run would never see what an import has printed. On stdout that spoils the trial. */
static int store_output(void *context, int stream, const char *data, size_t size)
{
	return stream == 0 ? file_write_fd(*(int *)context, data, size) : -1;
}

static bool add_library(struct maker *maker, int fd)
{
	AUTO_BUFFER struct buffer library = { 0 };
	struct error ignored;

	return file_read(AT_FDCWD, spawn_sibling(&maker->arena, TEMPLATE_LIBRARY),
	                 TEMPLATE_LIBRARY_BYTES, &library, &ignored) == 0 &&
	       file_write_fd(fd, library.data, library.size) == 0;
}

static bool save(struct maker *maker, int library_fd, int template_fd)
{
	struct command command =
		make_command(maker, arena_format(&maker->arena, TEMPLATE_MODULES_NAME "=%s",
	                                         maker->plan->template.modules));

	command.saves_template = true;
	command.template_fd = &library_fd;
	return lseek(template_fd, TEMPLATE_LIBRARY_BYTES, SEEK_SET) >= 0 &&
	       runs_cleanly(maker, &command, store_output, &template_fd);
}

/* This also finds a kernel, a processor or a profile under which no process can be resumed. */
static bool passes_trial(struct maker *maker, int template_fd)
{
	struct buffer output[2] = { 0 };
	struct command command = make_command(maker, TEMPLATE_TRIAL_NAME "=" TRIAL_TEXT);

	command.template_fd = &template_fd;
	command.output_bytes = sizeof(TRIAL_TEXT);

	bool passed = runs_cleanly(maker, &command, pump_collect, output) && output[0].size &&
	              strcmp(output[0].data, TRIAL_TEXT) == 0 && !output[1].size;
	buffer_free(&output[0]);
	buffer_free(&output[1]);
	return passed;
}

/* No sandbox gets a file that it could write. */
static bool seal(int fd)
{
	return fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) ==
	       0;
}

/* An interpreter that opens its script first finds a blank line. */
static bool lay_script(const struct maker *maker, int workspace_fd)
{
	const char *name = maker->plan->template.start.blank_file;
	AUTO_CLOSE int fd =
		name ? file_open_beneath(workspace_fd, name, O_WRONLY | O_CREAT, 0) : -1;

	return !name || (fd >= 0 && fchmod(fd, 0644) == 0 && file_write_fd(fd, "\n", 1) == 0);
}

/* Nor would a run see the files that an import has made. */
static bool fill(struct maker *maker, int library_fd, int template_fd)
{
	AUTO_CLOSE int workspace_fd =
		file_open_in_root(maker->sandbox.root_fd, SPEC_WORKSPACE, O_PATH, 0);
	struct statfs before, after;

	return lay_script(maker, workspace_fd) && fstatfs(workspace_fd, &before) == 0 &&
	       save(maker, library_fd, template_fd) && fstatfs(workspace_fd, &after) == 0 &&
	       after.f_ffree == before.f_ffree;
}

static int create_file(struct maker *maker)
{
	int fd = memfd_create("template", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd >= 0 && !add_library(maker, fd))
		close_slot(&fd);
	return fd;
}

static int make(const struct settings *settings, struct maker *maker, uint64_t stamp)
{
	const struct plan *plan = maker->plan;
	AUTO_CLOSE int library_fd = create_file(maker), template_fd = create_file(maker);
	struct error ignored;

	if (!seal(library_fd) || template_fd < 0 ||
	    sandbox_open_uncounted(settings, &plan->spec, SANDBOX_RUN, plan->image.name,
	                           &maker->sandbox, &ignored) < 0 ||
	    maker->sandbox.stamp != stamp)
		return -1;
	if (!fill(maker, library_fd, template_fd) || !seal(template_fd) ||
	    !passes_trial(maker, template_fd))
		return -1;
	return take_fd(&template_fd);
}

/* Runs have the same key only if they may share a template, and would make the same one. */
static void write_key(const struct plan *plan, const struct sandbox *sandbox, struct buffer *out)
{
	struct template_plan template = plan->template;
	struct wire wire = wire_writer(out);

	wire_text(&wire, &template.family);
	wire_u64(&wire, &(uint64_t){ sandbox->stamp });
	wire_strings(&wire, &template.start.argv);
	wire_strings(&wire, &template.start.env);
	wire_text(&wire, &template.modules);
}

int template_open(const struct settings *settings, const struct plan *plan,
                  const struct sandbox *sandbox, const struct streams *streams)
{
	AUTO_BUFFER struct buffer key = { 0 };
	struct pollfd cancel = { streams->cancel_fd, streams->cancel_events, 0 };
	struct template_advice advice;
	int fd;

	write_key(plan, sandbox, &key);
	do
		fd = keeper_find_template(settings, &key, &advice);
	while (advice.ask_again && poll(&cancel, 1, ASK_AGAIN_MS) == 0);
	if (!advice.make_bytes)
		return fd;

	struct maker maker = { .plan = plan,
		               .sandbox = SANDBOX_NONE,
		               .cancel = cancel,
		               .room_bytes = advice.make_bytes - TEMPLATE_LIBRARY_BYTES };
	fd = make(settings, &maker, sandbox->stamp);
	sandbox_close(&maker.sandbox);
	arena_free(&maker.arena);
	keeper_keep_template(settings, &key, fd);
	return fd;
}

void template_drop_family(const struct settings *settings, const char *family)
{
	AUTO_BUFFER struct buffer key_start = { 0 };
	struct wire wire = wire_writer(&key_start);

	wire_text(&wire, &family);
	keeper_drop_templates(settings, &key_start);
}
