/* view.c - what a project's sandbox sees of the host. */
#include "here/view.h"

#include <fnmatch.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/sha256.h"
#include "files/inner_path.h"
#include "here/git_settings.h"
#include "here/toolchains.h"

#define SYSTEM_PATHS "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /opt /nix/store /gnu/store"

/* The rest of it is the user's own, such as the databases and sockets of its services in var. */
#define HOMEBREW "/home/linuxbrew/.linuxbrew"
#define HOMEBREW_PARTS                                                                             \
	"bin sbin lib libexec include share opt Cellar Caskroom Homebrew etc/ca-certificates "     \
	"etc/openssl@3/cert.pem etc/openssl@3/openssl.cnf etc/ld.so.cache"

/* Nothing here holds a secret, or tells one machine from another. */
#define ETC_PATTERNS                                                                               \
	"alternatives ld.so.cache ld-musl-* localtime timezone locale.alias os-release "           \
	"debian_version protocols services mime.types terminfo inputrc bash.bashrc bashrc zsh "    \
	"vim nanorc fonts groff manpath.config texmf R perl python3* java* php ca-certificates "   \
	"crypto-policies"
#define ETC_PATHS                                                                                  \
	"/etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/pki/ca-trust /etc/pki/java "   \
	"/etc/pki/tls/certs /etc/pki/tls/cert.pem /etc/pki/tls/openssl.cnf /etc/maven/m2.conf "    \
	"/etc/maven/logging"

/* Under the home. */
#define CACHES ".cache .npm .cargo/registry .cargo/git go/pkg .m2/repository .gradle .yarn/berry"

static const char *const passed_variables[] = { "PATH=*", "TERM=*",     "COLORTERM=*", "NO_COLOR=*",
	                                        "LANG=*", "LANGUAGE=*", "LC_*=*",      "TZ=*" };

struct view {
	struct arena *arena;
	const struct project *project;
	struct request *request;
};

static void add_mount(const struct view *view, struct mount_point mount)
{
	*LIST_ADD(view->arena, &view->request->mounts) = mount;
}

static void add_file(const struct view *view, const char *path, const char *text, bool is_link)
{
	*LIST_ADD(view->arena, &view->request->files) =
		(struct inner_file){ .path = path, .text = text, .is_link = is_link };
}

static void show(const struct view *view, const char *path)
{
	add_mount(view,
	          (struct mount_point){
			  .kind = MOUNT_BIND, .source = path, .target = path, .read_only = true });
}

/* A link into /usr stays one: it costs no mount, and some programs read it. */
static void show_system_path(const struct view *view, const char *path)
{
	struct stat seen;

	if (lstat(path, &seen) < 0)
		return;
	const char *real = S_ISLNK(seen.st_mode) ? git_resolve(view->arena, "/", path) : path;
	if (real && real != path && inner_path_within(real, "/usr"))
		add_file(view, path, real, true);
	else if (real)
		show(view, path);
}

static void show_system(const struct view *view)
{
	struct strings paths = { 0 }, patterns = { 0 }, brewed = { 0 };
	AUTO_CLOSEDIR DIR *etc = opendir("/etc");

	strings_split(view->arena, &paths, SYSTEM_PATHS " " ETC_PATHS, " ");
	strings_split(view->arena, &patterns, ETC_PATTERNS, " ");
	if (access(HOMEBREW, F_OK) == 0)
		strings_split(view->arena, &brewed, HOMEBREW_PARTS, " ");
	for (size_t i = 0; i < brewed.count; i++)
		strings_add(view->arena, &paths,
		            inner_path_join(view->arena, HOMEBREW, brewed.items[i]));
	for (struct dirent *entry; etc && (entry = file_next_entry(etc));)
		for (size_t i = 0; i < patterns.count; i++)
			if (fnmatch(patterns.items[i], entry->d_name, 0) == 0)
				strings_add(view->arena, &paths,
				            arena_format(view->arena, "/etc/%s", entry->d_name));
	for (size_t i = 0; i < paths.count; i++)
		show_system_path(view, paths.items[i]);
}

static int show_home(const struct view *view, struct error *err)
{
	struct arena *arena = view->arena;
	const struct project *project = view->project;
	struct strings tools = { 0 }, caches = { 0 };

	if (!inner_path_within(project->home, project->named_home))
		add_file(view, project->named_home, project->home, true);
	toolchains_find(arena, project, getenv("PATH") ?: "", &tools);
	for (size_t i = 0; i < tools.count; i++)
		show(view, tools.items[i]);
	strings_split(arena, &caches, CACHES, " ");
	strings_extend(arena, &caches, &project->settings.caches);
	for (size_t i = 0; i < caches.count; i++) {
		const char *name = caches.items[i];
		const struct mount_point cache = {
			.kind = MOUNT_BIND,
			/* Side by side, so that a link in one cannot lead the next one's mount. */
			.source = arena_format(arena, "%s/%.16s", project->cache_dir,
			                       sha256_of(name, strlen(name)).text),
			.target = arena_format(arena, "%s/%s", project->home, name),
			.counts_as_disk = true,
		};
		if (toolchains_show(&tools, cache.target) ||
		    inner_path_within(cache.target, project->root))
			continue;
		if (access(cache.source, F_OK) < 0 && paths_make(cache.source, err) < 0)
			return -1;
		add_mount(view, cache);
	}
	return 0;
}

static void set_variable(const struct view *view, const char *name, const char *value)
{
	strings_add(view->arena, &view->request->layer_env,
	            arena_format(view->arena, "%s=%s", name, value));
}

static void add_account(const struct view *view)
{
	struct arena *arena = view->arena;
	struct user_ids *ids = arena_alloc(arena, sizeof(*ids));
	const struct passwd *user = getpwuid(ids->uid = geteuid());
	const struct group *group = getgrgid(ids->gid = getegid());
	const char *name = user ? user->pw_name : "user";
	const char *shell = getenv("SHELL") ?: user ? user->pw_shell : "";

	shell = *shell == '/' && access(shell, X_OK) == 0 ? arena_text(arena, shell) : "/bin/sh";
	add_file(view, "/etc/passwd",
	         arena_format(arena, "%s:x:%u:%u:%s:%s:%s\nnobody:x:65534:65534::/:/bin/false\n%s",
	                      name, ids->uid, ids->gid, user ? user->pw_gecos : "",
	                      view->project->home, shell,
	                      ids->uid ? "root:x:0:0::/root:/bin/sh\n" : ""),
	         false);
	add_file(view, "/etc/group",
	         arena_format(arena, "%s:x:%u:\nnogroup:x:65534:\n", group ? group->gr_name : name,
	                      ids->gid),
	         false);
	view->request->user = ids;
	set_variable(view, "HOME", view->project->home);
	set_variable(view, "USER", name);
	set_variable(view, "LOGNAME", name);
	set_variable(view, "SHELL", shell);
	/* With none of its files in the home, zsh would start its wizard for new users each time.
	 */
	if (strcmp(basename(shell), "zsh") == 0)
		add_mount(view, (struct mount_point){
					.kind = MOUNT_BIND,
					.source = "/dev/null",
					.target = git_join(arena, view->project->home, ".zlogin"),
					.read_only = true });
	if (!view->request->args.count)
		strings_add(arena, &view->request->args, shell);
}

static void add_git_setting(struct buffer *out, const char *name, const char *value)
{
	buffer_format(out, "[%.*s]\n\t%s = \"", (int)strcspn(name, "."), name,
	              strchr(name, '.') + 1);
	for (; *value; value++)
		buffer_format(out, "%s%c", strchr("\"\\\n", *value) ? "\\" : "",
		              *value == '\n' ? 'n' : *value);
	buffer_add_text(out, "\"\n");
}

/* Of the user's git configuration, only what makes a commit the same as it would be outside. */
static void add_git_settings(const struct view *view)
{
	static const char *const names[] = { "user.name", "user.email", "init.defaultBranch",
		                             "core.autocrlf" };
	const struct project *project = view->project;
	AUTO_BUFFER struct buffer text = { 0 };
	struct git_config config = { 0 };

	git_settings_in_force(view->arena, project->home, project->root, &config);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (git_config_get(&config, names[i]))
			add_git_setting(&text, names[i], git_config_get(&config, names[i]));

	const char *excludes = git_settings_excludes(view->arena, project->home, &config);
	if (*excludes) {
		add_git_setting(&text, "core.excludesFile", "/etc/gitignore");
		add_file(view, "/etc/gitignore", excludes, false);
	}
	add_file(view, "/etc/gitconfig", arena_text(view->arena, text.data ?: ""), false);
}

static void pass_variables(const struct view *view)
{
	for (char **entry = environ; *entry; entry++)
		for (size_t i = 0; i < ARRAY_SIZE(passed_variables); i++)
			if (fnmatch(passed_variables[i], *entry, 0) == 0)
				strings_add(view->arena, &view->request->layer_env, *entry);
}

int view_add(struct arena *arena, const struct project *project, uint64_t tmpfs_bytes,
             struct request *request, struct error *err)
{
	const struct view view = { arena, project, request };
	const char *const scratch[] = { project->home, "/tmp", "/var/tmp", "/dev/shm" };

	request->layout = LAYOUT_HOST;
	show_system(&view);
	for (size_t i = 0; i < ARRAY_SIZE(scratch); i++)
		add_mount(&view, (struct mount_point){ .kind = MOUNT_TMPFS,
		                                       .target = scratch[i],
		                                       .size_bytes = tmpfs_bytes,
		                                       .mode = i ? 01777 : 0700 });
	if (show_home(&view, err) < 0)
		return -1;
	for (size_t i = 0; i < project->tree_count; i++)
		add_mount(&view, (struct mount_point){ .kind = MOUNT_HOST_OVERLAY,
		                                       .source = project->trees[i].path,
		                                       .target = project->trees[i].path,
		                                       .upper_dir = project->trees[i].upper_dir,
		                                       .counts_as_disk = true });
	add_account(&view);
	add_git_settings(&view);
	pass_variables(&view);
	return 0;
}
