/* digest.c - SHA-256 by nettle, which uses the processor's instructions for it. */
#include "snapshot/digest.h"

#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <search.h>
#include <string.h>

struct node {
	struct digest key;
	max_align_t value[];
};

struct digest digest_of(const void *data, size_t size)
{
	struct sha256_ctx hash;
	struct digest digest;

	sha256_init(&hash);
	sha256_update(&hash, size, data);
	sha256_digest(&hash, sizeof(digest.bytes), digest.bytes);
	return digest;
}

static int compare(const void *a, const void *b)
{
	return memcmp(a, b, DIGEST_SIZE);
}

bool digest_equal(const struct digest *a, const struct digest *b)
{
	return compare(a, b) == 0;
}

struct sha256_hex digest_hex(const struct digest *digest)
{
	struct sha256_hex hex = { 0 };

	base16_encode_update(hex.text, DIGEST_SIZE, digest->bytes);
	return hex;
}

bool digest_parse(const char *hex, struct digest *out)
{
	struct base16_decode_ctx decoder;
	size_t size;

	base16_decode_init(&decoder);
	return sha256_is_hex(hex) &&
	       base16_decode_update(&decoder, &size, out->bytes, SHA256_HEX_SIZE, hex);
}

struct digests digests_in(const struct buffer *buffer)
{
	return (struct digests){ (const struct digest *)buffer->data, buffer->size / DIGEST_SIZE };
}

bool digests_contain(struct digests list, const struct digest *digest)
{
	for (size_t i = 0; i < list.count; i++)
		if (digest_equal(&list.items[i], digest))
			return true;
	return false;
}

void *digest_map_add(struct digest_map *map, const struct digest *key, size_t size)
{
	void *value = digest_map_find(map, key);

	if (value)
		return value;

	struct node *node = arena_alloc(&map->arena, sizeof(*node) + size);
	node->key = *key;
	if (!tsearch(node, &map->root, compare))
		abort();
	return node->value;
}

void *digest_map_find(const struct digest_map *map, const struct digest *key)
{
	struct node **found = tfind(key, &map->root, compare);

	return found ? (*found)->value : NULL;
}

static void leave_to_arena(void *node)
{
	(void)node;
}

void digest_map_free(struct digest_map *map)
{
	tdestroy(map->root, leave_to_arena);
	map->root = NULL;
	arena_free(&map->arena);
}
