/* install_sandbox.c - the sandbox in which an installer's script runs. */
#include "package/install_sandbox.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "files/copy.h"
#include "sandbox/changes.h"
#include "sandbox/install_policy.h"

#define SCRIPT "install-packages"

enum { SCRIPT_MAX_BYTES = 1 << 20, KEPT_LOG_BYTES = 32 << 10 };

/* Lists with the same name are joined. */
static int put_file(const struct sandbox *sandbox, const char *name, const char *text,
                    struct error *err)
{
	AUTO_CLOSE int fd =
		file_open_beneath(sandbox->code_fd, name, O_WRONLY | O_CREAT | O_APPEND, 0644);

	if (fd < 0 || fchmod(fd, 0644) < 0 || file_write_fd(fd, text, strlen(text)) < 0)
		return error_errno(err, "give the installer %s", name);
	return 0;
}

static int put_files(const struct install_sandbox *sandbox, const char *script, struct error *err)
{
	const struct strings *specs = &sandbox->order->specs;

	if (put_file(&sandbox->instance.sandbox, SCRIPT, script, err) < 0)
		return -1;
	for (size_t i = 0; i < specs->count; i++) {
		const char *spec = specs->items[i], *newline = strchr(spec, '\n');
		if (newline && put_file(&sandbox->instance.sandbox,
		                        arena_copy(sandbox->arena, spec, (size_t)(newline - spec)),
		                        newline + 1, err) < 0)
			return -1;
	}
	return 0;
}

static void add_disk(struct arena *arena, struct request *request, const char *target, mode_t mode)
{
	*LIST_ADD(arena, &request->mounts) =
		(struct mount_point){ .kind = MOUNT_DISK, .target = target, .mode = mode };
}

/* dpkg must be root, and see the image's own accounts. That layout has no place for code. */
static void request_dpkg(struct arena *arena, const char *script, const char *downloads,
                         struct request *request)
{
	const char *words[] = { "sh", "-c", arena_text(arena, script), SCRIPT };

	request->layout = LAYOUT_BARE;
	strings_extend(arena, &request->args, &(struct strings){ words, ARRAY_SIZE(words) });
	strings_add(arena, &request->env, "DOWNLOADS=" INSTALL_DOWNLOADS_DIR);
	add_disk(arena, request, "/tmp", 01777);
	add_disk(arena, request, "/dev/shm", 01777);
	*LIST_ADD(arena, &request->mounts) = (struct mount_point){ .kind = MOUNT_BIND,
		                                                   .source = downloads,
		                                                   .target = INSTALL_DOWNLOADS_DIR,
		                                                   .read_only = true };
}

int install_sandbox_open(struct install_sandbox *sandbox, const char *downloads, struct error *err)
{
	struct arena *arena = sandbox->arena;
	struct request request = install_policy_request(arena, sandbox->settings);
	AUTO_BUFFER struct buffer script = { 0 };

	if (file_read(AT_FDCWD, sandbox->installer->script, SCRIPT_MAX_BYTES, &script, err) < 0)
		return -1;
	request.image = arena_format(arena, "sha256:%s", sandbox->order->image_digest);
	request.image_label = sandbox->order->image_name;
	if (sandbox->smaller)
		strings_extend(arena, &request.layers, &sandbox->smaller->record.paths);
	strings_extend(arena, &request.layers, &sandbox->order->layers);
	request.writable = downloads || sandbox->smaller;
	strings_add(arena, &request.env, request.writable ? "LAYER=" : "LAYER=" INSTALL_LAYER_DIR);
	if (!request.writable)
		add_disk(arena, &request, INSTALL_LAYER_DIR, 0755);
	if (downloads)
		request_dpkg(arena, script.data, downloads, &request);
	else
		strings_split(arena, &request.args, "sh " SPEC_CODE_DIR "/" SCRIPT, " ");
	if (plan_make(arena, sandbox->settings, &request, &sandbox->plan, err) < 0 ||
	    instance_open(sandbox->settings, &sandbox->plan, SANDBOX_RUN, &sandbox->instance, err) <
	            0)
		return -1;
	strings_extend(arena, &sandbox->env, &sandbox->plan.command.env);
	return put_files(sandbox, script.data, err);
}

void install_sandbox_set_variable(struct install_sandbox *sandbox, const char *name,
                                  const char *value)
{
	plan_set_variable(sandbox->arena, &sandbox->env,
	                  arena_format(sandbox->arena, "%s=%s", name, value));
}

struct capture {
	struct buffer *answer;
	struct buffer log; /* the end of it */
};

static int take_output(void *context, int stream, const char *data, size_t size)
{
	struct capture *capture = context;
	struct buffer *log = &capture->log;

	if (stream == 0) {
		buffer_add(capture->answer, data, size);
		return 0;
	}
	streams_write(&(struct streams){ .output_fds = { -1, STDERR_FILENO } }, 1, data, size);
	if (log->size > 2 * KEPT_LOG_BYTES) {
		memmove(log->data, log->data + log->size - KEPT_LOG_BYTES, KEPT_LOG_BYTES);
		log->size = KEPT_LOG_BYTES;
	}
	buffer_add(log, data, size);
	return 0;
}

static int explain(const struct install_sandbox *sandbox, const struct result *result,
                   const char *log, struct error *err)
{
	const struct installer *installer = sandbox->installer;
	bool disk_full = strstr(log, strerror(ENOSPC)) || strstr(log, "no space left on device");
	int limit = disk_full ? LIMIT_DISK : result_limit(result);

	if (limit >= 0)
		return install_policy_explain(sandbox->settings, &sandbox->plan.limits, limit,
		                              installer->name, err);
	return error_set(err, ERROR_INVALID, "%s failed: %s", installer->name,
	                 installer_reason(sandbox->arena, installer, log));
}

int install_sandbox_run(struct install_sandbox *sandbox, const char *step, struct buffer *answer,
                        struct error *err)
{
	const struct strings *specs = &sandbox->order->specs;
	struct command command = sandbox->plan.command;
	struct capture capture = { .answer = answer };
	struct streams streams = STREAMS_NONE;
	struct result result;

	command.env = sandbox->env;
	command.argv = (struct strings){ 0 };
	strings_extend(sandbox->arena, &command.argv, &sandbox->plan.command.argv);
	strings_add(sandbox->arena, &command.argv, step);
	for (size_t i = 0; i < specs->count && strcmp(step, "install") == 0; i++)
		if (!strchr(specs->items[i], '\n'))
			strings_add(sandbox->arena, &command.argv, specs->items[i]);
	buffer_add_text(answer, "");
	buffer_add_text(&capture.log, "");
	streams.sink = take_output;
	streams.context = &capture;

	int status = instance_run(&sandbox->instance, &command, &streams, NULL, &result, err);
	if (status == 0 && result.status != STATUS_OK)
		status = explain(sandbox, &result, capture.log.data, err);
	buffer_free(&capture.log);
	return status;
}

int install_sandbox_copy_out(struct install_sandbox *sandbox, int dir_fd, const char *name,
                             struct error *err)
{
	const struct copy_rules rules = { .max_bytes = sandbox->settings->packages.disk_bytes,
		                          .untrusted = true };

	if (sandbox->plan.spec.writable)
		return changes_save(sandbox->settings, &sandbox->plan.spec,
		                    &sandbox->instance.sandbox, dir_fd, name, rules.max_bytes, err);

	AUTO_CLOSE int layer_fd = file_open_in_root(sandbox->instance.sandbox.root_fd,
	                                            INSTALL_LAYER_DIR, O_PATH | O_DIRECTORY, 0);
	if (layer_fd < 0)
		return error_errno(err, "open the installed files");
	if (copy_tree(layer_fd, ".", dir_fd, name, &rules, err) < 0)
		return error_wrap(err, "copy the installed files");
	/* The topmost layer gives the mode of the root directory. */
	return fchmodat(dir_fd, name, 0755, 0) < 0 ? error_errno(err, "open up the layer") : 0;
}
