/* package_files.c - reading the files that list packages, for a caller who may name host files.
 *
 * Their text becomes part of the request, and so of the layer's key. The installer in the sandbox
 * is the one to make sense of it. */
#include <string.h>

#include "base/file.h"
#include "engine/packages.h"

#define BLANKS " \t\r"

enum { LIST_MAX_BYTES = 4 << 20, MAX_INCLUDES = 64 };

/* The files of one list. Whoever wrote it may be untrusted, and an installer's errors quote their
 * input, so what it includes must lie in or below its own directory. */
struct reader {
	struct arena *arena;
	int dir_fd;
	unsigned includes;
};

/* PowerShell writes UTF-16 for `pip freeze > FILE`. Outside comments, such a list is ASCII. */
static const char *decode(struct arena *arena, const struct buffer *bytes)
{
	if (bytes->size < 2 || memcmp(bytes->data, "\xff\xfe", 2) != 0)
		return strlen(bytes->data) == bytes->size
		               ? arena_text(arena, file_skip_mark(bytes->data))
		               : NULL;
	char *text = arena_alloc(arena, bytes->size / 2);
	for (size_t i = 2; i + 1 < bytes->size; i += 2)
		text[i / 2 - 1] =
			(char)(bytes->data[i + 1] || bytes->data[i] < 1 ? '?' : bytes->data[i]);
	return text;
}

/* Closes `fd`. Returns NULL on failure, which includes an `fd` of -1. */
static const char *read_text(struct arena *arena, int fd, const char *path, struct error *err)
{
	AUTO_CLOSE int file = fd;
	AUTO_BUFFER struct buffer bytes = { 0 };
	const char *text = NULL;

	if (file < 0 && (errno == EXDEV || errno == ELOOP))
		error_set(
			err, ERROR_REFUSED,
			"%s is a link or lies outside the list's directory; give it a --pkg of its "
			"own, and take out the line that includes it",
			path);
	else if (file < 0)
		error_errno(err, "open %s", path);
	else if (file_read_fd(file, LIST_MAX_BYTES, &bytes, err) < 0)
		error_wrap(err, "%s", path);
	else if (!(text = decode(arena, &bytes)))
		error_set(err, ERROR_INVALID, "%s is not text; save it as UTF-8", path);
	return text;
}

/* The directory part of `path` with its slash, or "". */
static const char *directory_of(struct arena *arena, const char *path)
{
	const char *slash = strrchr(path, '/');

	return arena_copy(arena, path, slash ? (size_t)(slash - path) + 1 : 0);
}

/* The FILE of a line "-r FILE", or NULL. */
static const char *included_by(struct arena *arena, const char *line)
{
	static const char *const options[] = { "--requirement", "-r" };

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		if (strncmp(line, options[i], strlen(options[i])) != 0)
			continue;
		line += strlen(options[i]);
		line += strspn(line, BLANKS "=");
		return arena_copy(arena, line, strcspn(line, BLANKS));
	}
	return NULL;
}

/* Leaves out comments and blank lines, so that a change to them needs no new layer. */
static int add_requirements(struct reader *reader, const char *text, const char *dir,
                            struct buffer *out, struct error *err)
{
	struct arena *arena = reader->arena;
	struct strings lines = { 0 };

	strings_split(arena, &lines, text, "\r\n");
	for (size_t i = 0; i < lines.count; i++) {
		const char *line = lines.items[i] + strspn(lines.items[i], BLANKS);
		const char *name = included_by(arena, line);
		if (!name && line[0] && line[0] != '#')
			buffer_format(out, "%s\n", line);
		if (!name)
			continue;
		if (++reader->includes > MAX_INCLUDES)
			return error_set(err, ERROR_INVALID,
			                 "more than %d files are included; does %s include itself?",
			                 MAX_INCLUDES, name);

		const char *path = arena_format(arena, "%s%s", name[0] == '/' ? "" : dir, name);
		const char *more = read_text(
			arena, file_open_beneath(reader->dir_fd, path, O_RDONLY | O_NONBLOCK, 0),
			path, err);
		if (!more ||
		    add_requirements(reader, more, directory_of(arena, path), out, err) < 0)
			return -1;
	}
	return 0;
}

static int take_requirements(struct reader *reader, const char *text, struct strings *specs,
                             struct error *err)
{
	AUTO_BUFFER struct buffer entry = { 0 };

	buffer_add_text(&entry, "requirements.txt\n");
	if (add_requirements(reader, text, "", &entry, err) < 0)
		return -1;
	strings_add(reader->arena, specs, arena_text(reader->arena, entry.data));
	return 0;
}

/* With the lock file beside it, if there is one. */
static int take_manifest(struct reader *reader, const char *text, struct strings *specs,
                         struct error *err)
{
	const char *lock = "package-lock.json";
	int fd = file_open_beneath(reader->dir_fd, lock, O_RDONLY | O_NONBLOCK, 0);

	strings_add(reader->arena, specs, arena_format(reader->arena, "package.json\n%s", text));
	if (fd < 0 && errno == ENOENT)
		return 0;
	text = read_text(reader->arena, fd, lock, err);
	if (!text)
		return -1;
	strings_add(reader->arena, specs, arena_format(reader->arena, "%s\n%s", lock, text));
	return 0;
}

/* A few packages have names that end in .txt. */
static bool is_requirements(const char *spec)
{
	const char *suffix = strrchr(spec, '.');

	return suffix && strcasecmp(suffix, ".txt") == 0 && spec[0] != '@' &&
	       (strchr(spec, '/') || strcasestr(spec, "requirements") || access(spec, F_OK) == 0);
}

static int take_spec(struct arena *arena, const char *spec, struct strings *specs,
                     struct error *err)
{
	const char *dir = directory_of(arena, spec);
	bool manifest = strcmp(spec + strlen(dir), "package.json") == 0;

	if (!manifest && !is_requirements(spec)) {
		strings_add(arena, specs, spec);
		return 0;
	}
	const char *text = read_text(arena, open(spec, O_RDONLY | O_CLOEXEC | O_NOCTTY), spec, err);
	if (!text)
		return -1;

	AUTO_CLOSE int dir_fd = open(dir[0] ? dir : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct reader reader = { .arena = arena, .dir_fd = dir_fd };
	if ((manifest ? take_manifest : take_requirements)(&reader, text, specs, err) < 0)
		return error_wrap(err, "%s", spec);
	return 0;
}

int packages_read_files(struct arena *arena, struct strings *packages, struct error *err)
{
	struct strings specs = { 0 };

	for (size_t i = 0; i < packages->count; i++)
		if (take_spec(arena, packages->items[i], &specs, err) < 0)
			return -1;
	*packages = specs;
	return 0;
}
