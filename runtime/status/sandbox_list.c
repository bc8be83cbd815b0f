/* sandbox_list.c - all of one user's sandboxes, from the keeper, the holders and the containers. */
#include "status/sandbox_list.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/spawn.h"
#include "engine/session_lock.h"
#include "sandbox/keeper.h"

static const char *const kind_names[] = { "run", "session", "container" };

int sandbox_list_ask_containers(const struct paths *paths, const char *verb, const char *id,
                                struct buffer *output, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *argv[] = { spawn_sibling(&arena, "tuckbox-docker"), "containers", verb, id,
		               NULL };
	int ends[2];

	if (access(arena_format(&arena, "%s/containers", paths->state), F_OK) < 0 ||
	    access(argv[0], F_OK) < 0)
		return 0;
	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(err, "create a pipe");

	AUTO_CLOSE int read_fd = ends[0];
	const int fds[] = { -1, ends[1], STDERR_FILENO };
	pid_t pid = spawn_start(&(struct spawn){ .argv = argv, .fds = fds, .fd_count = 3 }, err);
	close(ends[1]);
	if (pid < 0 || file_read_fd(read_fd, 64 << 20, output, err) < 0 ||
	    spawn_wait(pid, "tuckbox-docker", err) < 0)
		return error_wrap(err, "%s containers", verb);
	return 0;
}

static uint64_t ms_since(const char *unix_seconds)
{
	int64_t passed = (int64_t)time(NULL) - strtoll(unix_seconds, NULL, 10);

	return passed > 0 ? (uint64_t)passed * 1000 : 0;
}

static void add_container(struct arena *arena, const char *line, struct sandbox_list *roster)
{
	enum { ID, NAME, IMAGE, STATUS, EXIT_CODE, CREATED, FINISHED, MEMORY, FIELD_COUNT };
	struct strings fields = { 0 };

	strings_split(arena, &fields, line, "\t");
	if (fields.count < FIELD_COUNT)
		return;

	bool exited = strcmp(fields.items[STATUS], "exited") == 0;
	*LIST_ADD(arena, roster) = (struct member){
		.kind = MEMBER_CONTAINER,
		.container_id = fields.items[ID],
		.name = fields.items[NAME],
		.image = fields.items[IMAGE],
		.status = fields.items[STATUS],
		.age_ms = ms_since(fields.items[CREATED]),
		.status_ms = ms_since(fields.items[exited ? FINISHED : CREATED]),
		.memory_bytes = strtoull(fields.items[MEMORY], NULL, 10),
	};
}

/* A label has no room for every name, so a session's sandbox is labelled with the session's id. */
static void name_session(struct arena *arena, const char *id,
                         const struct session_lock_notes *notes, struct member *member)
{
	member->kind = MEMBER_SESSION;
	for (size_t i = 0; i < notes->count; i++) {
		const struct session_lock_note *note = &notes->items[i];
		bool leaving = note->idle && !note->live && !note->stranded;
		if (leaving || strcmp(session_id(note->name).text, id) != 0)
			continue;
		member->name = arena_text(arena, note->name);
		member->status = note->idle ? "idle" : "running";
		member->status_ms = (clock_now_us() - note->used_us) / 1000;
	}
}

static void add_sandbox(struct arena *arena, const struct sandbox_entry *entry,
                        const struct session_lock_notes *notes, struct sandbox_list *roster)
{
	static const char session[] = "session ", container[] = "container ";
	struct member member = { .name = "",
		                 .image = entry->image,
		                 .status = "running",
		                 .age_ms = entry->age_ms,
		                 .status_ms = entry->age_ms,
		                 .memory_bytes = entry->memory_bytes };

	if (strncmp(entry->label, session, strlen(session)) == 0)
		name_session(arena, entry->label + strlen(session), notes, &member);
	bool on_its_way_out = member.kind == MEMBER_SESSION && !*member.name;
	bool listed_elsewhere = strncmp(entry->label, container, strlen(container)) == 0;
	roster->spares += entry->spare;
	if (!entry->spare && !on_its_way_out && !listed_elsewhere)
		*LIST_ADD(arena, roster) = member;
}

int sandbox_list_load(struct arena *arena, const struct settings *settings,
                      struct sandbox_list *out, struct error *err)
{
	AUTO_BUFFER struct buffer containers = { 0 };
	struct sandbox_entries entries = { 0 };
	struct session_lock_notes notes = { 0 };
	struct strings lines = { 0 };

	if (keeper_list(arena, settings, &entries, err) < 0 ||
	    sandbox_list_ask_containers(&settings->paths, "list", NULL, &containers, err) < 0)
		return -1;
	session_lock_list(arena, &settings->paths, &notes);
	for (size_t i = 0; i < entries.count; i++)
		add_sandbox(arena, &entries.items[i], &notes, out);
	if (containers.size)
		strings_split(arena, &lines, containers.data, "\n");
	for (size_t i = 0; i < lines.count; i++)
		add_container(arena, lines.items[i], out);
	return 0;
}

bool member_is_up(const struct member *member)
{
	return strcmp(member->status, "running") == 0 || strcmp(member->status, "idle") == 0;
}

void sandbox_list_emit(struct buffer *json, const char *key, const struct sandbox_list *roster)
{
	emit_open(json, key, '[');
	for (size_t i = 0; i < roster->count; i++) {
		const struct member *member = &roster->items[i];
		emit_open(json, NULL, '{');
		emit_text(json, "kind", kind_names[member->kind]);
		emit_text(json, "name", member->name);
		emit_text(json, "status", member->status);
		emit_text(json, "image", member->image);
		emit_integer(json, "ageMs", (int64_t)member->age_ms);
		emit_integer(json, "memoryBytes", (int64_t)member->memory_bytes);
		emit_close(json, '}');
	}
	emit_close(json, ']');
}

static struct units_text format_age(uint64_t ms)
{
	static const uint64_t steps_ms[] = { 86400000, 3600000, 60000, 1000 };
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(steps_ms) && ms < 2 * steps_ms[i])
		i++;
	return units_format(UNIT_MS, ms - ms % steps_ms[i]);
}

void sandbox_list_print(const struct sandbox_list *roster)
{
	static const char format[] = "%-9s  %-7s  %5s  %6s  %-16s  %s\n";

	if (roster->count)
		printf(format, "KIND", "STATUS", "AGE", "MEMORY", "IMAGE", "NAME");
	for (size_t i = 0; i < roster->count; i++) {
		const struct member *member = &roster->items[i];
		printf(format, kind_names[member->kind], member->status,
		       format_age(member->age_ms).text,
		       member_is_up(member) ? units_format(UNIT_BYTES, member->memory_bytes).text
		                            : "-",
		       member->image, *member->name ? member->name : "-");
	}
}
