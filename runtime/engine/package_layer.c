/* package_layer.c - reading the record of a layer of packages. */
#include "engine/package_layer.h"

#include <string.h>

#include "base/sha256.h"
#include "settings/inifile.h"

const char *package_layer_dir(struct arena *arena, const struct paths *paths,
                              const char *image_digest)
{
	return arena_format(arena, "%s/layers/%s", paths->images, image_digest);
}

static int compare_specs(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char *package_layer_key(struct arena *arena, const struct package_order *order,
                              struct strings *specs)
{
	struct sha256 hash = sha256_start();
	struct strings distinct = { 0 };

	qsort(specs->items, specs->count, sizeof(*specs->items), compare_specs);
	sha256_add(&hash, order->base, strlen(order->base) + 1);
	sha256_add(&hash, order->kind, strlen(order->kind) + 1);
	for (size_t i = 0; i < specs->count; i++) {
		if (i > 0 && strcmp(specs->items[i - 1], specs->items[i]) == 0)
			continue;
		strings_add(arena, &distinct, specs->items[i]);
		sha256_add(&hash, specs->items[i], strlen(specs->items[i]) + 1);
	}
	*specs = distinct;
	return arena_text(arena, sha256_finish(&hash).text);
}

bool package_layer_is_outdated(const struct package_layer *layer)
{
	return layer->format == 1 && strcmp(layer->installer, "apt") == 0;
}

static int parse_format(const struct inifile_entry *entry, void *field, struct error *err)
{
	const uint64_t *format = field;

	if (inifile_count(entry, field, err) < 0)
		return -1;
	if (*format < 1 || *format > PACKAGE_LAYER_FORMAT)
		return error_set(err, ERROR_UNSUPPORTED,
		                 "this layer has format %s, and this tuckbox reads up to format %d",
		                 entry->value, PACKAGE_LAYER_FORMAT);
	return 0;
}

static const struct inifile_key keys[] = {
	{ "format", parse_format, offsetof(struct package_layer, format) },
	{ "installer", inifile_text, offsetof(struct package_layer, installer) },
	{ "file", inifile_words, offsetof(struct package_layer, files) },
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
	if (!out->installer || !out->files.count || out->files.count > PACKAGE_LAYER_MAX_FILES)
		return error_set(err, ERROR_INVALID, "%s is damaged", record);
	for (size_t i = 0; i < out->files.count; i++) {
		const char *path = arena_format(arena, "%s/%s.sqsh", dir, out->files.items[i]);
		if (!sha256_is_hex(out->files.items[i]))
			return error_set(err, ERROR_INVALID, "%s is damaged", record);
		if (access(path, F_OK) < 0)
			return error_set(err, ERROR_NOT_FOUND, "%s is missing", path);
		strings_add(arena, &out->paths, path);
	}
	return 0;
}

void package_order_wire(struct wire *wire, struct package_order *order)
{
	wire_text(wire, &order->key);
	wire_text(wire, &order->image_digest);
	wire_text(wire, &order->image_name);
	wire_text(wire, &order->base);
	wire_text(wire, &order->kind);
	wire_text_or_null(wire, &order->installer_dir);
	wire_strings(wire, &order->layers);
	wire_strings(wire, &order->specs);
}
