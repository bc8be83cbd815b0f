/* git_settings.c - reading git's configuration files, with those that they include. */
#include "here/git_settings.h"

#include <fnmatch.h>
#include <libgen.h>
#include <pwd.h>
#include <string.h>

#include "base/file.h"
#include "here/glob.h"

enum { MAX_INCLUDE_DEPTH = 10 }; /* as git's */

/* The settings whose value is a program, or a command for the shell. */
static const char *const command_settings[] = {
	"*command",      "*cmd",           "*hook",        "*.program",
	"*.editor",      "*.pager",        "*.helper",     "core.fsmonitor",
	"core.askpass",  "core.gitproxy",  "pager.*",      "alias.*",
	"diff.external", "diff.textconv",  "filter.*",     "merge.driver",
	"*tool.path",    "browser.path",   "man.path",     "lfs.path",
	"lfs.clean",     "lfs.smudge",     "remote.*pack", "submodule.update",
	"imap.tunnel",   "instaweb.httpd", "*.smtpserver", "interactive.difffilter",
};

struct reader {
	struct arena *arena;
	const char *home;
	struct git_named_files *out;
	struct strings read; /* resolved, so that a loop of includes ends */
	/* If these are set, conditions are tested and each setting that holds is kept. */
	const char *git_dir;
	struct git_config *in_force;
};

static bool names_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(command_settings); i++)
		if (fnmatch(command_settings[i], name, FNM_CASEFOLD) == 0)
			return true;
	return false;
}

static const char *expand_home(const struct reader *reader, const char *path)
{
	size_t size = strcspn(path, "/");

	if (*path != '~')
		return path;

	const struct passwd *user =
		size > 1 ? getpwnam(arena_copy(reader->arena, path + 1, size - 1)) : NULL;
	return arena_format(reader->arena, "%s%s", user ? user->pw_dir : reader->home, path + size);
}

/* What a variable or a command substitution gives is taken for the home or the work tree. */
static void add_word(const struct reader *reader, const char *word)
{
	struct strings *words = &reader->out->words;
	const char *slash = strchr(word, '/');

	strings_add(reader->arena, words, expand_home(reader, word));
	if (slash && strchr("$/", *word)) {
		strings_add(reader->arena, words, slash + 1);
		strings_add(reader->arena, words,
		            arena_format(reader->arena, "%s%s", reader->home, slash));
	}
}

/* The whole text and each quoted part count too, since a path may have spaces. */
static void add_command(const struct reader *reader, const char *command)
{
	struct strings words = { 0 };

	command += *command == '!';
	strings_split(reader->arena, &words, command, " \t\n\"'`;|&()<>=");
	/* A first word with no slash is looked up on PATH. */
	const char *program = words.count && !strchr(words.items[0], '/') ? words.items[0] : "";
	strings_split(reader->arena, &words, command, "\"'");
	for (size_t i = 0; i < words.count; i++)
		if (strcmp(words.items[i], program) != 0)
			add_word(reader, words.items[i]);
}

/* `dir` holds the file that has the condition. */
static bool is_condition_met(const struct reader *reader, const char *condition, const char *dir)
{
	struct arena *arena = reader->arena;
	bool any_case = strncmp(condition, "gitdir/i:", strlen("gitdir/i:")) == 0;
	struct globs globs = { 0 };

	if (!any_case && strncmp(condition, "gitdir:", strlen("gitdir:")) != 0)
		return false;

	const char *pattern = expand_home(reader, strchr(condition, ':') + 1);
	if (strncmp(pattern, "./", 2) == 0)
		pattern = git_join(arena, dir, pattern + 2);
	pattern = git_join(arena, "/**", pattern);
	globs_add(arena, &globs,
	          arena_format(arena, "%s%s", pattern, strrchr(pattern, '/')[1] ? "" : "**"), 0);
	return globs_match(&globs, reader->git_dir + 1, true, any_case ? FNM_CASEFOLD : 0);
}

static void read_file(struct reader *reader, const char *path, int depth);

static void take_setting(struct reader *reader, const struct git_setting *setting, const char *dir,
                         int depth)
{
	const char *name = setting->name, *value = setting->value;

	if (reader->in_force) {
		if (!strcasecmp(name, "includeIf.path") &&
		    !is_condition_met(reader, setting->subsection, dir))
			return;
		*LIST_ADD(reader->arena, reader->in_force) = *setting;
	}
	if (!strcasecmp(name, "include.path") || !strcasecmp(name, "includeIf.path"))
		read_file(reader, git_join(reader->arena, dir, expand_home(reader, value)),
		          depth + 1);
	else if (!strcasecmp(name, "core.hooksPath") || !strcasecmp(name, "init.templateDir"))
		strings_add(reader->arena, &reader->out->hook_dirs, expand_home(reader, value));
	else if (names_command(name) && (*value == '!' || strncasecmp(name, "alias.", 6) != 0))
		add_command(reader, value);
}

static void read_file(struct reader *reader, const char *path, int depth)
{
	struct arena *arena = reader->arena;
	const char *real = git_resolve(arena, ".", path);
	struct git_config config = { 0 };

	strings_add(arena, &reader->out->settings, path);
	if (!real || depth > MAX_INCLUDE_DEPTH || strings_has(&reader->read, real))
		return;
	strings_add(arena, &reader->read, real);
	git_config_parse(arena, git_read_file(arena, AT_FDCWD, path), &config);

	const char *dir = dirname(arena_text(arena, path));
	for (size_t i = 0; i < config.count; i++)
		take_setting(reader, &config.items[i], dir, depth);
}

static void read_environment(struct reader *reader)
{
	static const char *const files[] = { "GIT_CONFIG_SYSTEM", "GIT_CONFIG_GLOBAL" };
	struct arena *arena = reader->arena;

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (getenv(files[i]))
			read_file(reader, getenv(files[i]), 0);
	for (int i = 0;; i++) {
		const char *key = getenv(arena_format(arena, "GIT_CONFIG_KEY_%d", i));
		const char *value = getenv(arena_format(arena, "GIT_CONFIG_VALUE_%d", i));
		if (!key || !value || !strchr(key, '.'))
			return;
		const char *name = arena_format(arena, "%.*s%s", (int)strcspn(key, "."), key,
		                                strrchr(key, '.'));
		take_setting(reader, &(struct git_setting){ name, value, "" }, "/", 0);
	}
}

static void read_shared(struct reader reader)
{
	struct arena *arena = reader.arena;
	const char *home = reader.home;
	struct strings path = { 0 };

	read_file(&reader, "/etc/gitconfig", 0);
	/* A git that is not the distribution's has the system's file under its own prefix. */
	strings_split(arena, &path, getenv("PATH") ?: "", ":");
	for (size_t i = 0; i < path.count; i++)
		if (access(git_join(arena, path.items[i], "git"), X_OK) == 0)
			read_file(&reader, git_join(arena, path.items[i], "../etc/gitconfig"), 0);
	read_file(&reader, git_join(arena, home, ".config/git/config"), 0);
	if (getenv("XDG_CONFIG_HOME"))
		read_file(&reader, git_join(arena, getenv("XDG_CONFIG_HOME"), "git/config"), 0);
	read_file(&reader, git_join(arena, home, ".gitconfig"), 0);
	read_environment(&reader);
}

void git_settings_shared(struct arena *arena, const char *home, struct git_named_files *out)
{
	read_shared((struct reader){ .arena = arena, .home = home, .out = out });
}

void git_settings_in_force(struct arena *arena, const char *home, const char *top,
                           struct git_config *out)
{
	const char *dir = git_find_dir(arena, top);
	struct git_named_files unused = { 0 };

	read_shared((struct reader){ .arena = arena,
	                             .home = home,
	                             .out = &unused,
	                             .git_dir = git_resolve(arena, "/", dir) ?: dir,
	                             .in_force = out });
}

const char *git_settings_excludes(struct arena *arena, const char *home,
                                  const struct git_config *config)
{
	const char *named = git_config_get(config, "core.excludesFile");
	const char *base = getenv("XDG_CONFIG_HOME");
	const char *path =
		named ? expand_home(&(struct reader){ .arena = arena, .home = home }, named)
		      : git_join(arena, base && *base ? base : git_join(arena, home, ".config"),
	                         "git/ignore");

	/* A relative path would name a file of the project, which may be a link to any other. */
	return *path == '/' ? git_read_file(arena, AT_FDCWD, path) : "";
}

void git_settings_own(struct arena *arena, const char *home, const char *top,
                      struct git_named_files *out)
{
	struct reader reader = { .arena = arena, .home = home, .out = out };
	const char *dir = git_find_dir(arena, top), *common = git_find_common_dir(arena, dir);

	strings_add(arena, &out->hook_dirs, git_join(arena, common, "hooks"));
	read_file(&reader, git_join(arena, common, "config"), 0);
	read_file(&reader, git_join(arena, dir, "config.worktree"), 0);
}

void git_settings_submodules(struct arena *arena, const char *top, struct strings *out)
{
	git_config_values(arena,
	                  git_read_file(arena, AT_FDCWD, git_join(arena, top, ".gitmodules")),
	                  "submodule.path", out);
}
