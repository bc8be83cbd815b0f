/* lookup.c - one getaddrinfo in flight for each name, and a brief cache of the answers. */
#include "net/lookup.h"

#include <netdb.h>
#include <pthread.h>
#include <string.h>

#include "base/clock.h"

enum { ANSWER_TTL_US = 30 * 1000 * 1000, FAILURE_TTL_US = 1000 * 1000, MAX_CACHED = 256 };

struct entry {
	struct entry *older;
	unsigned users;
	uint64_t expiry_us; /* UINT64_MAX while the lookup is in flight */
	int failure;        /* of getaddrinfo */
	struct addrinfo *addresses;
	char name[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t finished = PTHREAD_COND_INITIALIZER;
static struct entry *newest;

/* Also frees the unused entries that have expired or are beyond MAX_CACHED. */
static struct entry *find_entry(const char *name)
{
	const uint64_t now_us = clock_now_us();
	struct entry **link = &newest;

	for (unsigned count = 0; *link; count++) {
		struct entry *entry = *link;
		bool fresh = entry->expiry_us > now_us;

		if (fresh && strcmp(entry->name, name) == 0)
			return entry;
		if (entry->users > 0 || (fresh && count < MAX_CACHED)) {
			link = &entry->older;
			continue;
		}
		*link = entry->older;
		if (entry->addresses)
			freeaddrinfo(entry->addresses);
		free(entry);
	}
	return NULL;
}

/* Releases the lock while it waits for the name servers. */
static struct entry *add_entry(const char *name)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct entry *entry = malloc(sizeof(*entry) + strlen(name) + 1);

	if (!entry)
		abort();
	*entry = (struct entry){ .older = newest, .users = 1, .expiry_us = UINT64_MAX };
	memcpy(entry->name, name, strlen(name) + 1);
	newest = entry;
	pthread_mutex_unlock(&lock);
	entry->failure = getaddrinfo(name, NULL, &hints, &entry->addresses);
	pthread_mutex_lock(&lock);
	entry->expiry_us = clock_now_us() + (entry->failure ? FAILURE_TTL_US : ANSWER_TTL_US);
	pthread_cond_broadcast(&finished);
	return entry;
}

int lookup_host(struct arena *arena, const struct destination *host, struct destinations *out,
                struct error *err)
{
	pthread_mutex_lock(&lock);

	struct entry *entry = find_entry(host->name);
	if (entry)
		entry->users++;
	else
		entry = add_entry(host->name);
	while (entry->expiry_us == UINT64_MAX)
		pthread_cond_wait(&finished, &lock);
	for (const struct addrinfo *one = entry->addresses; one; one = one->ai_next)
		*LIST_ADD(arena, out) =
			(struct destination){ .range = range_of(one->ai_addr), .port = host->port };

	int failure = entry->failure;
	entry->users--;
	pthread_mutex_unlock(&lock);
	if (failure)
		return error_set(err, ERROR_NOT_FOUND, "the host could not look up %s: %s",
		                 host->name, gai_strerror(failure));
	return 0;
}
