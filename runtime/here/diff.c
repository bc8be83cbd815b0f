/* diff.c - the changes as a unified diff. */
#include "here/diff.h"

#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "here/escape.h"
#include "here/line_diff.h"
#include "here/listing.h"

enum { CONTEXT_LINES = 3, MAX_TEXT_BYTES = 64 << 20, BINARY_PROBE_BYTES = 8000 };

#define BOLD "1"
#define RED "31"
#define GREEN "32"
#define YELLOW "33"
#define CYAN "36"

/* The host's file, or the pending one. */
struct side {
	mode_t mode;
	struct buffer content;
	bool too_large;
	struct lines lines;
};

static void free_side(struct side *side)
{
	buffer_free(&side->content);
}

static void print_line(const char *colour, const char *prefix, const char *text, size_t size)
{
	static int has_colour = -1;
	AUTO_BUFFER struct buffer line = { 0 };

	if (has_colour < 0)
		has_colour = isatty(STDOUT_FILENO) && !*(getenv("NO_COLOR") ?: "");
	buffer_add_text(&line, prefix);
	escape_content(&line, text, size);
	if (colour && has_colour)
		printf("\033[%sm%s\033[m\n", colour, line.data);
	else
		puts(line.data);
}

static void print_heading(const char *colour, const char *text)
{
	print_line(colour, text, "", 0);
}

static void print_content(const char *colour, const char *prefix, const struct line *line)
{
	bool ends = line->text[line->size - 1] == '\n';

	print_line(colour, prefix, line->text, line->size - ends);
	if (!ends)
		puts("\\ No newline at end of file");
}

static bool is_changed(const struct lines *lines, size_t index)
{
	return index < lines->count && lines->items[index].changed;
}

/* `from` and `to` are indexes of the old lines and of the new. */
static void print_hunk(const struct lines *old, const struct lines *new, const size_t from[2],
                       const size_t to[2])
{
	char heading[96];

	snprintf(heading, sizeof(heading), "@@ -%zu,%zu +%zu,%zu @@", from[0] + (to[0] > from[0]),
	         to[0] - from[0], from[1] + (to[1] > from[1]), to[1] - from[1]);
	print_heading(CYAN, heading);
	for (size_t x = from[0], y = from[1]; x < to[0] || y < to[1];)
		if (is_changed(old, x))
			print_content(RED, "-", &old->items[x++]);
		else if (is_changed(new, y))
			print_content(GREEN, "+", &new->items[y++]);
		else
			print_content(NULL, " ", &old->items[x++]), y++;
}

static void print_hunks(const struct lines *old, const struct lines *new)
{
	size_t from[2], x = 0, y = 0, common = 0;
	bool in_hunk = false;

	while (x < old->count || y < new->count || in_hunk) {
		bool at_end = x == old->count && y == new->count;
		if (is_changed(old, x) || is_changed(new, y)) {
			if (!in_hunk) {
				from[0] = x - MIN(common, CONTEXT_LINES);
				from[1] = y - MIN(common, CONTEXT_LINES);
			}
			++*(is_changed(old, x) ? &x : &y);
			in_hunk = true;
			common = 0;
		} else if (in_hunk && (at_end || common == (size_t)2 * CONTEXT_LINES)) {
			size_t excess = common - MIN(common, CONTEXT_LINES);
			print_hunk(old, new, from, (size_t[]){ x - excess, y - excess });
			in_hunk = false;
		} else {
			x++, y++, common++;
		}
	}
}

/* A link's content is its target. */
static int read_side(struct arena *arena, int top_fd, const char *path, struct side *side,
                     struct error *err)
{
	struct stat seen;

	buffer_add_text(&side->content,
	                S_ISLNK(side->mode) ? changes_read_link(arena, top_fd, path) : "");
	if (!S_ISREG(side->mode))
		return 0;
	AUTO_CLOSE int fd = file_open_beneath(top_fd, path, O_RDONLY | O_NONBLOCK, 0);
	if (fd < 0 || fstat(fd, &seen) < 0)
		return error_errno(err, "open %.400s", path);
	side->too_large = seen.st_size > MAX_TEXT_BYTES;
	return side->too_large ? 0 : file_read_fd(fd, MAX_TEXT_BYTES, &side->content, err);
}

static bool is_binary(const struct side *side)
{
	return memchr(side->content.data, '\0', MIN(side->content.size, BINARY_PROBE_BYTES));
}

static mode_t shown_mode(mode_t mode)
{
	return S_ISLNK(mode) ? S_IFLNK : mode & (S_IFMT | ACCESSPERMS);
}

static void print_header(struct arena *arena, const struct change *change, const char *name)
{
	mode_t old = shown_mode(change->old_mode), new = shown_mode(change->new_mode);

	if (change->held)
		print_heading(YELLOW, arena_format(arena, "# %s is held: %s", name, change->held));
	if (change->conflict)
		print_heading(YELLOW,
		              arena_format(arena, "# %s has changed on the host too", name));
	print_heading(BOLD, arena_format(arena, "diff --git a/%s b/%s", name, name));
	if (!old || !new)
		print_heading(BOLD, arena_format(arena, "%s file mode %06o",
		                                 old ? "deleted" : "new", old | new));
	else if (old != new)
		print_heading(BOLD, arena_format(arena, "old mode %06o\nnew mode %06o", old, new));
}

static int print_change(const struct project *project, const struct change *change, bool as_text,
                        struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer name = { 0 };
	AUTO_CLOSE int host_fd = changes_open_host(change->tree);
	AUTO_CLOSE int upper_fd = changes_open_upper(change->tree);
	__attribute__((cleanup(free_side))) struct side old = { .mode = change->old_mode },
							new = { .mode = change->new_mode };

	if (read_side(&arena, host_fd, change->path, &old, err) < 0 ||
	    read_side(&arena, upper_fd, change->path, &new, err) < 0)
		return -1;
	escape_name(&name, listing_path(&arena, project, change, strlen(change->path)));
	print_header(&arena, change, name.data);
	if (old.too_large || new.too_large) {
		puts("The file is larger than 64 MiB, and is not shown");
	} else if (buffer_equals(&old.content, &new.content)) {
		return 0;
	} else if (!as_text && (is_binary(&old) || is_binary(&new))) {
		puts("Binary files differ; --text shows them");
	} else {
		/* patch(1) would take a space for the end of the name. */
		buffer_add_text(&name, strchr(name.data, ' ') ? "\t" : "");
		print_heading(BOLD, old.mode ? arena_format(&arena, "--- a/%s", name.data)
		                             : "--- /dev/null");
		print_heading(BOLD, new.mode ? arena_format(&arena, "+++ b/%s", name.data)
		                             : "+++ /dev/null");
		old.lines = lines_split(&arena, old.content.data, old.content.size);
		new.lines = lines_split(&arena, new.content.data, new.content.size);
		lines_compare(&old.lines, &new.lines);
		print_hunks(&old.lines, &new.lines);
	}
	return 0;
}

/* As in git, a change of type is a deletion and then an addition. */
static int print_by_type(const struct project *project, const struct change *change, bool as_text,
                         struct error *err)
{
	struct change deletion = *change, addition = *change;

	if (change->kind != CHANGE_MODIFIED || !((change->old_mode ^ change->new_mode) & S_IFMT))
		return print_change(project, change, as_text, err);
	deletion.new_mode = addition.old_mode = 0;
	return print_change(project, &deletion, as_text, err) < 0
	               ? -1
	               : print_change(project, &addition, as_text, err);
}

int diff_print(const struct project *project, const struct changes *changes, bool as_text,
               struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct changes summed = { 0 };

	for (size_t i = 0; i < changes->count; i++) {
		const struct change *change = &changes->items[i];
		if (change->group_size)
			*LIST_ADD(&arena, &summed) = *change;
		else if ((!change_is_directory(change) || change->kind == CHANGE_MODIFIED) &&
		         print_by_type(project, change, as_text, err) < 0)
			return -1;
	}
	if (summed.count) {
		print_heading(YELLOW, "# Not shown unless named:");
		listing_print_rows(project, &summed, SIZE_MAX, stdout);
	}
	return 0;
}
