/* hold.c - the rules for what would run by itself later. */
#include "here/hold.h"

#include <fnmatch.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "files/inner_path.h"
#include "here/git_files.h"

enum { BY_SHELL, BY_EDITOR, BY_AGENT, BY_VCS, BY_OWNER };

static const struct {
	const char *reason, *names;
} kinds[HOLD_KIND_COUNT] = {
	[BY_SHELL] = { "a shell loads it on entering the directory",
	               ".envrc .envrc.* .direnv .autoenv* mise.toml mise.*.toml .mise.toml "
	               ".mise.*.toml .mise .rtx.toml .gdbinit .lldbinit" },
	[BY_EDITOR] = { "an editor can run what it names",
	                ".vscode *.code-workspace .idea .run .fleet .zed .helix .devcontainer "
	                ".devcontainer.json *.sublime-project .dir-locals*.el .exrc .nvimrc "
	                ".nvim.lua .lazy.lua .vimrc .lvimrc .ycm_extra_conf.py" },
	[BY_AGENT] = { "a coding agent takes commands from it",
	               ".claude .mcp.json .codex .cursor .gemini .continue .windsurf .roo .kiro "
	               ".amazonq .cline* .aider.conf.yml opencode.json opencode.jsonc .opencode" },
	[BY_VCS] = { "version control can run it",
	             ".husky .githooks .pre-commit-config.yaml lefthook*.y*ml .lefthook* "
	             ".gitmodules .hg .jj .sl" },
	[BY_OWNER] = { "your settings hold it", "" },
};

/* What git only ever reads as data. A directory stands for all below it. */
static const char *const git_data[] = {
	"objects",       "refs",        "logs",      "reftable",    "rr-cache",
	"lfs/objects",   "info/refs",   "index",     "HEAD",        "*_HEAD",
	"sharedindex.*", "packed-refs", "*_EDITMSG", "*_MSG",       "MERGE_MODE",
	"MERGE_RR",      "AUTO_MERGE",  "shallow",   "description",
};

/* Holds what `path` leads to, if that is another place in the project. */
static void hold_target(struct arena *arena, const struct project *project, const char *base,
                        const char *path, struct globs *globs)
{
	const char *written = *path == '/' ? path : arena_format(arena, "%s/%s", base, path);
	const char *real = git_resolve(arena, base, path) ?: inner_path_resolve(arena, written);
	AUTO_BUFFER struct buffer pattern = { 0 };

	if (!inner_path_within(real, project->root) || strcmp(real, project->root) == 0)
		return;
	for (const char *at = real + strlen(project->root); *at; at++)
		buffer_format(&pattern, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
	globs_add(arena, globs, pattern.data, 0);
}

/* `names` chooses among the links of `dir`; with NULL all are followed. */
static void hold_link_targets(struct arena *arena, const struct project *project, const char *dir,
                              const struct globs *names, struct globs *globs)
{
	AUTO_CLOSEDIR DIR *list = opendir(dir);

	for (struct dirent *entry; list && (entry = file_next_entry(list));) {
		if ((entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN) ||
		    (names && !globs_match(names, entry->d_name, true, FNM_CASEFOLD)))
			continue;
		const char *target = changes_read_link(arena, dirfd(list), entry->d_name);
		if (*target)
			hold_target(arena, project, dir, target, globs);
	}
}

static void hold_what_git_runs(struct arena *arena, const struct project *project,
                               struct globs *globs)
{
	const char *dir = project->tree_count > 1 ? project->trees[1].path
	                                          : arena_format(arena, "%s/.git", project->root);
	const char *config = git_read_file(arena, AT_FDCWD, arena_format(arena, "%s/config", dir));
	struct strings programs = { 0 }, includes = { 0 };

	git_config_values(arena, config, "core", "hooksPath", &programs);
	git_config_values(arena, config, "core", "fsmonitor", &programs);
	git_config_values(arena, config, "include", "path", &includes);
	git_config_values(arena, config, "includeIf", "path", &includes);
	for (size_t i = 0; i < programs.count; i++)
		hold_target(arena, project, project->root, programs.items[i], globs);
	for (size_t i = 0; i < includes.count; i++)
		hold_target(arena, project, dir, includes.items[i], globs);
	hold_target(arena, project, dir, "hooks", globs); /* it may be a link */
	hold_link_targets(arena, project, arena_format(arena, "%s/hooks", dir), NULL, globs);
}

void hold_rules_load(struct arena *arena, const struct project *project, struct hold_rules *out)
{
	*out = (struct hold_rules){ 0 };
	for (size_t i = 0; i < HOLD_KIND_COUNT; i++) {
		struct strings names =
			i == BY_OWNER ? project->settings.holds : (struct strings){ 0 };
		strings_split(arena, &names, kinds[i].names, " ");
		for (size_t j = 0; j < names.count; j++)
			globs_add(arena, &out->globs[i], names.items[j], 0);
		hold_link_targets(arena, project, project->root, &out->globs[i], &out->globs[i]);
	}
	hold_what_git_runs(arena, project, &out->globs[BY_VCS]);
}

const char *hold_by_name(const struct hold_rules *rules, const char *path, bool is_directory)
{
	for (size_t i = 0; i < HOLD_KIND_COUNT; i++)
		if (globs_match(&rules->globs[i], path, is_directory, FNM_CASEFOLD))
			return kinds[i].reason;
	return NULL;
}

const char *hold_in_git(const char *path, bool is_directory)
{
	static const char reason[] = "git runs it, or takes settings from it";

	/* These lead to the objects of other repositories. */
	if (fnmatch("objects/info/*alternates", path, FNM_CASEFOLD) == 0)
		return reason;
	for (size_t i = 0; i < ARRAY_SIZE(git_data); i++)
		if (fnmatch(git_data[i], path, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
			return NULL;
	/* What lies in any other directory is judged by itself. */
	return is_directory && strcmp(path, "hooks") != 0 ? NULL : reason;
}

/* A virtual environment cannot work without its link to the interpreter that made it. */
static bool is_interpreter_link(const char *path, const char *target)
{
	struct stat seen;

	return fnmatch("*/bin/py*", path, 0) == 0 && !strstr(target, "/..") &&
	       (fnmatch("/*/bin/python*", target, 0) == 0 ||
	        fnmatch("/*/bin/pypy*", target, 0) == 0) &&
	       stat(target, &seen) == 0 && S_ISREG(seen.st_mode) && (seen.st_mode & S_IXUSR);
}

/* After any name, which may be a link itself, ".." could lead anywhere. */
static bool climbs_out(const char *link, const char *target)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct strings parents = { 0 }, names = { 0 };

	strings_split(&arena, &parents, link, "/");
	strings_split(&arena, &names, target, "/");
	size_t allowed = parents.count - 1;
	for (size_t i = 0; i < names.count; i++)
		if (strcmp(names.items[i], "..") != 0)
			allowed = strcmp(names.items[i], ".") == 0 ? allowed : 0;
		else if (allowed-- == 0)
			return true;
	return false;
}

const char *hold_link(const struct change *link, int host_fd, int upper_fd)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_BENEATH };
	const char *target = changes_read_link(&arena, upper_fd, link->path),
		   *top = link->tree->path;
	const char *whole =
		inner_path_resolve(&arena, *target == '/' ? target
	                                                  : arena_format(&arena, "%s/%s/../%s", top,
	                                                                 link->path, target));

	if (is_interpreter_link(link->path, target))
		return NULL;
	if (inner_path_within(whole, top) &&
	    !climbs_out(*target == '/' ? "top" : link->path, target)) {
		/* It may still pass through a link that the host has. */
		AUTO_CLOSE int fd = (int)syscall(SYS_openat2, host_fd,
		                                 arena_format(&arena, ".%s", whole + strlen(top)),
		                                 &how, sizeof(how));
		if (fd >= 0 || errno != EXDEV)
			return NULL;
	}
	return "the link leads out of the project";
}
