/* display.c - printing layers of packages. */
#include "package/display.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/json.h"
#include "contract/report.h"

#define ROW "%-12.12s  %-16s  %-9s  %8s  %-10s  "

static const char *name_of_image(const struct images *images, const char *digest)
{
	for (size_t i = 0; i < images->count; i++)
		if (images->items[i].digest && strcmp(images->items[i].digest, digest) == 0)
			return images->items[i].name;
	return NULL;
}

static void emit_packages(struct buffer *json, const struct stored_layer *layer)
{
	emit_open(json, "requested", '[');
	for (size_t i = 0; i < layer->asked.count; i++)
		emit_text(json, NULL, layer->asked.items[i]);
	emit_close(json, ']');
	emit_open(json, "installed", '[');
	for (size_t i = 0; i < layer->installed.count; i++) {
		const char *line = layer->installed.items[i];
		size_t length = strcspn(line, " ");

		emit_open(json, NULL, '{');
		emit_bytes(json, "name", line, length);
		emit_text(json, "version", line[length] ? line + length + 1 : NULL);
		emit_close(json, '}');
	}
	emit_close(json, ']');
}

int display_json(const struct stored_layers *layers, const struct images *images, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer json = { 0 };

	emit_open(&json, NULL, '[');
	for (size_t i = 0; i < layers->count; i++) {
		const struct stored_layer *layer = &layers->items[i];

		emit_open(&json, NULL, '{');
		emit_text(&json, "id", layer->key);
		emit_text(&json, "image", name_of_image(images, layer->image_digest));
		emit_text(&json, "imageDigest",
		          arena_format(&arena, "sha256:%s", layer->image_digest));
		emit_text(&json, "installer", layer->record.installer);
		emit_integer(&json, "sizeBytes", (int64_t)layer->size_bytes);
		emit_integer(&json, "lastUsed", layer->used_s);
		emit_packages(&json, layer);
		emit_close(&json, '}');
	}
	emit_close(&json, ']');
	return report_json(&json, err);
}

/* An imported image brings its layers' texts, which must not drive the terminal. */
static const char *printable(struct arena *arena, const char *text)
{
	char *copy = arena_text(arena, text);

	for (char *at = copy; *at; at++)
		if (*at < ' ' || *at > '~')
			*at = '?';
	return copy;
}

static void print_row(const struct stored_layer *layer, const char *image)
{
	AUTO_ARENA struct arena arena = { 0 };
	const time_t used = (time_t)layer->used_s;
	char day[16] = "";
	struct tm parts;

	if (localtime_r(&used, &parts))
		strftime(day, sizeof(day), "%Y-%m-%d", &parts);
	printf(ROW, layer->key, image ? image : "-",
	       layer->record.installer ? printable(&arena, layer->record.installer) : "(damaged)",
	       arena_format(&arena, "%.1fM", (double)layer->size_bytes / (1 << 20)), day);
	for (size_t i = 0; i < layer->asked.count; i++)
		printf("%s%s", i ? ", " : "", printable(&arena, layer->asked.items[i]));
	putchar('\n');
}

void display_table(const struct stored_layers *layers, const struct images *images)
{
	printf(ROW "PACKAGES\n", "ID", "IMAGE", "INSTALLER", "SIZE", "LAST USED");
	for (size_t i = 0; i < layers->count; i++)
		print_row(&layers->items[i], name_of_image(images, layers->items[i].image_digest));
}

void display_versions(const struct stored_layers *layers)
{
	AUTO_ARENA struct arena arena = { 0 };

	for (size_t i = 0; i < layers->count; i++)
		for (size_t j = 0; j < layers->items[i].installed.count; j++)
			puts(printable(&arena, layers->items[i].installed.items[j]));
}
