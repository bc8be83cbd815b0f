/* program.c - a command's user, environment and executable, looked up in its container. */
#include "docker/container/program.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "docker/notation.h"
#include "sandbox/plan.h"

enum { TABLE_MAX_BYTES = 4 << 20 };

/* The columns of /etc/passwd. In /etc/group the gid stands where the uid does here. */
enum { COLUMN_NAME, COLUMN_ID = 2, COLUMN_GID, COLUMN_HOME = 5, COLUMN_COUNT };

/* The entry of `env` for the name that `text` starts with, or NULL. */
static const char **find_variable(const struct strings *env, const char *text)
{
	size_t size = strcspn(text, "=");

	for (size_t i = 0; i < env->count; i++)
		if (strncmp(env->items[i], text, size) == 0 && strcspn(env->items[i], "=") == size)
			return &env->items[i];
	return NULL;
}

void variable_offer(struct arena *arena, struct strings *env, const char *assignment)
{
	if (!find_variable(env, assignment))
		strings_add(arena, env, assignment);
}

void variables_apply(struct arena *arena, struct strings *env, const struct strings *items)
{
	for (size_t i = 0; i < items->count; i++) {
		const char *text = items->items[i];
		const char **entry;

		if (strchr(text, '=')) {
			plan_set_variable(arena, env, text);
		} else if ((entry = find_variable(env, text))) {
			*entry = env->items[--env->count];
			env->items[env->count] = NULL;
		}
	}
}

int variables_check(const struct strings *items, struct error *err)
{
	for (size_t i = 0; i < items->count; i++) {
		const char *text = items->items[i];
		if (!strcspn(text, "="))
			return error_set(err, ERROR_INVALID, "invalid environment variable: %.64s",
			                 text);
	}
	return 0;
}

static bool parse_id(const char *text, uint32_t *out)
{
	int64_t id;

	if (!integer_parse(text, &id) || id < 0 || id > INT32_MAX)
		return false;
	*out = (uint32_t)id;
	return true;
}

/* The container may have put a FIFO there, or anything else. */
static char *read_table(struct arena *arena, int root_fd, const char *path)
{
	AUTO_CLOSE int fd = file_open_in_root(root_fd, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	AUTO_BUFFER struct buffer text = { 0 };
	struct error ignored;
	struct stat info;

	if (fd < 0 || fstat(fd, &info) < 0 || !S_ISREG(info.st_mode) ||
	    file_read_fd(fd, TABLE_MAX_BYTES, &text, &ignored) < 0)
		return NULL;
	return arena_text(arena, text.data);
}

/* Finds the line of `who`, a name or a number, and splits it. */
static bool look_up(char *table, const char *who, const char *columns[COLUMN_COUNT])
{
	uint32_t id;
	size_t key = parse_id(who, &id) ? COLUMN_ID : COLUMN_NAME;

	for (char *line; (line = strsep(&table, "\n"));) {
		for (size_t i = 0; i < COLUMN_COUNT; i++)
			columns[i] = strsep(&line, ":") ?: "";
		if (strcmp(columns[key], who) == 0)
			return true;
	}
	return false;
}

static int set_group(struct arena *arena, int root_fd, const char *group, struct command *command,
                     struct error *err)
{
	const char *columns[COLUMN_COUNT];

	if (parse_id(group, &command->gid) ||
	    (look_up(read_table(arena, root_fd, "/etc/group"), group, columns) &&
	     parse_id(columns[COLUMN_ID], &command->gid)))
		return 0;
	return error_set(err, ERROR_INVALID,
	                 "unable to find group %.64s: no matching entries in group file", group);
}

int program_set_user(struct arena *arena, const struct sandbox *sandbox, const char *user,
                     struct command *command, struct error *err)
{
	char *group = arena_text(arena, user);
	const char *name = strsep(&group, ":");
	const char *columns[COLUMN_COUNT], *home = "/";

	if (!*name)
		name = "0";
	command->gid = 0;
	if (look_up(read_table(arena, sandbox->root_fd, "/etc/passwd"), name, columns) &&
	    parse_id(columns[COLUMN_ID], &command->uid) &&
	    parse_id(columns[COLUMN_GID], &command->gid))
		home = columns[COLUMN_HOME];
	else if (!parse_id(name, &command->uid))
		return error_set(err, ERROR_INVALID,
		                 "unable to find user %.64s: no matching entries in passwd file",
		                 name);
	variable_offer(arena, &command->env, arena_format(arena, "HOME=%s", home));
	return group && *group ? set_group(arena, sandbox->root_fd, group, command, err) : 0;
}

/* Returns the file's mode, or 0 if there is none. What cannot be told from outside, such as
 * /proc/self/exe, counts as there: the kernel has the last word. */
static mode_t mode_at(struct arena *arena, int root_fd, const char *dir, const char *path)
{
	const char *whole = *path == '/' ? path : arena_format(arena, "%s/%s", dir, path);
	AUTO_CLOSE int fd = file_open_in_root(root_fd, whole, O_PATH, 0);
	struct stat info;

	if (fd >= 0 && fstat(fd, &info) == 0)
		return info.st_mode;
	if (strncmp(whole, "/proc/", 6) != 0 && (errno == ENOENT || errno == ENOTDIR))
		return 0;
	return S_IXUSR;
}

static int search_path(struct arena *arena, int root_fd, const struct command *command,
                       struct error *err)
{
	const char **path = find_variable(&command->env, "PATH");
	const char *program = command->argv.items[0];
	struct strings dirs = { 0 };

	strings_split(arena, &dirs, path ? *path + strlen("PATH=") : "", ":");
	for (size_t i = 0; i < dirs.count; i++) {
		const char *file = arena_format(arena, "%s/%s", dirs.items[i], program);
		mode_t mode = mode_at(arena, root_fd, command->workdir, file);
		if (!S_ISDIR(mode) && (mode & 0111))
			return 0;
	}
	return error_set(err, ERROR_NO_COMMAND,
	                 "exec: \"%.300s\": executable file not found in $PATH", program);
}

int program_check(const struct sandbox *sandbox, const struct command *command, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *program = command->argv.items[0];

	if (!mode_at(&arena, sandbox->root_fd, command->workdir, "."))
		return error_set(err, ERROR_NO_COMMAND,
		                 "chdir to cwd (\"%.300s\") failed: no such file or directory",
		                 command->workdir);
	if (!strchr(program, '/'))
		return search_path(&arena, sandbox->root_fd, command, err);

	mode_t mode = mode_at(&arena, sandbox->root_fd, command->workdir, program);
	if (!mode)
		return error_set(err, ERROR_NO_COMMAND,
		                 "exec: \"%.300s\": stat %.300s: no such file or directory",
		                 program, program);
	if (S_ISDIR(mode) || !(mode & 0111))
		return error_set(err, ERROR_NOT_EXECUTABLE, "exec: \"%.300s\": %spermission denied",
		                 program, S_ISDIR(mode) ? "is a directory: " : "");
	return 0;
}
