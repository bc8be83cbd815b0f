/* baseline.c - what the host had at each changed path when the sandbox changed it.
 *
 * A value is the host's identity. For a mere copy, "=" and the copy's own identity follow. */
#include "here/baseline.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"

static const char header[] = "tuckbox-baseline 1";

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

static bool has_host_identity(const char *value, const struct stat *host)
{
	const struct identity now = identity_of(host);

	return strcspn(value, "=") == strlen(now.text) &&
	       strncmp(value, now.text, strlen(now.text)) == 0;
}

bool baseline_note_change(struct baseline *baseline, const char *path, const struct stat *host)
{
	const struct identity now = identity_of(host);
	const char *value = string_map_get(&baseline->values, path);

	if (!value)
		value = !S_ISDIR(host->st_mode) && is_newer(host->st_ctim, baseline->last_start)
		                ? changed_meanwhile
		                : now.text;
	buffer_format(&baseline->next, "%s%c%.*s%c", path, 0, (int)strcspn(value, "="), value, 0);
	return !has_host_identity(value, host);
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
	return has_host_identity(value, host) ? COPY_CURRENT : COPY_OUTDATED;
}
