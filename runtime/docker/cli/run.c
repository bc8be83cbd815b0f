/* run.c - run, create, start, attach and exec: the commands that carry streams. */
#include <stdio.h>
#include <string.h>

#include "base/detach_keys.h"
#include "base/file.h"
#include "docker/cli/cli.h"
#include "docker/container/attach.h"
#include "docker/container/control.h"
#include "docker/container/create.h"
#include "docker/container/exec.h"
#include "docker/container/fields.h"
#include "docker/container/images.h"
#include "sandbox/console.h"
#include "sandbox/logout.h"

#define ENV_FILE_FLAG                                                                              \
	{                                                                                          \
		"env-file", 0, FLAG_TEXTS, "Client.EnvFiles", "Read variables from a file", NULL   \
	}
#define SIG_PROXY_FLAG                                                                             \
	{                                                                                          \
		"sig-proxy", 0, FLAG_SWITCH, "Client.SigProxy", "Pass signals on (default true)",  \
			NULL                                                                       \
	}
#define DETACH_KEYS_FLAG                                                                           \
	{                                                                                          \
		"detach-keys", 0, FLAG_TEXT, "Client.DetachKeys", "In place of ctrl-p,ctrl-q",     \
			NULL                                                                       \
	}
#define NOT_A_TTY "the input device is not a TTY"

/* clang-format off */
static const struct flag create_flags[] = {
	{ "name", 0, FLAG_TEXT, "Client.Name", "Name the container", NULL },
	{ "attach", 'a', FLAG_TEXTS, "Client.Attach", "Attach to STDIN, STDOUT or STDERR", NULL },
	ENV_FILE_FLAG,
	{ "label-file", 0, FLAG_TEXTS, "Client.LabelFiles", "Read labels from a file", NULL },
	{ "platform", 0, FLAG_TEXT, "Client.Platform", "Must be this machine's", NULL },
	{ "pull", 0, FLAG_TEXT, "Client.Pull", "missing (the default), always or never", NULL },
	{ "quiet", 'q', FLAG_SWITCH, "Client.Quiet", "Say nothing of a pull", NULL },
	{ "no-healthcheck", 0, FLAG_SWITCH, "Client.NoHealthcheck", "", NULL },
	ABSENT_SWITCH("use-api-socket", 0),
	ABSENT("annotation"), ABSENT("health-cmd"), ABSENT("health-interval"),
	ABSENT("health-retries"), ABSENT("health-start-interval"), ABSENT("health-start-period"),
	ABSENT("health-timeout"), ABSENT("ip"), ABSENT("ip6"), ABSENT("kernel-memory"),
	ABSENT("link-local-ip"), ABSENT("mac-address"), ABSENT("network-alias"), ABSENT("net-alias"),
	{ 0 },
};
/* clang-format on */

static struct streams standard_streams(uint32_t wanted)
{
	struct streams streams = STREAMS_NONE;

	streams.input_fd = wanted & STREAM_IN ? STDIN_FILENO : -1;
	streams.output_fds[0] = STDOUT_FILENO;
	streams.output_fds[1] = STDERR_FILENO;
	return streams;
}

static void measure_console(json_t *body, const char *path)
{
	uint32_t rows = 0, columns = 0;

	if (!document_true(body, "Tty"))
		return;
	console_measure(&rows, &columns);
	document_set(body, path, json_pack("[ii]", rows, columns));
}

static int pull(const struct cli *cli, struct error *err)
{
	bool quiet = document_true(cli->flags, "Client.Quiet");
	json_auto_t *lines =
		images_pull(cli->store, cli->words.items[0], quiet ? -1 : STDERR_FILENO, err);

	cli_print_lines(stderr, quiet ? NULL : lines);
	return lines ? 0 : -1;
}

static int create_or_pull(const struct cli *cli, const json_t *body, struct container *out,
                          struct error *err)
{
	const char *name = document_text(cli->flags, "Client.Name");
	const char *platform = document_text(cli->flags, "Client.Platform");
	const char *policy = document_text(cli->flags, "Client.Pull");

	if (strcmp(policy, "always") != 0) {
		if (container_create(cli->store, body, name, platform, out, err) == 0)
			return 0;
		if (err->kind != ERROR_NOT_FOUND || strcmp(policy, "never") == 0)
			return -1;
		if (!document_true(cli->flags, "Client.Quiet"))
			cli_complain(
				"Unable to find image '%s' locally",
				images_full_name(&cli->store->arena, cli->words.items[0], err));
	}
	return pull(cli, err) < 0 ? -1
	                          : container_create(cli->store, body, name, platform, out, err);
}

static int from_daemon(struct error *err)
{
	return error_wrap(err, "Error response from daemon");
}

static int create(const struct cli *cli, struct container *out, struct error *err)
{
	json_auto_t *body = cli_create_body(&cli->store->arena, cli, err);
	const char *id_path = document_text(body, "HostConfig.ContainerIDFile");
	const char *policy = document_text(cli->flags, "Client.Pull");

	if (!body || !images_full_name(&cli->store->arena, cli->words.items[0], err))
		return -1;
	if (*policy && !words_have("always missing never", policy))
		return error_set(err, ERROR_INVALID,
		                 "invalid pull option: '%.64s': must be one of \"always\", "
		                 "\"missing\" or \"never\"",
		                 policy);

	AUTO_CLOSE int id_fd =
		*id_path ? open(id_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
	if (*id_path && id_fd < 0)
		return error_errno(err, "create the container ID file %s", id_path);
	measure_console(body, "HostConfig.ConsoleSize");
	if (create_or_pull(cli, body, out, err) < 0) {
		unlink(id_path);
		return from_daemon(err);
	}
	if (*id_path && file_write_fd(id_fd, out->id, ID_SIZE) < 0)
		return error_errno(err, "write %s", id_path);
	return 0;
}

static int read_detach_keys(const struct cli *cli, struct detach_keys *out, struct error *err)
{
	return detach_keys_parse(document_text(cli->flags, "Client.DetachKeys"), out, err);
}

/* Returns the container's exit code. */
static int run_attached(const struct cli *cli, const struct container *container, uint32_t wanted,
                        bool starts, struct error *err)
{
	struct streams streams = standard_streams(wanted);
	bool raw = (wanted & STREAM_IN) && container->config.process.tty;
	bool proxies = document_get(cli->flags, "Client.SigProxy") != json_false();
	AUTO_LINK struct daemon_link link = LINK_NONE;
	struct detach_keys keys;
	struct console console;

	if (read_detach_keys(cli, &keys, err) < 0)
		return -1;
	streams.detach_keys = raw ? &keys : NULL;
	if (control_attach(container, wanted, &link, &(int64_t){ 0 }, err) < 0 ||
	    (starts && control_start(container, &link, err) < 0))
		return from_daemon(err);
	if (console_open(&console, raw, &streams, err) < 0)
		return -1;

	int exit_code = (proxies || raw) && console_take_over(&console, err) < 0
	                        ? -1
	                        : attach_relay(container, &link, &streams, err);
	console_close(&console);
	return exit_code;
}

static bool lacks_terminal(bool tty, uint32_t wanted)
{
	return tty && (wanted & STREAM_IN) && !isatty(STDIN_FILENO);
}

static void warn_of_logout(void)
{
	if (logout_ends_daemons())
		cli_complain("WARNING: " LOGOUT_ADVICE);
}

static int start_created(const struct cli *cli, const struct container *container,
                         struct error *err)
{
	uint32_t wanted = process_streams(&container->config.process);

	if (!(wanted & ~STREAM_IN)) {
		puts(container->id);
		fflush(stdout);
		warn_of_logout();
	}
	if (wanted)
		return run_attached(cli, container, wanted, true, err);
	return control_start(container, NULL, err) < 0 ? from_daemon(err) : 0;
}

static int do_run(struct cli *cli)
{
	AUTO_CONTAINER struct container container = CONTAINER_NONE;
	bool reads = document_true(cli->flags, "OpenStdin") &&
	             !document_true(cli->flags, "Client.Detach");
	struct error err;

	if (lacks_terminal(document_true(cli->flags, "Tty"), reads ? STREAM_IN : 0))
		return cli_complain(NOT_A_TTY);

	int exit_code = read_detach_keys(cli, &(struct detach_keys){ 0 }, &err) < 0 ||
	                                create(cli, &container, &err) < 0
	                        ? -1
	                        : start_created(cli, &container, &err);
	if (exit_code >= 0)
		return exit_code;
	cli_complain("docker: %s\n\nRun 'docker run --help' for more information", err.text);
	return error_exit_code(&err);
}

static int do_create(struct cli *cli)
{
	AUTO_CONTAINER struct container container = CONTAINER_NONE;
	struct error err;

	if (create(cli, &container, &err) < 0)
		return cli_complain("%s", err.text);
	puts(container.id);
	return 0;
}

static int attach_to(const struct cli *cli, bool reads, bool starts)
{
	AUTO_CONTAINER struct container container = CONTAINER_NONE;
	struct error err;

	if (container_find(cli->store, cli->words.items[0], &container, &err) < 0)
		return cli_fail(&err);

	uint32_t wanted =
		STREAM_OUT | STREAM_ERR | (reads && container.config.open_stdin ? STREAM_IN : 0);
	if (!starts && !container_is_running(&container))
		return cli_complain("cannot attach to a stopped container, start it first");
	if (lacks_terminal(container.config.process.tty, wanted))
		return cli_complain(NOT_A_TTY);

	int exit_code = run_attached(cli, &container, wanted, starts, &err);
	return exit_code < 0 ? cli_complain("%s", err.text) : exit_code;
}

static int do_attach(struct cli *cli)
{
	return attach_to(cli, !document_true(cli->flags, "NoStdin"), false);
}

static int start_each(const struct cli *cli)
{
	AUTO_BUFFER struct buffer failed = { 0 };

	for (size_t i = 0; i < cli->words.count; i++) {
		AUTO_CONTAINER struct container container = CONTAINER_NONE;
		struct error err;

		if (container_find(cli->store, cli->words.items[i], &container, &err) < 0 ||
		    control_start(&container, NULL, &err) < 0) {
			cli_fail(&err);
			buffer_format(&failed, "%s%s", failed.size ? ", " : "",
			              cli->words.items[i]);
		} else {
			puts(cli->words.items[i]);
		}
	}
	if (!failed.size)
		warn_of_logout();
	return failed.size ? cli_complain("Error: failed to start containers: %s", failed.data) : 0;
}

static int do_start(struct cli *cli)
{
	bool reads = document_true(cli->flags, "Interactive");

	if (!reads && !document_true(cli->flags, "Attach"))
		return start_each(cli);
	if (cli->words.count > 1)
		return cli_complain("you cannot start and attach multiple containers at once");
	return attach_to(cli, reads, true);
}

static int exec_in_background(struct exec *exec)
{
	struct error err;
	int side = exec_detach(exec, &err);

	if (side == 0)
		_exit(exec_finish(exec, &STREAMS_NONE));
	return side < 0 ? cli_fail(&err) : 0;
}

/* As with Docker, a signal ends this process and is not passed on; here the command ends too. */
static int exec_in_foreground(struct exec *exec, const char *detach_keys, uint32_t wanted)
{
	struct streams streams = standard_streams(wanted);
	struct detach_keys keys;
	struct console console;
	struct error err;

	if (exec->process.pty && (wanted & STREAM_IN) &&
	    detach_keys_parse(detach_keys, &keys, &err) == 0)
		streams.detach_keys = &keys;
	if (console_open(&console, wanted & STREAM_IN, &streams, &err) < 0 ||
	    (streams.detach_keys && console_take_over(&console, &err) < 0))
		return cli_complain("%s", err.text);

	int exit_code = exec_finish(exec, &streams);
	console_close(&console);
	return exit_code == EXEC_DETACHED ? exec_in_background(exec) : exit_code;
}

static int do_exec(struct cli *cli)
{
	AUTO_CONTAINER struct container container = CONTAINER_NONE;
	AUTO_EXEC struct exec exec = EXEC_NONE;
	json_auto_t *body = json_copy(cli->flags);
	bool detached = document_true(body, "Detach");
	struct process_config config;
	struct error err;

	json_object_del(body, "Client");
	document_set(
		body, "Cmd",
		document_list(&(struct strings){ cli->words.items + 1, cli->words.count - 1 }));
	measure_console(body, "ConsoleSize");
	if (cli_gather_env(&cli->store->arena, cli->flags, body, &err) < 0)
		return cli_complain("%s", err.text);
	if (container_find(cli->store, cli->words.items[0], &container, &err) < 0)
		return cli_fail(&err);
	if (exec_configure(&container, body, &config, &err) < 0)
		return cli_fail(&err);

	uint32_t wanted = detached ? 0 : process_streams(&config);
	if (lacks_terminal(config.tty, wanted))
		return cli_complain(NOT_A_TTY);
	if (exec_start(&container, &config, NULL, &exec, &err) < 0)
		return cli_fail(&err);
	return detached ? exec_in_background(&exec)
	                : exec_in_foreground(&exec, config.detach_keys, wanted);
}

const struct cli_command cli_run = {
	.spellings = "run,container run",
	.operands = "IMAGE [COMMAND] [ARG...]",
	.help = "Create a container and run it",
	.takes_command = true,
	.tables = { FLAGS({ "detach", 'd', FLAG_SWITCH, "Client.Detach",
	                    "Run in the background, and print the id", NULL },
	                  SIG_PROXY_FLAG, DETACH_KEYS_FLAG),
	            create_flags, container_fields },
	.run = do_run,
};

const struct cli_command cli_create = {
	.spellings = "create,container create",
	.operands = "IMAGE [COMMAND] [ARG...]",
	.help = "Create a container",
	.takes_command = true,
	.tables = { create_flags, container_fields },
	.run = do_create,
};

const struct cli_command cli_start = {
	.spellings = "start,container start",
	.operands = "CONTAINER [CONTAINER...]",
	.help = "Start stopped containers",
	.tables = { FLAGS({ "attach", 'a', FLAG_SWITCH, "Attach", "Attach to its output", NULL },
	                  { "interactive", 'i', FLAG_SWITCH, "Interactive",
	                    "Attach to its stdin as well", NULL },
	                  DETACH_KEYS_FLAG) },
	.run = do_start,
};

const struct cli_command cli_attach = {
	.spellings = "attach,container attach",
	.operands = "CONTAINER",
	.help = "Attach to a running container's streams",
	.tables = { FLAGS({ "no-stdin", 0, FLAG_SWITCH, "NoStdin", "Leave stdin alone", NULL },
	                  SIG_PROXY_FLAG, DETACH_KEYS_FLAG) },
	.run = do_attach,
};

const struct cli_command cli_exec = {
	.spellings = "exec,container exec",
	.operands = "CONTAINER COMMAND [ARG...]",
	.help = "Run a command in a running container",
	.takes_command = true,
	.tables = { exec_fields, FLAGS(ENV_FILE_FLAG) },
	.run = do_exec,
};
