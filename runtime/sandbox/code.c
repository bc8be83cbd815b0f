/* code.c - putting a run's code into its sandbox as a file, and taking it out again. */
#include "sandbox/code.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/script.h"
#include "files/inner_path.h"

enum { MAX_NAMES = 10000 };

struct placer {
	struct arena *arena;
	const struct plan *plan;
	struct code *code;
	int workdir_fd;
	struct stat owner;
};

static bool holds(int fd, const char *text, size_t size)
{
	AUTO_BUFFER struct buffer content = { 0 };
	struct error ignored;
	struct stat file;

	return fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && (size_t)file.st_size == size &&
	       lseek(fd, 0, SEEK_SET) == 0 && file_read_fd(fd, size, &content, &ignored) == 0 &&
	       (size == 0 || memcmp(content.data, text, size) == 0);
}

/* An interpreter that was started ahead of time may have the file open. It must never find it
 * empty, so the file is cut to size last. */
static int overwrite(int fd, const char *text, size_t size)
{
	if (lseek(fd, 0, SEEK_SET) < 0 || file_write_fd(fd, text, size) < 0)
		return -1;
	return ftruncate(fd, (off_t)size);
}

/* Snapshots hold times, so a call that changes nothing must move none. */
static void restore_time(int fd, const struct stat *before)
{
	futimens(fd, (struct timespec[]){ { .tv_nsec = UTIME_OMIT }, before->st_mtim });
}

static int rewrite(int fd, const char *text, size_t size)
{
	struct stat before;

	if (fstat(fd, &before) < 0 || overwrite(fd, text, size) < 0)
		return -1;
	restore_time(fd, &before);
	return 0;
}

/* Whether what is written there stays in the sandbox. */
static bool is_on_own_disk(const struct placer *placer, int fd)
{
	const struct sandbox *sandbox = placer->code->sandbox;
	const struct spec *spec = &placer->plan->spec;
	struct stat file, root;

	if (fstat(fd, &file) < 0)
		return false;
	return file.st_dev == sandbox->disk_device ||
	       (spec->writable && !spec->root_bind.source && fstat(sandbox->root_fd, &root) == 0 &&
	        file.st_dev == root.st_dev);
}

/* Opens the blank script of an interpreter that was started ahead of time, unless a file of the
 * user's has replaced it. No copy has the sticky bit. */
static int open_blank(const struct placer *placer, int dir_fd)
{
	const char *name = placer->plan->spec.prestart.blank_file;
	AUTO_CLOSE int fd = name ? file_open_beneath(dir_fd, name, O_RDWR | O_NONBLOCK, 0) : -1;
	struct stat file;

	if (fd < 0 || fstat(fd, &file) < 0 || file.st_mode != (S_IFREG | SPEC_BLANK_MODE) ||
	    file.st_size != 1)
		return -1;
	return take_fd(&fd);
}

/* main.py, then main_2.py and so on. Even from elsewhere it must not hide a module of the user's.
 */
static int create_under_free_name(const struct placer *placer, int dir_fd)
{
	const char *usual = placer->plan->code_name, *suffix = strrchr(usual, '.');
	struct code *code = placer->code;

	code->name = usual;
	for (int number = 2;; number++) {
		if (number > MAX_NAMES ||
		    faccessat(placer->workdir_fd, code->name, F_OK, AT_SYMLINK_NOFOLLOW) < 0) {
			int fd = file_open_beneath(dir_fd, code->name, O_RDWR | O_CREAT | O_EXCL,
			                           0700);
			if (fd >= 0 || errno != EEXIST || number > MAX_NAMES)
				return fd;
		}
		code->name = arena_format(placer->arena, "%.*s_%d%s", (int)(suffix - usual), usual,
		                          number, suffix);
	}
}

/* Takes `fd`, which is the blank script or -1. Sets errno. */
static int make_file(const struct placer *placer, int dir_fd, const char *dir, int fd)
{
	struct code *code = placer->code;
	struct stat before;

	code->name = placer->plan->code_name;
	code->fd = fd;
	if (fstat(dir_fd, &before) < 0 ||
	    (fd < 0 && (code->fd = create_under_free_name(placer, dir_fd)) < 0))
		return -1;
	if (fchown(code->fd, placer->owner.st_uid, placer->owner.st_gid) < 0 ||
	    overwrite(code->fd, code->clean.data, code->clean.size) < 0 ||
	    script_mark(code->fd, code->name) < 0 ||
	    (code->dir_fd = fcntl(dir_fd, F_DUPFD_CLOEXEC, 0)) < 0) {
		unlinkat(dir_fd, code->name, 0);
		close_slot(&code->fd);
	}
	restore_time(dir_fd, &before);
	code->path = inner_path_join(placer->arena, dir, code->name);
	return code->fd < 0 ? -1 : 0;
}

static int make_file_apart(const struct placer *placer, struct error *err)
{
	if (make_file(placer, placer->code->sandbox->code_fd, SPEC_CODE_DIR, -1) < 0)
		return error_errno(err, "write the code to " SPEC_CODE_DIR);
	return 0;
}

/* The user's file has a byte order mark or CRLF line ends. A copy is rewritten until the run is
 * over. A file of the host must not be, so a clean one is mounted over it. */
static int clean_in_place(const struct placer *placer, const char *path, int fd, struct error *err)
{
	struct code *code = placer->code;

	if (!code->stays && is_on_own_disk(placer, fd)) {
		code->fd = open(arena_format(placer->arena, "/proc/self/fd/%d", fd),
		                O_RDWR | O_CLOEXEC);
		if (code->fd >= 0 && rewrite(code->fd, code->clean.data, code->clean.size) == 0)
			return 0;
		close_slot(&code->fd);
	}
	if (make_file_apart(placer, err) < 0)
		return -1;
	code->cover_fd = sandbox_cover(code->sandbox, code->path, fd, err);
	return code->cover_fd < 0 ? error_wrap(err, "run %s with LF line ends", path) : 0;
}

/* Nobody will be left to undo a rewrite, so the clean text gets a file beside the user's. */
static bool clean_beside(const struct placer *placer, const char *path)
{
	const char *dir = arena_copy(placer->arena, path, (size_t)(basename(path) - path));
	AUTO_CLOSE int dir_fd =
		file_open_in_root(placer->code->sandbox->root_fd, dir, O_RDONLY | O_DIRECTORY, 0);

	return is_on_own_disk(placer, dir_fd) && make_file(placer, dir_fd, dir, -1) == 0;
}

/* Returns 1 if the code lies at `path`, and 0 if something else or nothing does. */
static int use_in_place(const struct placer *placer, const char *path, struct error *err)
{
	struct code *code = placer->code;
	AUTO_CLOSE int fd = file_open_in_root(code->sandbox->root_fd, path,
	                                      O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	struct stat file;

	/* Another call's script goes when that call ends. */
	if (fd < 0 || fstat(fd, &file) < 0 || (file.st_mode & S_ISVTX))
		return 0;
	if (!holds(fd, code->clean.data, code->clean.size)) {
		if (!holds(fd, code->request->code, code->request->code_size))
			return 0;
		if (code->stays && clean_beside(placer, path))
			return 1;
		if (clean_in_place(placer, path, fd, err) < 0)
			return -1;
	}
	code->path = path;
	return 1;
}

int code_place(struct arena *arena, const struct request *request, const struct plan *plan,
               const struct strings *places, const struct sandbox *sandbox, struct code *out,
               struct error *err)
{
	const char *workdir = plan->command.workdir;
	AUTO_CLOSE int dir_fd =
		file_open_in_root(sandbox->root_fd, workdir, O_RDONLY | O_DIRECTORY, 0);
	struct placer placer = { .arena = arena, .plan = plan, .code = out, .workdir_fd = dir_fd };
	AUTO_CLOSE int blank_fd = open_blank(&placer, dir_fd);

	out->request = request;
	out->sandbox = sandbox;
	script_clean(request->code, request->code_size, &out->clean);
	if (fstat(sandbox->code_fd, &placer.owner) < 0)
		return error_errno(err, "find the owner of the sandbox's files");
	for (size_t i = 0; i < places->count; i++) {
		int found = use_in_place(&placer, places->items[i], err);
		if (found == 0)
			continue;
		if (blank_fd >= 0)
			unlinkat(dir_fd, plan->code_name, 0);
		return found < 0 ? -1 : 0;
	}
	if (is_on_own_disk(&placer, dir_fd) &&
	    make_file(&placer, dir_fd, workdir, take_fd(&blank_fd)) == 0)
		return 0;
	out->apart = true;
	return make_file_apart(&placer, err);
}

/* Puts the language's search_path, which is NAME=DIRECTORY, before what that variable has. */
static void search_workdir(struct arena *arena, const char *search_path, struct command *command)
{
	size_t name_size = strcspn(search_path, "=") + 1;
	const char *dir = inner_path_join(arena, command->workdir, search_path + name_size);
	const char *rest = NULL;
	struct strings env = { 0 };

	strings_extend(arena, &env, &command->env);
	for (size_t i = 0; i < env.count; i++)
		if (strncmp(env.items[i], search_path, name_size) == 0 && env.items[i][name_size])
			rest = env.items[i] + name_size;
	plan_set_variable(arena, &env,
	                  arena_format(arena, "%.*s%s%s%s", (int)name_size, search_path, dir,
	                               rest ? ":" : "", rest ?: ""));
	command->env = env;
}

static bool can_enter(const struct sandbox *sandbox, const char *dir)
{
	AUTO_CLOSE int fd = file_open_in_root(sandbox->root_fd, dir, O_PATH | O_DIRECTORY, 0);
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 && (status.st_mode & S_IXUSR);
}

static bool lies_in(struct arena *arena, const struct code *code, const char *dir)
{
	return strcmp(code->path, inner_path_join(arena, dir, basename(code->path))) == 0;
}

void code_adjust_command(struct arena *arena, const struct code *code, const struct plan *plan,
                         struct command *command)
{
	const struct language *language = &plan->language;
	const char *planned = inner_path_join(arena, command->workdir, plan->code_name);
	struct strings argv = { 0 };
	size_t own_words = command->argv.count - code->request->args.count;

	for (size_t i = 0; i < command->argv.count; i++) {
		const char *word = command->argv.items[i];
		const char *at = i < own_words ? strstr(word, planned) : NULL;
		if (at && code->apart && language->loader && strcmp(word, planned) == 0)
			strings_add(arena, &argv, language->loader);
		if (at)
			word = arena_format(arena, "%.*s%s%s", (int)(at - word), word, code->path,
			                    at + strlen(planned));
		strings_add(arena, &argv, word);
	}
	command->argv = argv;

	if (language->search_path && !lies_in(arena, code, command->workdir))
		search_workdir(arena, language->search_path, command);
}

bool code_suits_early_start(struct arena *arena, const struct code *code, const struct plan *plan)
{
	const char *workdir = plan->command.workdir;

	return lies_in(arena, code, workdir) && can_enter(code->sandbox, workdir) &&
	       (!plan->language.opens_script || strcmp(basename(code->path), plan->code_name) == 0);
}

static void remove_file(const struct code *code)
{
	struct stat made, named, before;

	if (fstat(code->fd, &made) < 0 || fstat(code->dir_fd, &before) < 0)
		return;
	if (fstatat(code->dir_fd, code->name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
	    named.st_ino == made.st_ino && script_is_marked(code->name, &named) &&
	    holds(code->fd, code->clean.data, code->clean.size)) {
		unlinkat(code->dir_fd, code->name, 0);
		restore_time(code->dir_fd, &before);
	}
	/* What the program has changed, renamed or linked is its own. */
	fchmod(code->fd, made.st_mode & ACCESSPERMS);
}

void code_remove(struct code *code)
{
	if (code->cover_fd >= 0)
		sandbox_uncover(code->sandbox, code->cover_fd);
	if (code->dir_fd >= 0)
		remove_file(code);
	else if (code->fd >= 0 && holds(code->fd, code->clean.data, code->clean.size))
		rewrite(code->fd, code->request->code, code->request->code_size);
	code_leave(code);
}

void code_leave(struct code *code)
{
	close_slot(&code->cover_fd);
	close_slot(&code->dir_fd);
	close_slot(&code->fd);
	buffer_free(&code->clean);
}

static void unlink_inode(int dir_fd, ino_t inode)
{
	AUTO_CLOSEDIR DIR *listing = file_open_dir(dir_fd, ".");

	for (const struct dirent *entry; listing && (entry = file_next_entry(listing));)
		if (entry->d_ino == inode)
			unlinkat(dir_fd, entry->d_name, 0);
}

void code_remove_left(const struct sandbox *sandbox, const char *path)
{
	const char *name = basename(path);
	AUTO_FREE char *dir = strndup(path, (size_t)(name - path));
	AUTO_CLOSE int dir_fd =
		dir ? file_open_in_root(sandbox->root_fd, dir, O_RDONLY | O_DIRECTORY, 0) : -1;
	AUTO_CLOSE int fd = file_open_in_root(sandbox->root_fd, path, O_PATH | O_NOFOLLOW, 0);
	struct stat file, code_dir, before;

	if (fstat(fd, &file) < 0 || fstat(dir_fd, &before) < 0 ||
	    fstat(sandbox->code_fd, &code_dir) < 0)
		return;
	if (file.st_dev == code_dir.st_dev) {
		if (before.st_dev != code_dir.st_dev) /* it is mounted over a file of the host */
			sandbox_uncover(sandbox, fd);
		unlink_inode(sandbox->code_fd, file.st_ino);
	} else if (before.st_dev == sandbox->disk_device && script_is_marked(name, &file) &&
	           unlinkat(dir_fd, name, 0) == 0) {
		restore_time(dir_fd, &before);
	}
}
