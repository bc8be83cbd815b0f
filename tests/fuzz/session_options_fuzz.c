/* session_options_fuzz.c - any stored options read safely, and what is then stored reads again. */
#include <unistd.h>

#include "engine/session_options.h"
#include "fuzz.h"

static int amend(struct arena *arena, const struct settings *settings, const struct buffer *stored,
                 struct buffer *changed)
{
	struct request request = { .session = "s" };
	struct error err;

	if (session_options_store(&settings->paths, request.session, stored, &err) < 0)
		abort();
	return session_options_apply(arena, settings, OPEN_AMEND, &request, changed, &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer changed = { 0 };
	const struct buffer input = { .data = (char *)data, .size = size };
	char state[] = "/dev/shm/tuckbox-fuzz.XXXXXX";
	struct settings settings;
	struct error err;

	if (size == 0)
		return 0;
	if (settings_read(&arena, (const char *[]){ NULL }, &settings, &err) < 0 || !mkdtemp(state))
		abort();
	settings.paths.state = settings.paths.config = state;
	if (amend(&arena, &settings, &input, &changed) == 0 &&
	    amend(&arena, &settings, &changed, NULL) < 0)
		abort();
	session_options_remove(&settings.paths, "s", &err);
	rmdir(arena_format(&arena, "%s/session-options", state));
	rmdir(state);
	return 0;
}
