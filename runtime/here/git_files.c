/* git_files.c - reading git's own small files. */
#include "here/git_files.h"

#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"

enum { MAX_FILE_BYTES = 1 << 20 };

const char *git_read_file(struct arena *arena, int dir_fd, const char *path)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct error ignored;
	struct stat seen;

	if (fstatat(dir_fd, path, &seen, 0) < 0 || !S_ISREG(seen.st_mode) ||
	    file_read(dir_fd, path, MAX_FILE_BYTES, &text, &ignored) < 0)
		return "";
	return arena_text(arena, file_skip_mark(text.data));
}

/* Takes off quotes, escapes, a comment and the spaces around the value. Moves `*text` to its end.
 */
static const char *parse_value(struct arena *arena, const char **text)
{
	AUTO_BUFFER struct buffer value = { 0 };
	const char *at = *text + strspn(*text, " \t");
	bool quoted = false;
	size_t size = 0;

	for (; *at && *at != '\n' && (quoted || !strchr("#;", *at)); at++) {
		bool escaped = *at == '\\' && at[1];
		at += escaped;
		at += escaped && strncmp(at, "\r\n", 2) == 0;
		if (*at == '"' && !escaped) {
			quoted = !quoted;
		} else if (*at != '\n') {
			buffer_add(&value,
			           escaped && *at == 'n'   ? "\n"
			           : escaped && *at == 't' ? "\t"
			                                   : at,
			           1);
			size = quoted || !strchr(" \t\r", *at) ? value.size : size;
		}
	}
	*text = at;
	return arena_copy(arena, value.data ?: "", size);
}

/* A subsection's name is quoted, and may hold a bracket. */
static const char *skip_header(const char *at)
{
	for (bool quoted = false; *at && *at != '\n' && (quoted || *at != ']'); at++) {
		quoted ^= *at == '"';
		at += *at == '\\' && at[1];
	}
	return at + (*at == ']');
}

void git_config_parse(struct arena *arena, const char *text, struct git_config *out)
{
	const char *section = "", *subsection = "";

	while (*(text += strspn(text, " \t\r\n"))) {
		if (*text == '[') {
			section = arena_copy(arena, text + 1, strcspn(text + 1, " \t\n.]"));
			const char *quote = text + strcspn(text, "\"]\n");
			text = skip_header(text);
			subsection = text > quote + 2 ? arena_copy(arena, quote + 1,
			                                           (size_t)(text - quote - 3))
			                              : "";
			continue;
		}
		const char *key = text;
		int key_size = (int)strcspn(key, " \t\n=#;");
		text += key_size;
		text += strspn(text, " \t");
		if (*text == '=') {
			text++;
			*LIST_ADD(arena, out) =
				(struct git_setting){ arena_format(arena, "%.64s.%.*s", section,
				                                   key_size, key),
				                      parse_value(arena, &text), subsection };
		}
		text += strcspn(text, "\n");
	}
}

const char *git_config_get(const struct git_config *config, const char *name)
{
	for (size_t i = config->count; i-- > 0;)
		if (strcasecmp(config->items[i].name, name) == 0 && !*config->items[i].subsection)
			return config->items[i].value;
	return NULL;
}

void git_config_values(struct arena *arena, const char *text, const char *name, struct strings *out)
{
	struct git_config config = { 0 };

	git_config_parse(arena, text, &config);
	for (size_t i = 0; i < config.count; i++)
		if (strcasecmp(config.items[i].name, name) == 0)
			strings_add(arena, out, config.items[i].value);
}

const char *git_join(struct arena *arena, const char *base, const char *path)
{
	return *path == '/' ? path : arena_format(arena, "%s/%s", base, path);
}

const char *git_resolve(struct arena *arena, const char *base, const char *path)
{
	AUTO_FREE char *real = realpath(git_join(arena, base, path), NULL);

	return real && *path ? arena_text(arena, real) : NULL;
}

static const char *read_line(struct arena *arena, const char *dir, const char *name)
{
	const char *text = git_read_file(arena, AT_FDCWD, arena_format(arena, "%s/%s", dir, name));

	return arena_copy(arena, text, strcspn(text, "\r\n"));
}

static bool leads_to(struct arena *arena, const char *base, const char *path, const char *wanted)
{
	const char *real = git_resolve(arena, base, path);

	return real && strcmp(real, wanted) == 0;
}

const char *git_find_dir(struct arena *arena, const char *top)
{
	static const char prefix[] = "gitdir: ";
	const char *line = read_line(arena, top, ".git");

	return git_join(arena, top,
	                strncmp(line, prefix, strlen(prefix)) == 0 ? line + strlen(prefix)
	                                                           : ".git");
}

const char *git_find_common_dir(struct arena *arena, const char *dir)
{
	return git_resolve(arena, dir, read_line(arena, dir, "commondir")) ?: dir;
}

/* The project wrote its .git file, so only the pointer back, which lies outside, is believed. */
const char *git_find_outer_dir(struct arena *arena, const char *root)
{
	bool has_file = *read_line(arena, root, ".git");
	const char *dir = has_file ? git_resolve(arena, root, git_find_dir(arena, root)) : NULL;
	struct strings work_trees = { 0 };

	if (!dir || (strncmp(dir, root, strlen(root)) == 0 && strchr("/", dir[strlen(root)])))
		return NULL;
	if (leads_to(arena, dir, read_line(arena, dir, "gitdir"),
	             arena_format(arena, "%s/.git", root))) {
		char *worktrees = dirname(arena_text(arena, dir));
		return strcmp(basename(worktrees), "worktrees") == 0 ? dirname(worktrees) : NULL;
	}
	git_config_values(arena,
	                  git_read_file(arena, AT_FDCWD, arena_format(arena, "%s/config", dir)),
	                  "core.worktree", &work_trees);
	return work_trees.count && leads_to(arena, dir, work_trees.items[0], root) ? dir : NULL;
}
