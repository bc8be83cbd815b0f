/* names.c - the ids and names of containers, execs and volumes. */
#include "docker/names.h"

#include <limits.h>
#include <string.h>
#include <sys/random.h>

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

char *id_new(struct arena *arena)
{
	char *id = arena_alloc(arena, ID_SIZE + 1);

	if (getrandom(id, ID_SIZE, 0) != ID_SIZE)
		abort();
	for (size_t i = 0; i < ID_SIZE; i++)
		id[i] = HEX_DIGITS[id[i] & 15];
	/* A short id is also a host name, and one of digits alone would read as an address. */
	if (strspn(id, "0123456789") >= SHORT_ID_SIZE)
		id[0] = 'a';
	return id;
}

bool id_is_whole(const char *text)
{
	return strspn(text, HEX_DIGITS) == ID_SIZE && !text[ID_SIZE];
}

const char *id_default_name(struct arena *arena, const char *id)
{
	static const char *const adjectives[] = { "brisk", "calm",  "deft",  "eager",
		                                  "fond",  "glad",  "hardy", "jolly",
		                                  "keen",  "lucid", "mild",  "neat",
		                                  "plain", "quiet", "sober", "tidy" };

	return arena_format(arena, "%s_%.8s", adjectives[(id[8] + id[9]) & 15], id);
}

bool name_is_valid(const char *name)
{
	size_t size = strlen(name);

	return size >= 2 && size <= NAME_MAX && strspn(name, ALPHANUMERIC) &&
	       strspn(name, ALPHANUMERIC "_.-") == size;
}

int name_check(const char *name, struct error *err)
{
	if (name_is_valid(name))
		return 0;
	return error_set(err, ERROR_INVALID,
	                 "Invalid container name (%.300s), only " NAME_RULE " are allowed", name);
}
