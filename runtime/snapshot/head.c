/* head.c - the record that makes a session. It is text, so that a person can read it. */
#include "snapshot/head.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "engine/monitor_client.h"
#include "snapshot/format.h"

void head_format(const struct head *head, struct buffer *out)
{
	format_begin(out, "session");
	buffer_format(out, "name %s\nfamily %s\n", head->name, head->family.text);
	for (size_t i = 0; i < head->count; i++) {
		const struct revision *revision = &head->items[i];
		buffer_format(out,
		              "revision %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %s %s\n",
		              revision->number, revision->time_ms, revision->files, revision->bytes,
		              digest_hex(&revision->snapshot).text, revision->note);
	}

	struct digest checksum = digest_of(out->data, out->size);
	buffer_format(out, "sha256 %s\n", digest_hex(&checksum).text);
}

static bool parse_number(char **rest, uint64_t *out)
{
	const char *word = strsep(rest, " ");

	if (!*rest || strlen(word) > 18)
		return false;
	*out = strtoull(word, NULL, 10);
	return word[strspn(word, "0123456789")] == '\0';
}

static bool parse_revision(char *rest, struct revision *out)
{
	if (!parse_number(&rest, &out->number) || !parse_number(&rest, &out->time_ms) ||
	    !parse_number(&rest, &out->files) || !parse_number(&rest, &out->bytes) ||
	    !digest_parse(strsep(&rest, " "), &out->snapshot) || !rest ||
	    rest[strspn(rest, "abcdefghijklmnopqrstuvwxyz0123456789 ")])
		return false;
	snprintf(out->note, sizeof(out->note), "%s", rest);
	return true;
}

/* The rest of the next line, if it starts with `word`. */
static char *take_line(char **text, const char *word)
{
	if (!*text || strncmp(*text, word, strlen(word)) != 0)
		return NULL;
	return strsep(text, "\n") + strlen(word);
}

static bool parse_lines(char *text, struct head *out)
{
	const char *name = take_line(&text, "name "), *family = take_line(&text, "family ");
	struct error ignored;
	uint64_t last = 0;

	if (!name || session_check_name(name, &ignored) < 0 || !family || !sha256_is_hex(family))
		return false;
	out->name = name;
	memcpy(out->family.text, family, sizeof(out->family.text));
	for (char *line; (line = take_line(&text, "revision "));) {
		struct revision *revision = LIST_ADD(&out->arena, out);
		if (!parse_revision(line, revision) || revision->number <= last)
			return false;
		last = revision->number;
	}
	return out->count > 0;
}

int head_parse(const struct buffer *text, struct head *out, struct error *err)
{
	AUTO_BUFFER struct buffer again = { 0 };
	int start = format_check(text, "session", err);

	if (start < 0)
		return -1;
	/* Writing it again checks the checksum, and leaves no second way to spell a head. */
	if (parse_lines(arena_text(&out->arena, text->data + start), out))
		head_format(out, &again);
	if (buffer_equals(&again, text))
		return 0;
	head_free(out);
	return format_damaged(err, "its list of revisions fails its checksum");
}

static int load_from(struct store *store, const char *folder, const char *id, struct head *out,
                     struct buffer *text, struct error *err)
{
	int found = store_get(store, folder, id, text, err);

	if (found == STORE_ABSENT)
		buffer_free(text);
	if (found <= 0)
		return found;
	if (head_parse(text, out, err) < 0)
		return -1;
	if (strcmp(session_id(out->name).text, id) == 0)
		return 1;
	head_free(out);
	return format_damaged(err, "its list of revisions is another session's");
}

int head_load(struct store *store, const char *id, struct head *out, struct buffer *text,
              struct error *err)
{
	AUTO_BUFFER struct buffer backup = { 0 };
	struct error backup_failure;
	int found = load_from(store, HEADS_FOLDER, id, out, text, err);

	if (found > 0 || (found < 0 && err->errnum != EBADMSG))
		return found;

	int backed_up = load_from(store, BACKUPS_FOLDER, id, out, &backup, &backup_failure);
	if (found < 0 || backed_up == STORE_ABSENT)
		return found;
	if (backed_up < 0 && backup_failure.errnum != EBADMSG) {
		*err = backup_failure;
		return -1;
	}

	/* A reader without the lease can be overtaken by the session's first save. */
	found = store_get(store, HEADS_FOLDER, id, &backup, err);
	if (found <= 0)
		return found < 0 ? -1 : format_damaged(err, "its list of revisions is missing");
	head_free(out);
	return head_load(store, id, out, text, err);
}

const struct revision *head_newest(const struct head *head)
{
	return head->count ? &head->items[head->count - 1] : NULL;
}

void head_free(struct head *head)
{
	arena_free(&head->arena);
	*head = (struct head){ 0 };
}
