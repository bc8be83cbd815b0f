/* reference.c - the names of images: [HOST[:PORT]/]PATH[:TAG][@sha256:HEX]. */
#include "catalog/reference.h"

#include <string.h>

#include "base/sha256.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

static const char *without_default_registry(const char *name)
{
	for (const char *last = NULL; name != last;) {
		last = name;
		name = after(after(name, "docker.io/"), "index.docker.io/");
		if (!strchr(after(name, "library/"), '/'))
			name = after(name, "library/");
	}
	return name;
}

/* The end of the word at `text`, or NULL if none starts there. */
static const char *past_word(const char *text)
{
	return strspn(text, ALPHANUMERIC "_") ? text + strspn(text, ALPHANUMERIC "_.-") : NULL;
}

static bool is_well_formed(const char *name)
{
	const char *at = past_word(name);
	size_t port_size = at && *at == ':' ? strspn(at + 1, "0123456789") : 0;

	if (port_size && at[1 + port_size] == '/')
		at += 1 + port_size;
	while (at && *at == '/')
		at = past_word(at + 1);
	if (at && *at == ':')
		at = past_word(at + 1);
	return at && (!*at || (after(at, "@sha256:") != at && sha256_is_hex(at + 8)));
}

const char *reference_suffix(const char *name)
{
	const char *slash = strrchr(name, '/');
	const char *last = slash ? slash : name;

	return last + strcspn(last, ":@");
}

const char *reference_normalise(struct arena *arena, const char *typed, struct error *err)
{
	const char *name = without_default_registry(typed);

	if (strlen(typed) > REFERENCE_MAX_BYTES || !is_well_formed(name)) {
		error_set(err, ERROR_INVALID,
		          "'%.300s' is not an image name; use up to %d letters, digits and ._- "
		          "in the form NAME, NAME:TAG or HOST/NAME:TAG",
		          typed, REFERENCE_MAX_BYTES);
		return NULL;
	}
	const char *suffix = reference_suffix(name);
	const char *digest = strchr(suffix, '@');
	const char *kept = digest ? digest : strcmp(suffix, ":latest") == 0 ? "" : suffix;

	return arena_format(arena, "%.*s%s", (int)(suffix - name), name, kept);
}

static const char *with_replaced(struct arena *arena, const char *text, char from, char to)
{
	char *copy = arena_text(arena, text);

	for (char *at = copy; (at = strchr(at, from));)
		*at = to;
	return copy;
}

const char *reference_to_file(struct arena *arena, const char *name)
{
	return with_replaced(arena, name, '/', '+');
}

const char *reference_from_file(struct arena *arena, const char *file)
{
	return with_replaced(arena, file, '+', '/');
}
