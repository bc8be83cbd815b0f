/* package_layer.c - reading the record of a layer of packages. */
#include "engine/package_layer.h"

#include "base/sha256.h"
#include "settings/inifile.h"

const char *package_layer_dir(struct arena *arena, const struct paths *paths,
                              const char *image_digest)
{
	return arena_format(arena, "%s/layers/%s", paths->images, image_digest);
}

static int check_format(const struct inifile_entry *entry, void *unused, struct error *err)
{
	uint64_t format;

	(void)unused;
	if (inifile_count(entry, &format, err) < 0)
		return -1;
	if (format != PACKAGE_LAYER_FORMAT)
		return error_set(err, ERROR_UNSUPPORTED,
		                 "this layer has format %s, and this tuckbox reads format %d",
		                 entry->value, PACKAGE_LAYER_FORMAT);
	return 0;
}

static const struct inifile_key keys[] = {
	{ "format", check_format, 0 },
	{ "installer", inifile_text, offsetof(struct package_layer, installer) },
	{ "file", inifile_text, offsetof(struct package_layer, file) },
	{ 0 },
};

static const struct inifile_section sections[] = {
	{ .name = "layer", .keys = keys },
	{ .name = "environment",
	  .other = inifile_variable,
	  .offset = offsetof(struct package_layer, env) },
	{ 0 },
};

int package_layer_read(struct arena *arena, const char *dir, const char *key,
                       struct package_layer *out, struct error *err)
{
	const char *record = arena_format(arena, "%s/%s.ini", dir, key);

	*out = (struct package_layer){ 0 };
	if (inifile_read(arena, record, sections, out, err) < 0)
		return -1;
	if (!out->installer || !out->file || !sha256_is_hex(out->file))
		return error_set(err, ERROR_INVALID, "%s is damaged", record);
	out->path = arena_format(arena, "%s/%s.sqsh", dir, out->file);
	if (access(out->path, F_OK) < 0)
		return error_set(err, ERROR_NOT_FOUND, "%s is missing", out->path);
	return 0;
}

void package_order_wire(struct wire *wire, struct package_order *order)
{
	wire_text(wire, &order->key);
	wire_text(wire, &order->image_digest);
	wire_text(wire, &order->image_name);
	wire_text_or_null(wire, &order->installer_dir);
	wire_strings(wire, &order->layers);
	wire_strings(wire, &order->specs);
}
