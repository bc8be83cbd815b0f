/* templates.c - the templates that callers have made, kept for the runs that may share them. */
#include "keeper/templates.h"

#include <poll.h>
#include <string.h>
#include <sys/pidfd.h>

#include "base/clock.h"
#include "contract/template.h"

enum {
	MAX_ENTRIES = 64,
	MAKING_US = 10000000, /* the longest that other callers wait for the one who makes it */
	RETRY_US = 60000000,  /* before one that could not be made or kept is tried again */
	UNUSED_US = 600000000,
};

struct template_entry {
	struct template_entry *next; /* used less recently */
	struct buffer key;
	int fd;       /* -1 if there is no template */
	int maker_fd; /* a pidfd of the caller who is making it, or -1 */
	uint64_t bytes;
	uint64_t since_us; /* when the template was last used, or else last tried */
};

/* Finds or adds it, and puts it first. */
static struct template_entry *use_entry(struct keeper *keeper, const struct buffer *key)
{
	struct template_entry **link = &keeper->templates, *entry;

	while ((entry = *link) && !buffer_equals(&entry->key, key))
		link = &entry->next;
	if (entry) {
		*link = entry->next;
	} else {
		entry = keeper_alloc(sizeof(*entry));
		entry->fd = entry->maker_fd = -1;
		buffer_add(&entry->key, key->data, key->size);
	}
	entry->next = keeper->templates;
	return keeper->templates = entry;
}

int templates_serve_find(struct keeper *keeper, const struct client *client, uint64_t room_bytes,
                         struct error *err)
{
	struct template_entry *entry = use_entry(keeper, &client->request.body);
	struct template_advice advice = { 0 };
	uint64_t now_us = clock_now_us();
	bool maker_has_gone = poll(&(struct pollfd){ entry->maker_fd, POLLIN, 0 }, 1, 0) > 0;

	if (entry->fd >= 0) {
		entry->since_us = now_us;
	} else if (!entry->since_us || maker_has_gone) {
		close_slot(&entry->maker_fd);
		entry->since_us = now_us;
		advice.make_bytes = room_bytes > TEMPLATE_LIBRARY_BYTES ? room_bytes : 0;
		if (advice.make_bytes)
			entry->maker_fd = pidfd_open(channel_peer_pid(client->fd), 0);
	} else {
		advice.ask_again = entry->maker_fd >= 0 && now_us < entry->since_us + MAKING_US;
	}
	return channel_send_fds(client->fd, ANSWER, &advice, sizeof(advice), &entry->fd,
	                        entry->fd >= 0, err);
}

int templates_serve_keep(struct keeper *keeper, struct client *client, struct error *err)
{
	struct template_entry *entry = use_entry(keeper, &client->request.body);
	struct stat file;

	close_slot(&entry->maker_fd);
	entry->since_us = clock_now_us();
	if (entry->fd < 0 && client->request.fd_count &&
	    fstat(client->request.fds[0], &file) == 0) {
		entry->fd = take_fd(&client->request.fds[0]);
		entry->bytes = (uint64_t)file.st_size;
	}
	return channel_send(client->fd, ANSWER, NULL, 0, err);
}

static void remove_entry(struct template_entry **link)
{
	struct template_entry *entry = *link;

	*link = entry->next;
	close_slot(&entry->fd);
	close_slot(&entry->maker_fd);
	buffer_free(&entry->key);
	free(entry);
}

int templates_serve_drop(struct keeper *keeper, const struct client *client, struct error *err)
{
	const struct buffer *start = &client->request.body;

	for (struct template_entry **link = &keeper->templates, *entry; (entry = *link);)
		if (start->size && start->size <= entry->key.size &&
		    memcmp(start->data, entry->key.data, start->size) == 0)
			remove_entry(link);
		else
			link = &entry->next;
	return channel_send(client->fd, ANSWER, NULL, 0, err);
}

uint64_t templates_trim(struct keeper *keeper, uint64_t room_bytes)
{
	uint64_t now_us = clock_now_us(), bytes = 0, count = 0;

	for (struct template_entry **link = &keeper->templates, *entry; (entry = *link);) {
		/* Its entry stays for a while, or templates that do not fit together would be made
		 * again for every run. */
		if (bytes + entry->bytes > room_bytes) {
			close_slot(&entry->fd);
			entry->bytes = 0;
		}
		if (++count <= MAX_ENTRIES &&
		    now_us < entry->since_us + (entry->fd >= 0 ? UNUSED_US : RETRY_US)) {
			bytes += entry->bytes;
			link = &entry->next;
			continue;
		}
		remove_entry(link);
	}
	return bytes;
}
