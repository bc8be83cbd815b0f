/* proc_text_fuzz.c - any text reads safely as each file of /proc, and no name that a program gives
 * itself changes what is read of it. */
#include <string.h>

#include "base/arena.h"
#include "fuzz.h"
#include "jail/watchdog/proc_text.h"

static void read_as_line(const char *line, struct fdinfo *sum)
{
	uint64_t bytes;

	proc_parse_mapping(line, 1, &(struct mapping){ 0 });
	proc_add_fdinfo(line, sum);
	proc_is_pending_connection(line);
	proc_parse_tcp_orphan(line, &bytes);
}

static void read_as_name(struct arena *arena, const char *name)
{
	const char *text = arena_format(
		arena, "7 (%.15s) S 3 7 7 0 -1 0 0 0 0 0 11 12 13 14 20 0 5 0 900 0 0 0\n", name);
	struct proc_stat seen;

	if (proc_parse_stat(text, &seen) < 0 || seen.state != 'S' || seen.parent != 3 ||
	    seen.user != 11 || seen.threads != 5 || seen.start != 900)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = { 0 };
	/* Not from the arena, so that the sanitizer sees a read past the end. */
	AUTO_FREE char *text = strndup((const char *)data, size);
	struct fdinfo sum = { 0 };
	uint64_t number;

	proc_parse_stat(text, &(struct proc_stat){ 0 });
	proc_parse_status(text, &(struct proc_status){ 0 });
	proc_parse_anon_share(text, &number);
	proc_parse_unix_count(text, &number);
	read_as_name(&arena, text);
	for (char *rest = text; rest;) {
		AUTO_FREE char *line = strdup(strsep(&rest, "\n"));
		read_as_line(line, &sum);
	}
	return 0;
}
