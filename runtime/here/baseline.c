/* baseline.c - what the host had at each changed path when the sandbox changed it.
 *
 * A value is the host's identity. For a mere copy, "=" and the copy's own identity follow.
 * A deleted directory has a second entry, whose path ends in a slash. */
#include "here/baseline.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "here/git_files.h"
#include "here/git_index.h"

static const char header[] = "tuckbox-baseline 1";
static const char indexes_header[] = "tuckbox-indexes 1";

/* The identity of no file that can exist. */
static const char changed_meanwhile[] = "?";

/* Differs once a file was changed or replaced. That of a directory is its mode alone. */
struct identity {
	char text[80];
};

static struct identity identity_of(const struct stat *seen)
{
	struct identity identity;

	if (!seen->st_mode || S_ISDIR(seen->st_mode))
		snprintf(identity.text, sizeof(identity.text), "%o", seen->st_mode);
	else
		snprintf(identity.text, sizeof(identity.text),
		         "%" PRIx64 " %" PRIx64 " %" PRIx64 ".%x", (uint64_t)seen->st_ino,
		         (uint64_t)seen->st_size, (uint64_t)seen->st_ctim.tv_sec,
		         (unsigned)seen->st_ctim.tv_nsec);
	return identity;
}

/* After its header the file has three lines for each index: its path, identity and digest. */
int baseline_save_indexes(const char *file, int top_fd, const struct strings *paths,
                          struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	const char *old = git_read_file(&arena, AT_FDCWD, file);
	struct stat seen;

	buffer_format(&text, "%s\n", indexes_header);
	for (size_t i = 0; i < paths->count; i++) {
		const char *path = paths->items[i];
		if (strchr(path, '\n') || fstatat(top_fd, path, &seen, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		const char *key = arena_format(&arena, "%s\n%s\n", path, identity_of(&seen).text);
		const char *known = strstr(old, key);
		const char *staged =
			known ? known + strlen(key)
			      : arena_text(&arena, git_index_digest_file(top_fd, path).text);
		if (*staged)
			buffer_format(&text, "%s%.*s\n", key, SHA256_HEX_SIZE, staged);
	}
	return strcmp(text.data, old) == 0 ? 0 : file_replace(file, text.data, text.size, err);
}

void baseline_load_indexes(struct baseline *baseline, const char *file)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct strings lines = { 0 };

	strings_split(&arena, &lines, git_read_file(&arena, AT_FDCWD, file), "\n");
	for (size_t i = 1; i + 2 < lines.count && strcmp(lines.items[0], indexes_header) == 0;
	     i += 3)
		string_map_set(&baseline->values, lines.items[i], lines.items[i + 2]);
}

int baseline_load(struct baseline *baseline, const char *path, struct error *err)
{
	const struct buffer *stored = &baseline->stored;

	buffer_add(&baseline->next, header, sizeof(header));
	if (file_read(AT_FDCWD, path, INT32_MAX, &baseline->stored, err) < 0) {
		buffer_add(&baseline->stored, header, sizeof(header));
		return err->errnum == ENOENT ? 0 : -1;
	}
	if (stored->size < sizeof(header) || strcmp(stored->data, header) != 0)
		return error_set(err, ERROR_UNSUPPORTED,
		                 "%s is damaged, or from a later tuckbox; upgrade, or run "
		                 "`tuckbox changes discard`",
		                 path);

	const char *end = stored->data + stored->size;
	for (const char *key = stored->data + sizeof(header), *value;
	     key < end && (value = key + strlen(key) + 1) < end; key = value + strlen(value) + 1)
		string_map_set(&baseline->values, key, value);
	return 0;
}

int baseline_save(const struct baseline *baseline, const char *path, struct error *err)
{
	if (buffer_equals(&baseline->stored, &baseline->next))
		return 0;
	return file_replace(path, baseline->next.data, baseline->next.size, err);
}

void baseline_free(struct baseline *baseline)
{
	string_map_free(&baseline->values);
	buffer_free(&baseline->stored);
	buffer_free(&baseline->next);
}

static bool is_newer(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

static bool has_host_identity(const char *value, const char *identity)
{
	return strcspn(value, "=") == strlen(identity) &&
	       strncmp(value, identity, strlen(identity)) == 0;
}

bool baseline_note_change(struct baseline *baseline, const char *path, const struct stat *host,
                          const char *staged)
{
	const struct identity identity = identity_of(host);
	const char *now = *staged ? staged : identity.text;
	const char *value = string_map_get(&baseline->values, path);

	if (!value)
		value = !S_ISDIR(host->st_mode) && is_newer(host->st_ctim, baseline->last_start)
		                ? changed_meanwhile
		                : now;
	buffer_format(&baseline->next, "%s%c%.*s%c", path, 0, (int)strcspn(value, "="), value, 0);
	return !has_host_identity(value, now);
}

void baseline_set_conflict(struct baseline *baseline, const char *path)
{
	string_map_set(&baseline->values, path, changed_meanwhile);
}

static bool was_deleted_above(const struct baseline *baseline, const char *path)
{
	AUTO_ARENA struct arena arena = { 0 };

	for (const char *slash = path; (slash = strchr(slash, '/'));)
		if (string_map_get(&baseline->values,
		                   arena_copy(&arena, path, (size_t)(++slash - path))))
			return true;
	return false;
}

/* The host has added whatever is new in a directory that was deleted before. Times would not tell:
 * the files of a directory keep theirs when it is moved. */
bool baseline_note_deletion(struct baseline *baseline, const char *path, const struct stat *host,
                            const char *staged)
{
	if (!string_map_get(&baseline->values, path) && was_deleted_above(baseline, path))
		baseline_set_conflict(baseline, path);
	if (S_ISDIR(host->st_mode))
		buffer_format(&baseline->next, "%s/%c%c", path, 0, 0);
	return baseline_note_change(baseline, path, host, staged);
}

bool baseline_had_staged(const struct baseline *baseline, const char *path, const char *staged)
{
	return strcmp(string_map_get(&baseline->values, path) ?: "", staged) == 0;
}

void baseline_note_copy(struct baseline *baseline, const char *path, const struct stat *host,
                        const struct stat *upper)
{
	buffer_format(&baseline->next, "%s%c%s=%s%c", path, 0, identity_of(host).text,
	              identity_of(upper).text, 0);
}

enum copy_state baseline_find_copy(const struct baseline *baseline, const char *path,
                                   const struct stat *host, const struct stat *upper)
{
	const char *value = string_map_get(&baseline->values, path);
	const char *copy = value ? strchr(value, '=') : NULL;

	if (!copy || strcmp(copy + 1, identity_of(upper).text) != 0)
		return COPY_NONE;
	return has_host_identity(value, identity_of(host).text) ? COPY_CURRENT : COPY_OUTDATED;
}
