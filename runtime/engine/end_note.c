/* end_note.c - the file of an end note: "VERSION LAST_PROCESS_ID REASON". */
#include "engine/end_note.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "engine/monitor_client.h"

#define NOTES_DIR "end-notes"
#define NOTE_VERSION "1 "

static const char *path_of(struct arena *arena, const struct paths *paths, const char *name)
{
	return arena_format(arena, "%s/" NOTES_DIR "/%s", paths->runtime, session_id(name).text);
}

struct end_note end_note_read(const struct paths *paths, const char *name)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct end_note note = { 0 };
	char text[512], *rest;

	if (file_peek(AT_FDCWD, path_of(&arena, paths, name), text, sizeof(text)) <= 0 ||
	    strncmp(text, NOTE_VERSION, strlen(NOTE_VERSION)) != 0)
		return note;
	note.last_process_id = (uint32_t)strtoul(text + strlen(NOTE_VERSION), &rest, 10);
	snprintf(note.reason, sizeof(note.reason), "%s", rest + (*rest == ' '));
	return note;
}

void end_note_write(const struct paths *paths, const char *name, uint32_t last_process_id,
                    const char *reason)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct error ignored;

	if (paths_make(arena_format(&arena, "%s/" NOTES_DIR, paths->runtime), &ignored) < 0)
		return;

	AUTO_CLOSE int fd =
		open(path_of(&arena, paths, name), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd >= 0)
		dprintf(fd, NOTE_VERSION "%u %s", last_process_id, reason);
}

void end_note_remove(const struct paths *paths, const char *name)
{
	AUTO_ARENA struct arena arena = { 0 };

	unlink(path_of(&arena, paths, name));
}
