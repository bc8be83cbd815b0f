/* links.h - the only URLs that an installer can ask for, under names that hide where they are.
 *
 *     /index/N/PATH    PATH below the Nth index
 *     /file/N/NAME     the Nth link that a page of an index has held
 *
 * Safe in threads. */
#pragma once

#include <pthread.h>

#include "base/buffer.h"
#include "package/indexes.h"

struct links {
	const struct indexes *indexes;
	pthread_mutex_t lock; /* of the rest */
	struct arena arena;
	struct strings files;
	size_t bytes;
};

const char *links_index_url(struct arena *arena, size_t number);

/* The real URL for a request's target, or NULL if it has none. `index` is the one that it lies
 * below, or NULL for a link. */
const char *links_resolve(struct arena *arena, struct links *links, const char *target,
                          const struct package_index **index);

/* The `replace` of a page_rewriter, whose context is a struct links: gives a /file/ name. */
void links_add(void *context, const char *url, const char *fragment, struct buffer *out);
