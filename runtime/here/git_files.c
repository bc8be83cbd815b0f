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

/* Takes off quotes, escapes, a comment and the spaces around the value. */
static const char *parse_value(struct arena *arena, const char *text)
{
	char *value = arena_text(arena, text), *at = value, *end = value;
	bool quoted = false;

	for (text += strspn(text, " \t"); *text && (quoted || !strchr("#;", *text)); text++) {
		if (*text == '"') {
			quoted = !quoted;
			continue;
		}
		text += *text == '\\' && text[1];
		*at++ = *text;
		end = quoted || !strchr(" \t", *text) ? at : end;
	}
	*end = '\0';
	return value;
}

/* What follows `word` at the start of `text`, in any letter case and up to one of `ends`. */
static const char *after_word(const char *text, const char *word, const char *ends)
{
	size_t size = strcspn(text, ends);

	return size == strlen(word) && strncasecmp(text, word, size) == 0 ? text + size : NULL;
}

void git_config_values(struct arena *arena, const char *config, const char *section,
                       const char *key, struct strings *out)
{
	struct strings lines = { 0 };
	bool inside = false;

	strings_split(arena, &lines, config, "\r\n");
	for (size_t i = 0; i < lines.count; i++) {
		const char *line = lines.items[i] + strspn(lines.items[i], " \t");
		if (*line == '[') {
			inside = after_word(line + 1, section, " \t]");
			line += strcspn(line, "]");
			line += strspn(line, "] \t");
		}
		const char *rest = inside ? after_word(line, key, " \t=") : NULL;
		if (rest && strchr(rest, '='))
			strings_add(arena, out, parse_value(arena, strchr(rest, '=') + 1));
	}
}

const char *git_resolve(struct arena *arena, const char *base, const char *path)
{
	AUTO_FREE char *real =
		realpath(*path == '/' ? path : arena_format(arena, "%s/%s", base, path), NULL);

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

/* The project wrote its .git file, so only the pointer back, which lies outside, is believed. */
const char *git_find_outer_dir(struct arena *arena, const char *root)
{
	static const char prefix[] = "gitdir: ";
	const char *line = read_line(arena, root, ".git");
	const char *dir = strncmp(line, prefix, strlen(prefix)) == 0
	                          ? git_resolve(arena, root, line + strlen(prefix))
	                          : NULL;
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
	                  "core", "worktree", &work_trees);
	return work_trees.count && leads_to(arena, dir, work_trees.items[0], root) ? dir : NULL;
}
