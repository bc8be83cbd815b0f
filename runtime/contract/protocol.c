/* protocol.c - the stamps by which a keeper tells whether it can serve a caller. */
#include "contract/protocol.h"

#include <string.h>

#include "base/spawn.h"

/* Raise this when a message or a record changes its form and the version number stays. */
enum { PROTOCOL_REVISION = 5 };

static uint64_t mix(uint64_t stamp, uint64_t value)
{
	return (stamp ^ value) * 0x100000001b3;
}

uint64_t protocol_version(void)
{
	uint64_t stamp = PROTOCOL_REVISION;

	for (const char *at = TUCKBOX_VERSION; *at; at++)
		stamp = mix(stamp, (unsigned char)*at);
	return stamp;
}

static uint64_t mix_file(uint64_t stamp, const struct stat *file)
{
	stamp = mix(mix(stamp, file->st_ino), (uint64_t)file->st_size);
	return mix(mix(stamp, (uint64_t)file->st_mtim.tv_sec), (uint64_t)file->st_mtim.tv_nsec);
}

/* The jail is linked last, and anew whenever the keeper is. */
uint64_t build_stamp(void)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct stat file = { 0 };

	stat(spawn_sibling(&arena, JAIL_PROGRAM), &file);
	return mix_file(protocol_version(), &file);
}

uint64_t sandbox_stamp(uint64_t build, const struct buffer *spec, const struct stat *layers,
                       size_t layer_count)
{
	uint64_t stamp = build;

	for (size_t i = 0; i < spec->size; i++)
		stamp = mix(stamp, (unsigned char)spec->data[i]);
	for (size_t i = 0; i < layer_count; i++)
		stamp = mix_file(stamp, &layers[i]);
	return stamp;
}

uint64_t network_stamp(void)
{
	struct stat space = { 0 };

	stat("/proc/thread-self/ns/net", &space);
	return space.st_ino;
}
