/* selftest.c - whether a sandbox holds on this host, and whether ordinary programs run in it.
 *
 * The checks inside are made by the doctor itself, with its loader and libraries bound beside it,
 * so that they work in any image. */
#include <arpa/inet.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/param.h>

#include "base/spawn.h"
#include "doctor/checks.h"
#include "doctor/inside.h"

#define SELF_TEST_DIR "/tuckbox-self-test"

static const struct hog {
	const char *word;
	enum limit limit;
	enum status status;
	uint64_t value;
} hogs[] = {
	{ "sleep", LIMIT_TIMEOUT, STATUS_TIMEOUT, 200 },
	{ "spin", LIMIT_CPU_TIME, STATUS_CPU_TIME, 200 },
	{ "flood", LIMIT_OUTPUT, STATUS_OUTPUT, 64 << 10 },
	{ "allocate", LIMIT_MEMORY, STATUS_MEMORY, INSIDE_HOG_BYTES / 4 },
	{ "fill", LIMIT_DISK, STATUS_OK, INSIDE_HOG_BYTES / 16 },
	{ "fork", LIMIT_PIDS, STATUS_OK, INSIDE_HOG_PROCESSES / 8 },
};

/* Each passes 42 through a child process and a file, with a thread where the language has them. */
static const struct program {
	const char *language, *code;
} programs[] = {
	{ "bash", "echo $((6 * 7)) | cat >/tmp/n && cat <(cat /tmp/n)" },
	{ "python", "import asyncio, pathlib, subprocess\n"
	            "n = asyncio.run(asyncio.to_thread(subprocess.check_output, ['echo', '42']))\n"
	            "pathlib.Path('n').write_bytes(n)\n"
	            "print(int(open('n').read()))\n" },
	{ "node", "const fs = require('fs');\n"
	          "fs.writeFileSync('n', require('child_process').execSync('echo 42'));\n"
	          "fs.promises.readFile('n', 'utf8').then((n) => console.log(n.trim()));\n" },
	{ "ruby", "Thread.new { File.write('n', `echo 42`) }.join\n"
	          "puts File.read('n')\n" },
	{ "go", "package main\n"
	        "import (\"os\"; \"os/exec\")\n"
	        "func main() {\n"
	        "	n, _ := exec.Command(\"echo\", \"42\").Output()\n"
	        "	os.WriteFile(\"n\", n, 0600)\n"
	        "	n, _ = os.ReadFile(\"n\")\n"
	        "	os.Stdout.Write(n)\n"
	        "}\n" },
};

struct binder {
	struct arena *arena;
	struct request *request;
};

static const char *bind_for_self_test(const struct binder *binder, const char *path)
{
	const char *inner = arena_format(binder->arena, SELF_TEST_DIR "%s", strrchr(path, '/'));
	AUTO_FREE char *real = realpath(path, NULL);

	strings_add(binder->arena, &binder->request->binds,
	            arena_format(binder->arena, "%s:%s", real ?: path, inner));
	return inner;
}

static int bind_library(struct dl_phdr_info *library, size_t size, void *context)
{
	const struct binder *binder = context;

	(void)size;
	if (!strchr(library->dlpi_name, '/'))
		return 0;
	const char *inner = bind_for_self_test(binder, library->dlpi_name);
	if (library->dlpi_addr == getauxval(AT_BASE)) {
		strings_add(binder->arena, &binder->request->args, inner);
		strings_split(binder->arena, &binder->request->args,
		              "--library-path " SELF_TEST_DIR, " ");
	}
	return 0;
}

static struct request request_inside(const struct doctor *doctor, const char *word)
{
	struct request request = { .image = doctor->image };
	struct binder binder = { doctor->arena, &request };

	dl_iterate_phdr(bind_library, &binder);
	strings_add(doctor->arena, &request.args,
	            bind_for_self_test(&binder, spawn_sibling(doctor->arena, "tuckbox-doctor")));
	strings_add(doctor->arena, &request.args, INSIDE_COMMAND);
	strings_add(doctor->arena, &request.args, word);
	return request;
}

static int listen_on_loopback(uint16_t *port, struct error *err)
{
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_in address = { .sin_family = AF_INET,
		                       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, 1) < 0 ||
	    getsockname(fd, (struct sockaddr *)&address, &size) < 0)
		return error_errno(err, "listen on the host's loopback");
	*port = ntohs(address.sin_port);
	return take_fd(&fd);
}

static int check_walls(struct doctor *doctor, struct error *err)
{
	struct request request = request_inside(doctor, "walls");
	struct outcome outcome;
	uint16_t port = 0;
	/* Where loopback is down there is nothing to reach, and port 0 stands for that. */
	AUTO_CLOSE int listener = listen_on_loopback(&port, err);

	if (listener < 0 && err->errnum != EADDRNOTAVAIL)
		return -1;
	setenv(INSIDE_VARIABLE, "1", 1);
	strings_add(doctor->arena, &request.args, doctor->settings.paths.runtime);
	strings_add(doctor->arena, &request.args, arena_format(doctor->arena, "%u", port));
	if (checks_run(doctor, request, &outcome, err) < 0)
		return -1;
	if (outcome.result.status != STATUS_OK)
		return error_set(err, ERROR_SYSTEM, "%s", checks_describe(doctor->arena, &outcome));
	findings_parse(&doctor->findings, outcome.output);
	return 0;
}

static void check_hog(struct doctor *doctor, const struct hog *hog)
{
	const char *name = arena_format(doctor->arena, "--%s", limit_rows[hog->limit].option);
	uint64_t value = MIN(hog->value, doctor->settings.ceilings.value[hog->limit]);
	struct request request = request_inside(doctor, hog->word);
	struct outcome outcome;
	struct error err;

	request.limits.value[hog->limit] = value;
	if (checks_run(doctor, request, &outcome, &err) < 0)
		findings_add(&doctor->findings, STATE_FAIL, name, NULL, "%s", err.text);
	else if (outcome.result.status != hog->status)
		findings_add(&doctor->findings, STATE_FAIL, name, NULL,
		             "a program that tries to %s %s", hog->word,
		             checks_describe(doctor->arena, &outcome));
	else
		findings_add(&doctor->findings, STATE_OK, name, NULL, "%s is held by the %s",
		             limit_format(hog->limit, value).text,
		             enforcer_name(outcome.result.by[hog->limit]));
}

static void check_program(struct doctor *doctor, const struct program *program)
{
	struct request request = { .language = program->language,
		                   .code = program->code,
		                   .code_size = strlen(program->code) };
	const char *name = program->language;
	struct outcome outcome;
	struct image image;
	struct error err;

	if (catalog_describe(doctor->arena, &doctor->settings.paths, name, &image, &err) < 0)
		return;
	if (checks_run(doctor, request, &outcome, &err) < 0)
		findings_add(&doctor->findings, STATE_FAIL, name, NULL, "%s", err.text);
	else if (outcome.result.status != STATUS_OK || strcmp(outcome.output, "42\n") != 0)
		findings_add(&doctor->findings, STATE_FAIL, name, NULL, "an ordinary program %s",
		             checks_describe(doctor->arena, &outcome));
	else
		findings_add(&doctor->findings, STATE_OK, name, NULL, "runs an ordinary program");
}

void checks_self_test(struct doctor *doctor)
{
	struct error err;

	if (check_walls(doctor, &err) < 0)
		findings_add(&doctor->findings, STATE_FAIL, "containment", NULL, "%s", err.text);
	for (size_t i = 0; i < ARRAY_SIZE(hogs); i++)
		check_hog(doctor, &hogs[i]);
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
		check_program(doctor, &programs[i]);
}
