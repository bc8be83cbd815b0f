/* plan_files.c - the small files that tell a program who and where it is. */
#include <string.h>

#include "sandbox/planner.h"

static void add(const struct planner *planner, const char *path, const char *text,
                bool keep_content)
{
	*LIST_ADD(planner->arena, &planner->plan->spec.files) =
		(struct inner_file){ .path = path, .text = text, .keep_content = keep_content };
}

void planner_append_to_file(const struct planner *planner, const char *path, const char *text)
{
	const struct inner_files *files = &planner->plan->spec.files;

	for (size_t i = 0; i < files->count; i++) {
		struct inner_file *file = &files->items[i];
		if (file->text && strcmp(file->path, path) == 0) {
			file->text = arena_format(planner->arena, "%s%s", file->text, text);
			return;
		}
	}
	add(planner, path, text, false);
}

static void add_account(const struct planner *planner)
{
	const struct spec *spec = &planner->plan->spec;

	add(planner, "/etc/passwd",
	    arena_format(planner->arena, PLAN_USER ":x:%u:%u::" PLAN_HOME ":/bin/sh\n", spec->uid,
	                 spec->gid),
	    true);
	add(planner, "/etc/group", arena_format(planner->arena, PLAN_USER ":x:%u:\n", spec->gid),
	    true);
}

static void add_host_names(const struct planner *planner)
{
	const struct strings *hosts = &planner->request->hosts;

	add(planner, "/etc/hostname", PLAN_HOSTNAME "\n", false);
	add(planner, "/etc/hosts",
	    "127.0.0.1 localhost\n"
	    "::1 localhost ip6-localhost ip6-loopback\n"
	    "127.0.1.1 " PLAN_HOSTNAME "\n",
	    false);
	for (size_t i = 0; i < hosts->count; i++)
		planner_append_to_file(planner, "/etc/hosts",
		                       arena_format(planner->arena, "%s\n", hosts->items[i]));
}

void planner_files(const struct planner *planner)
{
	const struct plan *plan = planner->plan;
	const struct inner_files *hooks = &plan->language.files;

	/* A bare image keeps its own accounts, so that `useradd -u 1000` works in it. */
	if (planner->request->layout == LAYOUT_WORKSPACE)
		add_account(planner);
	else if (planner->request->layout == LAYOUT_BARE && !plan->spec.writable &&
	         strcmp(plan->command.workdir, "/") != 0)
		add(planner, plan->command.workdir, NULL, false);
	add_host_names(planner);
	planner_machine(planner);
	for (size_t i = 0; i < hooks->count; i++)
		*LIST_ADD(planner->arena, &planner->plan->spec.files) = hooks->items[i];
	for (size_t i = 0; i < planner->request->files.count; i++)
		*LIST_ADD(planner->arena, &planner->plan->spec.files) =
			planner->request->files.items[i];
}
