/* inspect.c - inspect, version and info: whole documents, or a template over them. */
#include <stdio.h>
#include <string.h>

#include "catalog/architecture.h"
#include "docker/cli/cli.h"
#include "docker/container/fields.h"
#include "docker/container/images.h"
#include "docker/container/system.h"
#include "docker/container/volumes.h"

#define VERSION_TEMPLATE                                                                           \
	"{{with .Client}}Client:\n"                                                                \
	" Version:           {{.Version}}\n"                                                       \
	" API version:       {{.ApiVersion}}\n"                                                    \
	" Git commit:        {{.GitCommit}}\n"                                                     \
	" OS/Arch:           {{.Os}}/{{.Arch}}\n"                                                  \
	"{{end}}{{with .Server}}\nServer: {{.Platform.Name}}\n"                                    \
	" Engine:\n"                                                                               \
	"  Version:          {{.Version}}\n"                                                       \
	"  API version:      {{.ApiVersion}} (minimum version {{.MinAPIVersion}})\n"               \
	"  Git commit:       {{.GitCommit}}\n"                                                     \
	"  OS/Arch:          {{.Os}}/{{.Arch}}{{end}}"

#define INFO_TEMPLATE                                                                              \
	"Client:\n Version:    {{.ServerVersion}}\n\nServer:\n"                                    \
	" Containers: {{.Containers}}\n"                                                           \
	"  Running: {{.ContainersRunning}}\n"                                                      \
	"  Paused: {{.ContainersPaused}}\n"                                                        \
	"  Stopped: {{.ContainersStopped}}\n"                                                      \
	" Images: {{.Images}}\n"                                                                   \
	" Server Version: {{.ServerVersion}}\n"                                                    \
	" Storage Driver: {{.Driver}}\n"                                                           \
	" Kernel Version: {{.KernelVersion}}\n"                                                    \
	" Operating System: {{.OperatingSystem}}\n"                                                \
	" OSType: {{.OSType}}\n"                                                                   \
	" Architecture: {{.Architecture}}\n"                                                       \
	" CPUs: {{.NCPU}}\n"                                                                       \
	" Name: {{.Name}}\n"                                                                       \
	" Docker Root Dir: {{.DockerRootDir}}"

enum { EXIT_BAD_TEMPLATE = 64, INSPECT_INDENT = 4 };

static int print_documents(const struct cli *cli, const char *standard, const json_t *documents)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *asked = document_text(cli->flags, "Format");
	struct format format;
	struct error err;

	if (format_parse_plain(&cli->store->arena, *asked ? asked : standard, &format, &err) < 0) {
		cli_complain("template parsing error: %s", err.text);
		return EXIT_BAD_TEMPLATE;
	}
	if (format_rows(&format, NULL, documents, &text, &err) < 0) {
		puts("");
		return cli_complain("template parsing error: %s", err.text);
	}
	fputs(text.size ? text.data : "\n", stdout);
	return 0;
}

static json_t *find_object(struct store *store, const char *type, const char *name,
                           struct error *err)
{
	AUTO_CONTAINER struct container container = CONTAINER_NONE;

	if (*type && !words_have("container image volume", type)) {
		fields_refuse(err, "--type %.64s", type);
		return NULL;
	}
	if (*type == 'v')
		return volumes_inspect(store, name, err);
	if (*type != 'i' && container_find(store, name, &container, err) == 0)
		return container_to_inspect(&container);
	if (*type == 'c' || (!*type && err->kind != ERROR_NOT_FOUND))
		return NULL;

	json_t *image = images_inspect(store, name, err);
	return image || *type ? image : volumes_inspect(store, name, &(struct error){ 0 });
}

static int print_inspected(const struct cli *cli, const json_t *found)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *format = document_text(cli->flags, "Format");

	if (*format && strcmp(format, "json") != 0)
		return print_documents(cli, "", found);
	document_dump(&text, found, *format ? 0 : INSPECT_INDENT);
	puts(text.data);
	return 0;
}

static int inspect(const struct cli *cli, const char *type)
{
	AUTO_BUFFER struct buffer complaints = { 0 };
	json_auto_t *found = json_array();
	struct error err;

	for (size_t i = 0; i < cli->words.count; i++) {
		if (json_array_append_new(
			    found, find_object(cli->store, type, cli->words.items[i], &err)) == 0)
			continue;
		if (!*type && (err.kind == ERROR_NOT_FOUND || err.kind == ERROR_INVALID))
			buffer_format(&complaints, "Error: No such object: %s\n",
			              cli->words.items[i]);
		else
			buffer_format(&complaints, DAEMON_ERROR "%s\n", err.text);
	}
	int exit_code = print_inspected(cli, found);
	if (exit_code == EXIT_BAD_TEMPLATE || !complaints.size)
		return exit_code;
	return cli_complain("%.*s", (int)complaints.size - 1, complaints.data);
}

static int do_inspect(struct cli *cli)
{
	if (cli->command == &cli_inspect)
		return inspect(cli, document_text(cli->flags, "Type"));
	if (cli->command == &cli_inspect_volume)
		return inspect(cli, "volume");
	return inspect(cli, cli->command == &cli_inspect_image ? "image" : "container");
}

static int do_version(struct cli *cli)
{
	json_auto_t *versions = json_pack(
		"[{s{ss ss ss ss ss ss ss ss} so}]", "Client", "Version", DOCKER_VERSION,
		"ApiVersion", API_VERSION, "DefaultAPIVersion", API_VERSION, "GitCommit",
		DOCKER_BUILD, "GoVersion", "", "Os", "linux", "Arch", architecture_native()->oci,
		"Context", "default", "Server", system_version());

	return print_documents(cli, VERSION_TEMPLATE, versions);
}

static int do_info(struct cli *cli)
{
	struct error err;
	json_auto_t *info = json_pack("[o]", system_info(cli->store, &err));

	return info ? print_documents(cli, INFO_TEMPLATE, info) : cli_fail(&err);
}

static const struct flag format_flags[] = {
	{ "format", 'f', FLAG_TEXT, "Format", "A Go template, or json", NULL },
	{ 0 },
};

const struct cli_command cli_inspect = {
	.spellings = "inspect",
	.operands = "NAME|ID [NAME|ID...]",
	.help = "Describe containers, images or volumes",
	.tables = { format_flags,
	            FLAGS({ "type", 0, FLAG_TEXT, "Type", "container, image or volume", NULL },
	                  ABSENT_SWITCH("size", 's')) },
	.run = do_inspect,
};

const struct cli_command cli_inspect_container = {
	.spellings = "container inspect",
	.operands = "CONTAINER [CONTAINER...]",
	.help = "Describe containers",
	.tables = { format_flags, FLAGS(ABSENT_SWITCH("size", 's')) },
	.run = do_inspect,
};

const struct cli_command cli_inspect_image = {
	.spellings = "image inspect",
	.operands = "IMAGE [IMAGE...]",
	.help = "Describe images",
	.tables = { format_flags },
	.run = do_inspect,
};

const struct cli_command cli_inspect_volume = {
	.spellings = "volume inspect",
	.operands = "VOLUME [VOLUME...]",
	.help = "Describe volumes",
	.tables = { format_flags },
	.run = do_inspect,
};

const struct cli_command cli_version = {
	.spellings = "version",
	.operands = "",
	.help = "Show versions",
	.tables = { format_flags },
	.run = do_version,
};

const struct cli_command cli_info = {
	.spellings = "info,system info",
	.operands = "",
	.help = "Describe the host",
	.tables = { format_flags },
	.run = do_info,
};
