/* links.c - the only URLs that an installer can ask for. */
#include "package/links.h"

#include <curl/curl.h>
#include <string.h>

#include "contract/net.h"

#define RELAY_URL "http://" NET_SERVICE_ADDRESS ":%d"
#define INDEX_PREFIX "/index/"
#define FILE_PREFIX "/file/"
#define METADATA_SUFFIX ".metadata" /* Python's indexes keep that of each file beside it */

enum { ALL_LINKS_MAX_BYTES = 256 << 20 };

const char *links_index_url(struct arena *arena, size_t number)
{
	return arena_format(arena, RELAY_URL INDEX_PREFIX "%zu/", NET_PROXY_PORT, number);
}

/* Returns what follows "PREFIX N/", or NULL. */
static const char *after_number(const char *target, const char *prefix, size_t count,
                                size_t *number)
{
	if (strncmp(target, prefix, strlen(prefix)) != 0)
		return NULL;
	target += strlen(prefix);

	size_t digits = strspn(target, "0123456789");
	*number = strtoul(target, NULL, 10);
	return digits > 0 && target[digits] == '/' && *number < count ? target + digits + 1 : NULL;
}

/* The credentials for an index may open more of its server than the index. Servers differ in what
 * they take for "..", so this refuses all that any of them might. */
static bool stays_below(struct arena *arena, const char *path, const char *base)
{
	int length = 0;
	char *decoded = curl_easy_unescape(NULL, path, 0, &length);
	bool below = decoded && strlen(decoded) == (size_t)length && !strpbrk(decoded, "%\\") &&
	             !strstr(arena_format(arena, "/%s", decoded), "/..");

	curl_free(decoded);
	return below && (!path[0] || base[strlen(base) - 1] == '/');
}

static const char *resolve_file(struct arena *arena, const char *url, const char *name)
{
	size_t length = strlen(name), suffix = strlen(METADATA_SUFFIX);
	int path = (int)strcspn(url, "?");

	if (length < suffix || strcmp(name + length - suffix, METADATA_SUFFIX) != 0)
		return url;
	return arena_format(arena, "%.*s" METADATA_SUFFIX "%s", path, url, url + path);
}

const char *links_resolve(struct arena *arena, struct links *links, const char *target,
                          const struct package_index **index)
{
	size_t number;
	const char *rest = after_number(target, INDEX_PREFIX, links->indexes->count, &number);

	*index = rest ? &links->indexes->items[number] : NULL;
	if (rest)
		return stays_below(arena, rest, (*index)->url)
		               ? arena_format(arena, "%s%s", (*index)->url, rest)
		               : NULL;
	pthread_mutex_lock(&links->lock);
	rest = after_number(target, FILE_PREFIX, links->files.count, &number);
	const char *url = rest ? links->files.items[number] : NULL;
	pthread_mutex_unlock(&links->lock);
	return url ? resolve_file(arena, url, rest) : NULL;
}

/* Keeps the file's name, which tells its version, and the fragment, which holds its hash. */
void links_add(void *context, const char *url, const char *fragment, struct buffer *out)
{
	struct links *links = context;
	const char *end = strchrnul(url, '?'), *slash = memrchr(url, '/', (size_t)(end - url));

	pthread_mutex_lock(&links->lock);
	if (slash && links->bytes < ALL_LINKS_MAX_BYTES) {
		buffer_format(out, RELAY_URL FILE_PREFIX "%zu%.*s%s", NET_PROXY_PORT,
		              links->files.count, (int)(end - slash), slash, fragment);
		links->bytes += strlen(url);
		strings_add(&links->arena, &links->files, arena_text(&links->arena, url));
	}
	pthread_mutex_unlock(&links->lock);
}
