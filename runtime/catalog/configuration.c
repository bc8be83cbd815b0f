/* configuration.c - how an image runs, as the "config" object of a container image. */
#include "catalog/configuration.h"

#include <string.h>

#include "base/json.h"

static void emit_list(struct buffer *out, const char *key, const struct strings *list)
{
	if (!list->count)
		return;
	emit_open(out, key, '[');
	for (size_t i = 0; i < list->count; i++)
		emit_text(out, NULL, list->items[i]);
	emit_close(out, ']');
}

/* emit_text takes a key as it is, and these come from users. */
static void emit_member(struct buffer *out, const char *key, size_t key_size, const char *value)
{
	AUTO_BUFFER struct buffer text = { 0 };

	emit_bytes(out, NULL, key, key_size);
	if (value)
		emit_text(&text, NULL, value);
	buffer_format(out, ":%s", value ? text.data : "{}");
}

/* Pairs are KEY=VALUE. Otherwise it is a set, whose members have {} as their value. */
static void emit_object(struct buffer *out, const char *key, const struct strings *list, bool pairs)
{
	if (!list->count)
		return;
	emit_open(out, key, '{');
	for (size_t i = 0; i < list->count; i++) {
		const char *item = list->items[i];
		size_t size = strcspn(item, pairs ? "=" : "");
		emit_member(out, item, size, pairs ? item + size + (item[size] == '=') : NULL);
	}
	emit_close(out, '}');
}

void configuration_emit(struct buffer *out, const char *key, const struct image *image)
{
	emit_open(out, key, '{');
	if (image->user)
		emit_text(out, "User", image->user);
	emit_object(out, "ExposedPorts", &image->ports, false);
	emit_list(out, "Env", &image->env);
	emit_list(out, "Entrypoint", &image->entrypoint);
	emit_list(out, "Cmd", &image->cmd);
	emit_object(out, "Volumes", &image->volumes, false);
	if (image->workdir)
		emit_text(out, "WorkingDir", image->workdir);
	emit_object(out, "Labels", &image->labels, true);
	if (image->stop_signal)
		emit_text(out, "StopSignal", image->stop_signal);
	if (image->shell.count)
		emit_list(out, "Shell", &image->shell);
	emit_close(out, '}');
}
