/* digest.h - the SHA-256 that names stored data, with lists and maps of such names. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/sha256.h"

enum { DIGEST_SIZE = 32 };

struct digest {
	unsigned char bytes[DIGEST_SIZE];
};

/* A view of memory that another owns. */
struct digests {
	const struct digest *items;
	size_t count;
};

/* Starts zeroed. */
struct digest_map {
	void *root;
	struct arena arena;
};

#define AUTO_DIGEST_MAP __attribute__((cleanup(digest_map_free)))

struct digest digest_of(const void *data, size_t size);
bool digest_equal(const struct digest *a, const struct digest *b);
struct sha256_hex digest_hex(const struct digest *digest);
bool digest_parse(const char *hex, struct digest *out);

/* The digests that were added to a buffer, one after another. */
struct digests digests_in(const struct buffer *buffer);
bool digests_contain(struct digests list, const struct digest *digest);

/* Returns the key's value: `size` zeroed bytes if the key is new. */
void *digest_map_add(struct digest_map *map, const struct digest *key, size_t size);
void *digest_map_find(const struct digest_map *map, const struct digest *key);
void digest_map_free(struct digest_map *map);
