/* protocol.c - the stamps by which a keeper tells whether it can serve a caller. */
#include "contract/protocol.h"

#include <string.h>
#include <sys/stat.h>

#include "base/spawn.h"

/* Raise this when a message or a record changes its form and the version number stays. */
enum { PROTOCOL_REVISION = 4 };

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

/* The jail is linked last, and anew whenever the keeper is. */
uint64_t build_stamp(void)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct stat file = { 0 };
	uint64_t stamp = protocol_version();

	stat(spawn_sibling(&arena, JAIL_PROGRAM), &file);
	stamp = mix(stamp, file.st_ino);
	stamp = mix(stamp, (uint64_t)file.st_mtim.tv_sec);
	return mix(stamp, (uint64_t)file.st_mtim.tv_nsec);
}

uint64_t network_stamp(void)
{
	struct stat space = { 0 };

	stat("/proc/thread-self/ns/net", &space);
	return space.st_ino;
}
