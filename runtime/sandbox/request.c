/* request.c - a request from the words of a command line. */
#include "sandbox/request.h"

#include <string.h>

#include "base/file.h"
#include "files/host_path.h"

#define FIELD(name) offsetof(struct request, name)

const struct option_row request_options[] = {
	{ "file", "PATH", "run the code in this file; - is stdin", OPTION_TEXT, FIELD(file_name),
	  'f' },
	{ "image", "NAME", "run the code in this image, not in its language's own", OPTION_TEXT,
	  FIELD(image), 0 },
	{ "env", "NAME[=VALUE]", "set a variable; without a value, pass on the caller's",
	  OPTION_LIST, FIELD(env), 'e' },
	{ "workdir", "PATH", "the working directory (/workspace)", OPTION_TEXT, FIELD(workdir),
	  'w' },
	{ "copy", "HOST[:PATH]", "copy a file or directory in first", OPTION_LIST, FIELD(copies),
	  0 },
	{ "out", "DIR", "copy /workspace to this directory afterwards", OPTION_TEXT, FIELD(out_dir),
	  0 },
	{ "bind", "HOST:PATH[:rw]", "show a host file or directory, read-only unless rw",
	  OPTION_LIST, FIELD(binds), 0 },
	{ "device", "HOST[:PATH][:ro]", "give it a device, such as a serial port", OPTION_LIST,
	  FIELD(devices), 0 },
	{ "writable", NULL, "let it change the image's files, for this run only", OPTION_SWITCH,
	  FIELD(writable), 0 },
	{ "tty", NULL, "give it a terminal", OPTION_SWITCH, FIELD(tty), 't' },
	{ "net", "MODE", "none (the default), allow:HOST,..., outbound or host", OPTION_TEXT,
	  FIELD(net), 0 },
	{ "publish", "[[ADDR:]HOSTPORT:]PORT", "let the host connect to a TCP port inside",
	  OPTION_LIST, FIELD(publish), 0 },
	{ "pkg", "SPEC", "install a package first; the run stays offline", OPTION_LIST,
	  FIELD(packages), 0 },
	{ "profile", "NAME|FILE", "default, strict, build or one of your own", OPTION_TEXT,
	  FIELD(profile), 0 },
	{ "learn", "FILE", "write a profile with only the system calls and hosts that it uses",
	  OPTION_TEXT, FIELD(learn_file), 0 },
	{ "session", "NAME", "keep /workspace between calls", OPTION_TEXT, FIELD(session), 0 },
	{ "lifecycle", "per-call|idle", "whether a session's processes outlast a call", OPTION_TEXT,
	  FIELD(lifecycle), 0 },
	{ "tenant", "NAME", "the tenant that routes match", OPTION_TEXT, FIELD(tenant), 0 },
	{ "needs-gpu", NULL, "run only on a provider that has a GPU", OPTION_SWITCH,
	  FIELD(needs_gpu), 0 },
	{ 0 },
};

int request_scan(struct arena *arena, char *const *argv, const struct option_group *extra,
                 struct request *request, struct arguments *out, struct error *err)
{
	return request_scan_rows(arena, argv, request_options, extra, request, out, err);
}

int request_scan_rows(struct arena *arena, char *const *argv, const struct option_row *rows,
                      const struct option_group *extra, struct request *request,
                      struct arguments *out, struct error *err)
{
	struct option_row limit_options[LIMIT_COUNT + 1] = { 0 };
	const char *texts[LIMIT_COUNT] = { 0 };
	struct option_group groups[3] = { { rows, request }, { limit_options, texts } };

	for (size_t i = 0; i < LIMIT_COUNT; i++)
		limit_options[i] = (struct option_row){ .name = limit_rows[i].option,
			                                .value_name = "AMOUNT",
			                                .offset = i * sizeof(texts[0]) };
	if (extra)
		groups[2] = *extra;
	if (options_scan(arena, argv, groups, extra ? 3 : 2, out, err) < 0)
		return -1;
	for (int i = 0; i < LIMIT_COUNT; i++)
		if (texts[i] && limit_parse(i, texts[i], &request->limits.value[i], err) < 0)
			return error_wrap(err, "--%s", limit_rows[i].option);
	return 0;
}

static int read_code(struct arena *arena, struct request *request, struct error *err)
{
	AUTO_BUFFER struct buffer code = { 0 };
	const char *path = request->file_name;

	if (host_path_check(path, err) < 0)
		return error_wrap(err, "--file");

	int status = strcmp(path, "-") == 0
	                     ? file_read_fd(STDIN_FILENO, REQUEST_MAX_CODE_BYTES, &code, err)
	                     : file_read(AT_FDCWD, path, REQUEST_MAX_CODE_BYTES, &code, err);

	if (status < 0) {
		err->kind = err->errnum == ENOENT ? ERROR_NOT_FOUND : ERROR_INVALID;
		error_wrap(err, "--file");
		return error_remedy(err, "give the path of a source file that you can read");
	}
	request->code = arena_copy(arena, code.data, code.size);
	request->code_size = code.size;
	return 0;
}

int request_take_code(struct arena *arena, const struct arguments *arguments,
                      struct request *request, struct error *err)
{
	const struct strings *words = &arguments->words;
	size_t max_words = request->file_name ? 1 : 2;

	if (words->count > max_words)
		return error_set(err, ERROR_INVALID,
		                 "unexpected argument '%.64s'; %s, and put the program's own "
		                 "arguments after --",
		                 words->items[max_words],
		                 request->file_name ? "give either code or --file"
		                                    : "quote the code");
	request->language = words->count ? words->items[0] : NULL;
	request->args = arguments->rest;
	if (request->file_name)
		return read_code(arena, request, err);
	if (words->count < 2)
		return error_set(err, ERROR_INVALID,
		                 "there is no code to run; try tuckbox run python 'print(1)' or "
		                 "tuckbox run --file PATH");
	request->code = words->items[1];
	request->code_size = strlen(request->code);
	return 0;
}

int request_take_command(struct arena *arena, const struct arguments *arguments,
                         struct request *request, struct error *err)
{
	const struct strings *words = &arguments->words;

	if (request->file_name || request->image)
		return error_set(err, ERROR_INVALID,
		                 "--%s is an option of run; use tuckbox exec "
		                 "IMAGE -- COMMAND",
		                 request->image ? "image" : "file");
	if (words->count == 0 && !request->session)
		return error_set(err, ERROR_INVALID,
		                 "no image was named; try tuckbox exec bash -- ls /");
	if (words->count > 1)
		return error_set(err, ERROR_INVALID,
		                 "put -- before the command: tuckbox exec %.64s -- %.64s ...",
		                 words->items[0], words->items[1]);
	request->image = words->count ? words->items[0] : NULL; /* or the open session's */
	strings_extend(arena, &request->args, &arguments->rest);
	return 0;
}
