/* hold.c - the rules for what would run by itself later. */
#include "here/hold.h"

#include <fnmatch.h>
#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "files/inner_path.h"
#include "here/git_files.h"

enum { BY_SHELL, BY_EDITOR, BY_AGENT, BY_VCS, BY_OWNER };
enum { MAX_LINKS = 40 }; /* as the kernel follows */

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

struct tracer {
	struct arena *arena;
	const struct project *project;
	struct globs *on_the_way;
};

/* Adds a pattern for the resolved `path` alone, if it lies in the project. */
static void add_path(const struct tracer *tracer, const char *path, struct globs *globs)
{
	const char *root = tracer->project->root;
	AUTO_BUFFER struct buffer pattern = { 0 };

	if (!inner_path_within(path, root) || strcmp(path, root) == 0)
		return;
	for (const char *at = path + strlen(root); *at; at++)
		buffer_format(&pattern, "%s%c", strchr("*?[\\ ", *at) ? "\\" : "", *at);
	globs_add(tracer->arena, globs, pattern.data, 0);
}

/* Holds and returns what `path` leads to from the directory `base`, whether or not it exists. Each
 * name on the way is held too, since a link in its place would lead elsewhere. */
static const char *hold_target(const struct tracer *tracer, const char *base, const char *path,
                               struct globs *globs)
{
	struct arena *arena = tracer->arena;
	const char *rest = *path == '/' ? path : arena_format(arena, "%s/%s", base, path);
	const char *real = "/";

	for (int links = 0; *(rest += strspn(rest, "/"));) {
		size_t size = strcspn(rest, "/");
		const char *next = inner_path_join(arena, real, arena_copy(arena, rest, size));
		char target[PATH_MAX];
		ssize_t length = links < MAX_LINKS ? readlink(next, target, sizeof(target)) : -1;

		add_path(tracer, next, tracer->on_the_way);
		rest += size;
		if (length <= 0) {
			real = next;
			continue;
		}
		links++;
		real = *target == '/' ? "/" : real;
		rest = arena_format(arena, "%.*s%s", (int)length, target, rest);
	}
	add_path(tracer, real, globs);
	return real;
}

/* `names` chooses among the links of `dir`; with NULL all are followed. */
static void hold_link_targets(const struct tracer *tracer, const char *dir,
                              const struct globs *names, struct globs *globs)
{
	AUTO_CLOSEDIR DIR *list = opendir(dir);

	for (struct dirent *entry; list && (entry = file_next_entry(list));) {
		if ((entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN) ||
		    (names && !globs_match(names, entry->d_name, true, FNM_CASEFOLD)))
			continue;
		const char *target = changes_read_link(tracer->arena, dirfd(list), entry->d_name);
		if (*target)
			hold_target(tracer, dir, target, globs);
	}
}

static void hold_what_git_runs(const struct tracer *tracer, struct globs *globs)
{
	struct arena *arena = tracer->arena;
	const struct project *project = tracer->project;
	const char *dir = project->tree_count > 1 ? project->trees[1].path
	                                          : arena_format(arena, "%s/.git", project->root);
	const char *config = git_read_file(arena, AT_FDCWD, arena_format(arena, "%s/config", dir));
	struct strings programs = { 0 }, includes = { 0 };

	strings_add(arena, &programs, arena_format(arena, "%s/hooks", dir));
	git_config_values(arena, config, "core", "hooksPath", &programs);
	git_config_values(arena, config, "core", "fsmonitor", &programs);
	git_config_values(arena, config, "include", "path", &includes);
	git_config_values(arena, config, "includeIf", "path", &includes);
	for (size_t i = 0; i < programs.count; i++) {
		const char *real = hold_target(tracer, project->root, programs.items[i], globs);
		hold_link_targets(tracer, real, NULL, globs);
	}
	for (size_t i = 0; i < includes.count; i++)
		hold_target(tracer, dir, includes.items[i], globs);
}

void hold_rules_load(struct arena *arena, const struct project *project, struct hold_rules *out)
{
	const struct tracer tracer = { arena, project, &out->on_the_way };

	*out = (struct hold_rules){ 0 };
	for (size_t i = 0; i < HOLD_KIND_COUNT; i++) {
		struct strings names =
			i == BY_OWNER ? project->settings.holds : (struct strings){ 0 };
		strings_split(arena, &names, kinds[i].names, " ");
		for (size_t j = 0; j < names.count; j++)
			globs_add(arena, &out->globs[i], names.items[j], 0);
		hold_link_targets(&tracer, project->root, &out->globs[i], &out->globs[i]);
	}
	hold_what_git_runs(&tracer, &out->globs[BY_VCS]);
}

const char *hold_by_name(const struct hold_rules *rules, const char *path, bool is_directory)
{
	for (size_t i = 0; i < HOLD_KIND_COUNT; i++)
		if (globs_match(&rules->globs[i], path, is_directory, FNM_CASEFOLD))
			return kinds[i].reason;
	if (!is_directory && globs_match(&rules->on_the_way, path, false, FNM_CASEFOLD))
		return "the path to a held file leads through it";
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
