/* hold.c - the rules for what would run by itself later. */
#include "here/hold.h"

#include <ctype.h>
#include <fnmatch.h>
#include <libgen.h>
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
	               ".mise.*.toml .mise **/mise/config*.toml **/mise/conf.d .rtx.toml "
	               ".gdbinit .lldbinit" },
	[BY_EDITOR] = { "an editor can run what it names",
	                ".vscode *.code-workspace .idea .run .fleet .zed .helix .devcontainer "
	                ".devcontainer.json *.sublime-project .dir-locals*.el .exrc .nvimrc "
	                ".nvim.lua .lazy.lua .vimrc .lvimrc .ycm_extra_conf.py" },
	[BY_AGENT] = { "a coding agent takes commands from it",
	               ".claude .mcp.json .codex .cursor .gemini .continue .windsurf .roo .kiro "
	               ".amazonq .cline* .aider.conf.yml opencode.json opencode.jsonc .opencode "
	               ".qwen .kilocode .junie .trae .factory .crush.json **/.github/hooks" },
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

/* The state of a rebase and the like can name commands, but to delete it only ends that work. */
static const char *const git_work_in_progress[] = { "rebase-merge", "rebase-apply", "sequencer",
	                                            "BISECT_*" };

/* Those of githooks(5), for a directory of hooks that is the work tree itself. */
static const char hook_names[] =
	"applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit "
	"prepare-commit-msg commit-msg post-commit pre-rebase post-checkout post-merge pre-push "
	"pre-receive update proc-receive post-receive post-update reference-transaction "
	"push-to-checkout pre-auto-gc post-rewrite sendemail-validate post-index-change";

static const char *lower_case(struct arena *arena, const char *text)
{
	char *copy = arena_text(arena, text);

	for (char *at = copy; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return copy;
}

/* Adds the resolved `path`, if it lies in the project. */
static void add_path(const struct hold_rules *rules, struct string_map *map, const char *path,
                     const char *reason)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *root = rules->project->root;

	if (inner_path_within(path, root) && strcmp(path, root) != 0)
		string_map_set(map, lower_case(&arena, path + strlen(root) + 1), reason);
}

/* What the absolute `path` leads to, whether or not it exists. Each name on the way is held unless
 * it is a directory, since a link in its place would lead elsewhere. */
static const char *follow(struct arena *arena, struct hold_rules *rules, const char *path)
{
	const char *real = "/";

	for (int links = 0; *(path += strspn(path, "/"));) {
		size_t size = strcspn(path, "/");
		const char *next = inner_path_join(arena, real, arena_copy(arena, path, size));
		char target[PATH_MAX];
		ssize_t length = links < MAX_LINKS ? readlink(next, target, sizeof(target)) : -1;

		add_path(rules, &rules->on_the_way, next,
		         "the path to a held file leads through it");
		path += size;
		if (length <= 0) {
			real = next;
			continue;
		}
		links++;
		real = *target == '/' ? "/" : real;
		path = arena_format(arena, "%.*s%s", (int)length, target, path);
	}
	return real;
}

/* `names` chooses among the links of `dir`; with NULL all are followed. */
static void hold_link_targets(struct hold_rules *rules, const char *dir, const struct globs *names,
                              const char *reason)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSEDIR DIR *list = opendir(dir);

	for (struct dirent *entry; list && (entry = file_next_entry(list));) {
		if ((entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN) ||
		    (names && !globs_match(names, entry->d_name, true, FNM_CASEFOLD)))
			continue;
		const char *target = changes_read_link(&arena, dirfd(list), entry->d_name);
		if (*target)
			add_path(rules, &rules->paths,
			         follow(&arena, rules, git_join(&arena, dir, target)), reason);
	}
}

static void hold_files(struct hold_rules *rules, const char *top, const struct strings *paths)
{
	for (size_t i = 0; i < paths->count; i++) {
		AUTO_ARENA struct arena arena = { 0 };
		add_path(rules, &rules->scripts,
		         follow(&arena, rules, git_join(&arena, top, paths->items[i])),
		         kinds[BY_VCS].reason);
	}
}

static void hold_named_files(struct hold_rules *rules, const char *top,
                             const struct git_named_files *named)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *reason = kinds[BY_VCS].reason;
	struct strings hooks = { 0 };

	hold_files(rules, top, &named->settings);
	hold_files(rules, top, &named->words);
	for (size_t i = 0; i < named->hook_dirs.count; i++) {
		const char *dir =
			follow(&arena, rules, git_join(&arena, top, named->hook_dirs.items[i]));
		if (strcmp(dir, top) == 0 || strcmp(dir, rules->project->root) == 0) {
			strings_split(&arena, &hooks, hook_names, " ");
			hold_files(rules, dir, &hooks);
			continue;
		}
		add_path(rules, &rules->paths, dir, reason);
		hold_link_targets(rules, dir, NULL, reason);
	}
}

void hold_add_work_tree(struct hold_rules *rules, const char *top)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct git_named_files own = { 0 };
	struct strings submodules = { 0 };

	top = git_resolve(&arena, "/", top) ?: inner_path_resolve(&arena, top);
	if (string_map_get(&rules->work_trees, top))
		return;
	string_map_set(&rules->work_trees, top, "");
	git_settings_own(&arena, rules->project->home, top, &own);
	hold_named_files(rules, top, &own);
	hold_named_files(rules, top, &rules->shared);
	git_settings_submodules(&arena, top, &submodules);
	for (size_t i = 0; i < submodules.count; i++)
		hold_add_work_tree(rules, git_join(&arena, top, submodules.items[i]));
}

static bool has_any(const char *top, const struct strings *paths, mode_t type)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct stat seen;

	for (size_t i = 0; i < paths->count; i++)
		if (*paths->items[i] != '/' &&
		    stat(git_join(&arena, top, paths->items[i]), &seen) == 0 &&
		    (seen.st_mode & S_IFMT) == type)
			return true;
	return false;
}

const char *hold_new_repository(const struct hold_rules *rules, const char *top)
{
	if (has_any(top, &rules->shared.hook_dirs, S_IFDIR) ||
	    has_any(top, &rules->shared.words, S_IFREG))
		return "your git settings would run a file beside it";
	return NULL;
}

void hold_rules_load(struct arena *arena, const struct project *project, struct hold_rules *out)
{
	*out = (struct hold_rules){ .arena = arena, .project = project };
	for (size_t i = 0; i < HOLD_KIND_COUNT; i++) {
		struct strings names =
			i == BY_OWNER ? project->settings.holds : (struct strings){ 0 };
		strings_split(arena, &names, kinds[i].names, " ");
		for (size_t j = 0; j < names.count; j++)
			globs_add(arena, &out->globs[i], names.items[j], 0);
		hold_link_targets(out, project->root, &out->globs[i], kinds[i].reason);
	}
	git_settings_shared(arena, project->home, &out->shared);
	hold_add_work_tree(out, project->root);
	for (char *dir = arena_text(arena, project->root); strcmp(dir = dirname(dir), "/") != 0;)
		if (access(git_join(arena, dir, ".git"), F_OK) == 0)
			hold_add_work_tree(out, dir);
}

void hold_rules_free(struct hold_rules *rules)
{
	string_map_free(&rules->paths);
	string_map_free(&rules->scripts);
	string_map_free(&rules->on_the_way);
	string_map_free(&rules->work_trees);
}

const char *hold_by_name(const struct hold_rules *rules, const char *path, bool is_directory)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *key = lower_case(&arena, path);

	for (size_t i = 0; i < HOLD_KIND_COUNT; i++)
		if (globs_match(&rules->globs[i], path, is_directory, FNM_CASEFOLD))
			return kinds[i].reason;

	const char *reason = string_map_get(&rules->paths, key);
	if (!reason && !is_directory)
		reason = string_map_get(&rules->scripts, key)
		                 ?: string_map_get(&rules->on_the_way, key);
	return reason ? arena_text(rules->arena, reason) : NULL;
}

static bool is_in_any(const char *path, const char *const *patterns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (fnmatch(patterns[i], path, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
			return true;
	return false;
}

const char *hold_in_git(const char *path, mode_t new_mode)
{
	static const char reason[] = "git runs it, or takes settings from it";

	if (S_ISLNK(new_mode))
		return "it is a link in a git directory";
	/* These lead to the objects of other repositories. */
	if (fnmatch("objects/info/*alternates", path, FNM_CASEFOLD) == 0)
		return reason;
	if (is_in_any(path, git_data, ARRAY_SIZE(git_data)) ||
	    (!new_mode && is_in_any(path, git_work_in_progress, ARRAY_SIZE(git_work_in_progress))))
		return NULL;
	/* What lies in any other directory is judged by itself. */
	return S_ISDIR(new_mode) && strcmp(path, "hooks") != 0 ? NULL : reason;
}

/* A virtual environment cannot work without its link to the interpreter that made it. */
static bool is_interpreter_link(const char *path, const char *target)
{
	struct stat seen;

	return (fnmatch("*/bin/py*", path, 0) == 0 || fnmatch("bin/py*", path, 0) == 0) &&
	       !strstr(target, "/..") &&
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
