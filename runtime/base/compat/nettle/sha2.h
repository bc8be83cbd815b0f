/* nettle/sha2.h - nettle 4's sha256_digest takes no length. */
#pragma once

#include_next <nettle/sha2.h>
#include <nettle/version.h>

#if NETTLE_VERSION_MAJOR >= 4
#undef sha256_digest
#define sha256_digest(hash, size, out) nettle_sha256_digest(hash, out)
#endif
