/* toolchains.c - the parts of the home directory that the programs on PATH need.
 *
 * Each kind has a list of what is shown, so a file of credentials that nobody thought of stays out.
 */
#include "here/toolchains.h"

#include <fnmatch.h>
#include <string.h>

#include "files/inner_path.h"
#include "here/git_files.h"

#define PREFIX_PARTS "../bin ../lib ../lib64 ../libexec ../include ../share"

/* The first row that fits a directory of PATH holds. The directory itself is always shown. */
static const struct toolchain {
	const char *pattern; /* from the home */
	const char *marker;  /* that must exist, or NULL */
	const char *parts;   /* like the marker, from the directory, unless they start with ~ */
} toolchains[] = {
	{ "/bin", NULL, "" },
	{ "/.local/bin", NULL,
	  "../lib ../pipx/venvs ../pipx/shared ../share/pipx/venvs ../share/pipx/shared "
	  "../share/uv/python ../share/uv/tools ../share/mise/installs ../share/claude/versions" },
	{ "*/.cargo/bin", NULL, "~/.rustup/toolchains ~/.rustup/settings.toml" },
	{ "*/shims", NULL,
	  "../bin ../lib ../libexec ../versions ../version ../installs ../plugins ../pyenv.d "
	  "../rbenv.d ../nodenv.d ~/.tool-versions" },
	{ "*bin", "../conda-meta",
	  PREFIX_PARTS " ../ssl ../fonts ../compiler_compat ../x86_64-conda-linux-gnu "
	               "../aarch64-conda-linux-gnu" },
	{ "*/bin", "../pkg/tool", "../pkg ../src ../lib ../go.env ../VERSION" },
	{ "*/bin", "../lib/modules", "../lib ../conf ../include ../jmods ../release" },
	{ "*/bin", "../pyvenv.cfg", PREFIX_PARTS " ../pyvenv.cfg" },
	{ "*/bin", "../lib", PREFIX_PARTS },
	{ "*", NULL, "" },
};

static const char *locate(struct arena *arena, const char *home, const char *dir, const char *part)
{
	bool from_home = *part == '~';

	return inner_path_resolve(
		arena, arena_format(arena, "%s/%s", from_home ? home : dir, part + from_home));
}

static bool fits(struct arena *arena, const struct toolchain *toolchain, const char *home,
                 const char *dir)
{
	return fnmatch(toolchain->pattern, dir + strlen(home), 0) == 0 &&
	       (!toolchain->marker ||
	        access(locate(arena, home, dir, toolchain->marker), F_OK) == 0);
}

/* A path in the project may be a link that the project has laid. */
static bool may_show(struct arena *arena, const struct project *project, const char *path)
{
	const char *real = git_resolve(arena, "/", path);

	return real && strcmp(real, "/") != 0 && !inner_path_within(project->home, real) &&
	       !inner_path_within(path, project->root) && !inner_path_within(real, project->root);
}

static void add_toolchain(struct arena *arena, const struct project *project, const char *dir,
                          struct strings *out)
{
	const struct toolchain *toolchain = toolchains;
	struct strings parts = { 0 };

	while (!fits(arena, toolchain, project->home, dir))
		toolchain++;
	strings_add(arena, &parts, ".");
	strings_split(arena, &parts, toolchain->parts, " ");
	for (size_t i = 0; i < parts.count; i++) {
		const char *path = locate(arena, project->home, dir, parts.items[i]);
		if (!strings_has(out, path) && may_show(arena, project, path))
			strings_add(arena, out, path);
	}
}

void toolchains_find(struct arena *arena, const struct project *project, const char *path_variable,
                     struct strings *out)
{
	struct strings dirs = { 0 };

	strings_split(arena, &dirs, path_variable, ":");
	for (size_t i = 0; i < dirs.count; i++) {
		const char *dir = inner_path_resolve(arena, dirs.items[i]);
		if (inner_path_within(dir, project->named_home))
			dir = arena_format(arena, "%s%s", project->home,
			                   dir + strlen(project->named_home));
		if (dirs.items[i][0] == '/' && inner_path_within(dir, project->home) &&
		    may_show(arena, project, dir))
			add_toolchain(arena, project, dir, out);
	}
}
