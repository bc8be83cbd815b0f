/* build.c - making an image by a recipe. */
#include "image/build.h"

#include <string.h>
#include <time.h>

#include "base/file.h"
#include "base/tree.h"
#include "contract/report.h"
#include "image/debian.h"
#include "image/setup.h"
#include "image/tool.h"

enum { MAX_STATUS_BYTES = 64 << 20 };

/* Returns a new tree of the recipe's packages, or NULL. Without `install` they are only unpacked.
 */
static const char *fetch_tree(struct job *job, const struct recipe *recipe,
                              const struct architecture *arch, bool install, struct error *err)
{
	const struct debian_order order = { recipe->image.suite, arch->name, recipe->packages,
		                            NULL };
	const char *debs = job_directory(job, "debs", err);
	const char *root = debs ? job_directory(job, "root", err) : NULL;

	report_line("%s: fetching the packages of Debian %s for %s", recipe->image.recipe,
	            order.suite, order.arch);
	if (!root || debian_download(job->paths, &order, debs, err) < 0)
		return NULL;

	const char *argv[] = { "/bin/sh",
		               spawn_sibling(job->arena, "rootfs/base/unpack.sh"),
		               root,
		               debs,
		               install ? arena_format(job->arena, "%s/essential", debs) : NULL,
		               NULL };
	report_line("%s: %s them", recipe->image.recipe, install ? "installing" : "unpacking");
	if (tool_run((struct spawn){ .argv = argv }, TOOL_FLEETING, NULL, err) < 0 ||
	    setup_prepare(root, err) < 0 || (install && setup_install(job, debs, root, err) < 0))
		return NULL;
	return tree_remove(AT_FDCWD, debs, err) < 0 ? NULL : root;
}

static int run_setups(struct job *job, const struct recipe *recipe, const char *root,
                      struct error *err)
{
	bool foreign = job->arch != architecture_native();
	const char *tools =
		foreign ? fetch_tree(job, recipe, architecture_native(), false, err) : root;
	struct strings scripts = { 0 }, env = { 0 };
	const char *packages = "PACKAGES=";

	if (!tools)
		return -1;
	strings_extend(job->arena, &scripts, &recipe->setups);
	/* The base's comes last, since it removes the libraries that the others have left unused.
	 */
	for (size_t i = recipe->slim_scripts.count; job->slim && i-- > 0;)
		strings_add(job->arena, &scripts, recipe->slim_scripts.items[i]);
	for (size_t i = 0; i < recipe->packages.count; i++)
		packages = arena_format(job->arena, "%s %s", packages, recipe->packages.items[i]);
	strings_add(job->arena, &env, packages);
	strings_extend(job->arena, &env, &recipe->image.env);
	for (size_t i = 0; i < scripts.count; i++) {
		report_line("%s: running %s", recipe->image.recipe, scripts.items[i]);
		if (setup_run(job, scripts.items[i], root, tools, &env, err) < 0)
			return -1;
	}
	return foreign ? tree_remove(AT_FDCWD, tools, err) : 0;
}

/* The upstream part of a package's version: 20.19.2 of 1:20.19.2+dfsg-1. */
static int read_version(struct arena *arena, const char *root, const char *package,
                        const char **out, struct error *err)
{
	AUTO_BUFFER struct buffer status = { 0 };
	const char *path = arena_format(arena, "%s/var/lib/dpkg/status", root);

	buffer_add_text(&status, "\n");
	if (file_read(AT_FDCWD, path, MAX_STATUS_BYTES, &status, err) < 0)
		return -1;
	const char *entry = strstr(status.data, arena_format(arena, "\nPackage: %s\n", package));
	const char *version = entry ? strstr(entry, "\nVersion: ") : NULL;
	if (!version)
		return error_set(err, ERROR_INVALID,
		                 "version_of names %s, which is not among its packages", package);

	version += strlen("\nVersion: ");
	size_t epoch_size = strspn(version, "0123456789");
	version += version[epoch_size] == ':' ? epoch_size + 1 : 0;
	const char *upstream = arena_copy(arena, version, strcspn(version, "+~-\n"));
	*out = metadata_is_word(upstream) ? upstream : NULL;
	return 0;
}

static int finish(struct job *job, const char *root, struct image *image, const char *name,
                  struct error *err)
{
	image->arch = job->arch->name;
	image->created_s = (uint64_t)time(NULL);
	report_line("%s: packing the image", name);
	return job_store_tree(job, root, image, &(struct strings){ &name, 1 }, err);
}

int build_from_debian(struct job *job, const struct recipe *recipe, const char *name,
                      struct error *err)
{
	bool native = job->arch == architecture_native();
	struct image image = recipe->image;

	if (!native)
		report_line(
			"%s: this machine cannot run programs for %s, so the packages are only "
			"unpacked and their scripts do not run; one that needs them may not work",
			name, job->arch->name);

	const char *root = fetch_tree(job, recipe, job->arch, native, err);
	if (!root ||
	    (recipe->version_of &&
	     read_version(job->arena, root, recipe->version_of, &image.version, err) < 0) ||
	    run_setups(job, recipe, root, err) < 0)
		return -1;
	if (job->slim)
		image.suite = NULL; /* it has no dpkg to add packages with */
	return finish(job, root, &image, name, err);
}

int build_from_host(struct job *job, const struct recipe *recipe, const char *name,
                    struct error *err)
{
	struct arena *arena = job->arena;
	const char *work = job_directory(job, "host", err);
	struct image image = recipe->image;
	AUTO_BUFFER struct buffer version = { 0 };
	struct strings argv = { 0 };

	if (!work)
		return -1;
	strings_add(arena, &argv, "bash");
	strings_add(arena, &argv, spawn_sibling(arena, "rootfs/base/from-host.sh"));
	for (size_t i = 0; i < recipe->host_scripts.count; i++) {
		const char *script = setup_clean_script(job, recipe->host_scripts.items[i], err);
		if (!script)
			return error_wrap(err, "%s", recipe->host_scripts.items[i]);
		strings_add(arena, &argv, script);
	}
	report_line("%s: copying from this machine", name);
	if (tool_run((struct spawn){ .argv = argv.items, .dir = work }, TOOL_SHOWN, "bash", err) <
	            0 ||
	    file_read(AT_FDCWD, arena_format(arena, "%s/version", work), 128, &version, err) < 0)
		return -1;

	version.data[strcspn(version.data, "\n")] = '\0';
	image.version = metadata_is_word(version.data) ? version.data : NULL;
	image.recipe = image.suite = NULL; /* Debian's packages would not fit it */
	return finish(job, arena_format(arena, "%s/root", work), &image, name, err);
}
