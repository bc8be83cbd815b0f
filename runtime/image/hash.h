/* hash.h - SHA-256 of large files. nettle uses the processor's instructions for it; the minimal
 * build, which links no nettle, has the portable code. */
#pragma once

#include "base/sha256.h"

#ifdef TUCKBOX_MINIMAL
#define image_hash sha256
#define image_hash_start sha256_start
#define image_hash_add sha256_add
#define image_hash_finish sha256_finish
#else
#include <nettle/base16.h>
#include <nettle/sha2.h>

struct image_hash {
	struct sha256_ctx context;
};

static inline struct image_hash image_hash_start(void)
{
	struct image_hash hash;

	sha256_init(&hash.context);
	return hash;
}

static inline void image_hash_add(struct image_hash *hash, const void *data, size_t size)
{
	sha256_update(&hash->context, size, data);
}

static inline struct sha256_hex image_hash_finish(struct image_hash *hash)
{
	uint8_t bytes[SHA256_DIGEST_SIZE];
	struct sha256_hex hex = { 0 };

	sha256_digest(&hash->context, sizeof(bytes), bytes);
	base16_encode_update(hex.text, sizeof(bytes), bytes);
	return hex;
}
#endif
