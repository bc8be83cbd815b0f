/* code.c - writing the code into a sandbox, with links to the files that it expects beside it. */
#include "sandbox/code.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/script.h"

/* Removes what an earlier command of this sandbox was given. A shell that it left running keeps
 * the script that it has open. */
static void clear(int code_fd)
{
	AUTO_CLOSEDIR DIR *dir = file_open_dir(code_fd, ".");

	for (struct dirent *entry; dir && (entry = file_next_entry(dir));)
		unlinkat(code_fd, entry->d_name, 0);
}

/* In place, since an interpreter that was started ahead of time may have the file open. It
 * must never find the file empty, so that is cut to size last. */
static int write_code(const struct request *request, int code_fd, const char *name,
                      struct error *err)
{
	AUTO_CLOSE int fd = file_open_beneath(code_fd, name, O_WRONLY | O_CREAT, 0755);
	AUTO_BUFFER struct buffer code = { 0 };
	struct stat dir;

	script_clean(request->code, request->code_size, &code);
	/* The mode is set again to undo the caller's umask. */
	if (fd < 0 || fstat(code_fd, &dir) < 0 || fchown(fd, dir.st_uid, dir.st_gid) < 0 ||
	    fchmod(fd, 0755) < 0 || file_write_fd(fd, code.data, code.size) < 0 ||
	    ftruncate(fd, (off_t)code.size) < 0)
		return error_errno(err, "write " SPEC_CODE_DIR "/%s", name);
	return 0;
}

/* A directory that the caller cannot list holds nothing to import. */
static void list_workdir(struct arena *arena, const struct sandbox *sandbox, const char *workdir,
                         struct strings *out)
{
	AUTO_CLOSE int fd = file_open_in_root(sandbox->root_fd, workdir, O_RDONLY | O_DIRECTORY, 0);
	AUTO_CLOSEDIR DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	if (dir)
		take_fd(&fd);
	for (struct dirent *entry; dir && (entry = file_next_entry(dir));)
		strings_add(arena, out, arena_text(arena, entry->d_name));
}

/* Code that came with no name may well want to import a main.py that the workspace holds. */
static const char *rename_code(struct arena *arena, const struct plan *plan,
                               struct command *command)
{
	const char *old_path = arena_format(arena, SPEC_CODE_DIR "/%s", plan->code_name);
	const char *new_path = arena_format(arena, SPEC_CODE_DIR "/inline_%s", plan->code_name);

	command->argv = (struct strings){ 0 };
	strings_extend(arena, &command->argv, &plan->command.argv);
	for (size_t i = 0; i < command->argv.count; i++) {
		if (strcmp(command->argv.items[i], old_path) == 0) {
			command->argv.items[i] = new_path;
			return basename(new_path);
		}
	}
	return plan->code_name;
}

int code_place(struct arena *arena, const struct request *request, const struct plan *plan,
               const struct sandbox *sandbox, struct command *command, struct error *err)
{
	const char *name = plan->code_name;
	struct strings beside = { 0 };

	list_workdir(arena, sandbox, command->workdir, &beside);
	if (!request->file_name && strings_has(&beside, name))
		name = rename_code(arena, plan, command);
	if (command->leave_running || name != plan->code_name)
		clear(sandbox->code_fd);
	if (write_code(request, sandbox->code_fd, name, err) < 0)
		return -1;
	for (size_t i = 0; i < beside.count; i++) {
		const char *target =
			arena_format(arena, "%s/%s", command->workdir, beside.items[i]);
		if (symlinkat(target, sandbox->code_fd, beside.items[i]) < 0 && errno != EEXIST)
			return error_errno(err, "link %s into " SPEC_CODE_DIR, target);
	}
	return 0;
}
