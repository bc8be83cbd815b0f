/* private.c - a server for the one program that started it. */
#include "http/private.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "api/sibling.h"

/* A socket's path is short, which $TMPDIR and $TUCKBOX_HOME need not be. */
struct private_names private_choose_names(struct arena *arena)
{
	const char *name = arena_format(arena, "tuckbox-%08x%08x", arc4random(), arc4random());

	return (struct private_names){ arena_format(arena, "unix:" P_tmpdir "/%s", name),
		                       arena_format(arena, "%s-", name) };
}

static void *await_end(void *context)
{
	char byte;

	while (TEMP_FAILURE_RETRY(read(STDIN_FILENO, &byte, 1)) > 0)
		continue;
	kill(getpid(), SIGTERM);
	kill(getpid(), SIGINT);
	return context;
}

int private_watch_owner(struct error *err)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, await_end, NULL);
	if (errno)
		return error_errno(err, "start a thread");
	pthread_detach(thread);
	return 0;
}

void private_remove_sessions(const char *prefix)
{
	struct error ignored;
	json_auto_t *sessions = sibling_ask(
		(const char *[]){ "tuckbox-session", "session", "ls", "--json", NULL }, &ignored);

	for (size_t i = 0; i < json_array_size(sessions); i++) {
		const char *name = member_text_of(json_array_get(sessions, i), "name");
		const char *argv[] = { "tuckbox-session", "session", "rm", "--json", name, NULL };

		if (strncmp(name, prefix, strlen(prefix)) == 0)
			json_decref(sibling_ask(argv, &ignored));
	}
}
