/* install.c - installing the packages of one layer. */
#include "package/install.h"

#include <string.h>
#include <sys/stat.h>

#include "base/channel.h"
#include "base/file.h"
#include "base/spawn.h"
#include "base/tie.h"
#include "base/tree.h"
#include "contract/report.h"
#include "image/debian.h"
#include "package/budget.h"
#include "package/install_sandbox.h"
#include "package/layer_store.h"
#include "package/links.h"
#include "package/relay.h"

/* The host's apt fetches and verifies, which runs nothing from a package. dpkg runs inside. */
static int install_debian(struct install_sandbox *sandbox, const char *staging,
                          struct buffer *installed, struct error *err)
{
	struct arena *arena = sandbox->arena;
	const struct image *image = &sandbox->plan.image;
	const char *downloads = arena_format(arena, "%s/downloads", staging);
	const char *status_path = arena_format(arena, "%s/status", staging);
	AUTO_BUFFER struct buffer status = { 0 };

	if (file_make_dirs(AT_FDCWD, downloads, 0755, err) < 0 ||
	    install_sandbox_open(sandbox, downloads, err) < 0)
		return -1;
	if (!image->suite || !image->arch)
		return error_set(
			err, ERROR_UNSUPPORTED,
			"Debian's packages need an image that was built from a recipe without "
			"--slim, and %s was not; use one from `tuckbox image build`",
			sandbox->order->image_name);

	const struct debian_order order = { image->suite, image->arch, sandbox->order->specs,
		                            status_path };
	if (install_sandbox_run(sandbox, "ask", &status, err) < 0 ||
	    file_replace(status_path, status.data, status.size, err) < 0 ||
	    debian_download(&sandbox->settings->paths, &order, downloads, err) < 0)
		return -1;
	for (size_t i = 0; sandbox->smaller && i < sandbox->smaller->installed.count; i++)
		buffer_format(installed, "%s\n", sandbox->smaller->installed.items[i]);
	return install_sandbox_run(sandbox, "install", installed, err);
}

static void pass_settings(struct install_sandbox *sandbox, const struct host_settings *settings)
{
	const struct strings *names = &sandbox->installer->passed;

	for (size_t i = 0; i < names->count; i++) {
		const char *name = names->items[i];
		const char *value = getenv(name) ? getenv(name) : host_settings_get(settings, name);
		if (value)
			install_sandbox_set_variable(sandbox, name, value);
	}
}

static void name_indexes(struct install_sandbox *sandbox, const struct indexes *indexes)
{
	AUTO_BUFFER struct buffer plain = { 0 }, labelled = { 0 };

	buffer_add_text(&plain, "");
	buffer_add_text(&labelled, "");
	for (size_t i = 0; i < indexes->count; i++) {
		const char *url = links_index_url(sandbox->arena, i);
		const char *label = indexes->items[i].label;

		if (label)
			buffer_format(&labelled, "%s=%s\n", label, url);
		else
			buffer_format(&plain, "%s%s", plain.size ? " " : "", url);
	}
	install_sandbox_set_variable(sandbox, "INDEXES", plain.data);
	install_sandbox_set_variable(sandbox, "LABELLED_INDEXES", labelled.data);
}

static int install_from_indexes(struct install_sandbox *sandbox, struct buffer *installed,
                                struct error *err)
{
	AUTO_RELAY struct relay relay = { 0 };
	struct host_settings settings = { 0 };
	struct indexes indexes;
	const struct installer *installer = sandbox->installer;
	struct arena *arena = sandbox->arena;
	AUTO_BUFFER struct buffer built_in = { 0 };

	if (host_settings_read(arena, installer, &settings, err) < 0 ||
	    install_sandbox_open(sandbox, NULL, err) < 0)
		return -1;
	pass_settings(sandbox, &settings);
	if (install_sandbox_run(sandbox, "ask", &built_in, err) < 0 ||
	    indexes_find(arena, installer, &settings, built_in.data, &indexes, err) < 0 ||
	    relay_start(sandbox->settings, installer, &indexes, &sandbox->instance.sandbox, &relay,
	                err) < 0)
		return -1;
	name_indexes(sandbox, &indexes);
	if (install_sandbox_run(sandbox, "install", installed, err) == 0)
		return 0;
	return relay_explain(&relay, err);
}

static int make_layer(struct install_sandbox *sandbox, int staging_fd, const char *staging,
                      struct error *err)
{
	const struct package_order *order = sandbox->order;
	AUTO_BUFFER struct buffer installed = { 0 };
	const struct strings below =
		sandbox->smaller ? sandbox->smaller->record.files : (struct strings){ 0 };

	report_line("installing packages for %s with %s; later runs will find them cached",
	            order->image_name, sandbox->installer->name);
	if ((order->installer_dir ? install_from_indexes(sandbox, &installed, err)
	                          : install_debian(sandbox, staging, &installed, err)) < 0 ||
	    install_sandbox_copy_out(sandbox, staging_fd, "root", err) < 0)
		return -1;
	instance_close(&sandbox->instance);
	return layer_store_add(&sandbox->settings->paths, order, sandbox->installer,
	                       arena_format(sandbox->arena, "%s/root", staging), &below,
	                       installed.data, err);
}

/* After a failure to add to a smaller set: whether the host cannot hold a writable root, or apt
 * chose a dependency for that set with which the new packages conflict. */
static bool may_install_whole(const struct install_sandbox *sandbox, const struct error *err)
{
	if (!instance_is_open(&sandbox->instance))
		return err->kind == ERROR_UNSUPPORTED;
	return strstr(err->text, "remove is disabled");
}

static int make_least_layer(struct install_sandbox *sandbox, int staging_fd, const char *staging,
                            struct error *err)
{
	if (sandbox->installer->incremental)
		sandbox->smaller = layer_store_find_smaller(
			sandbox->arena, &sandbox->settings->paths, sandbox->order);
	if (make_layer(sandbox, staging_fd, staging, err) == 0)
		return 0;
	if (!sandbox->smaller || !may_install_whole(sandbox, err))
		return -1;
	instance_close(&sandbox->instance);
	sandbox->env = (struct strings){ 0 };
	sandbox->smaller = NULL;
	return make_layer(sandbox, staging_fd, staging, err);
}

static int make_layer_once(struct install_sandbox *sandbox, struct error *err)
{
	const struct paths *paths = &sandbox->settings->paths;
	const struct package_order *order = sandbox->order;
	struct arena *arena = sandbox->arena;
	struct package_layer made;
	struct error ignored;
	const char *staging;
	int status = 0;

	AUTO_CLOSE int staging_fd = layer_store_claim(arena, paths, order->key, &staging, err);
	if (staging_fd < 0)
		return -1;
	install_budget_set_dir(staging);
	if (package_layer_read(arena, package_layer_dir(arena, paths, order->image_digest),
	                       order->key, &made, &ignored) < 0 ||
	    package_layer_is_outdated(&made))
		status = make_least_layer(sandbox, staging_fd, staging, err);
	install_budget_set_dir(NULL);
	tree_remove(AT_FDCWD, staging, &ignored);
	layer_store_sweep(paths, &ignored);
	layer_store_trim(paths, sandbox->settings->packages.cache_bytes, &ignored);
	return status;
}

static int read_order(struct arena *arena, struct package_order *out, struct error *err)
{
	AUTO_MESSAGE struct message message = { 0 };

	if (channel_expect(PACKAGE_CHANNEL_FD, PACKAGE_ORDER, 0, &message, err) < 0)
		return -1;

	struct wire reader = wire_reader(arena, &message.body);
	package_order_wire(&reader, out);
	return wire_finish(&reader, err);
}

int install_serve(struct arena *arena, const struct settings *settings, struct error *err)
{
	struct installer installer;
	struct package_order order = { 0 };
	struct install_sandbox sandbox = { .arena = arena,
		                           .settings = settings,
		                           .order = &order,
		                           .installer = &installer,
		                           .instance = INSTANCE_NONE };

	umask(022); /* the layer's own directories are private, and the modes in it must be kept */
	if (read_order(arena, &order, err) < 0 ||
	    installer_load(arena,
	                   order.installer_dir ? order.installer_dir
	                                       : spawn_sibling(arena, "rootfs/base"),
	                   &installer, err) < 0)
		return -1;
	for (size_t i = 0; i < order.specs.count; i++)
		if (installer_check(&installer, order.specs.items[i], err) < 0)
			return -1;
	if (tie_process_group(err) < 0 || install_budget_start(settings, err) < 0 ||
	    make_layer_once(&sandbox, err) < 0)
		return -1;
	return channel_send(PACKAGE_CHANNEL_FD, PACKAGE_DONE, NULL, 0, err);
}
