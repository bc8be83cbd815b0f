/* listing.c - the list of changes, for people and as JSON. */
#include "here/listing.h"

#include <string.h>

#include "base/json.h"
#include "here/escape.h"

enum { SUMMARY_ROWS = 8 };

static const char *const kind_names[CHANGE_KIND_COUNT] = { "added", "modified", "deleted" };

struct row {
	const char *path, *held;
	enum change_kind kind;
	bool conflict, is_sum;
	size_t files[CHANGE_KIND_COUNT]; /* of a sum */
};

struct rows {
	struct row *items;
	size_t count;
};

const char *listing_path(struct arena *arena, const struct project *project,
                         const struct change *change, size_t size)
{
	bool outside = change->tree != project->trees;

	return arena_format(arena, "%s%s%.*s", outside ? change->tree->path : "",
	                    outside && size ? "/" : "", (int)size, change->path);
}

static bool has_change_below(const struct changes *changes, size_t index)
{
	const char *path = changes->items[index].path;
	const char *next = index + 1 < changes->count ? changes->items[index + 1].path : "";

	return strncmp(path, next, strlen(path)) == 0 && next[strlen(path)] == '/';
}

static void make_rows(struct arena *arena, const struct project *project,
                      const struct changes *changes, struct rows *out)
{
	size_t sums[2] = { SIZE_MAX, SIZE_MAX }; /* the last sum that is not held, and that is */

	for (size_t i = 0; i < changes->count; i++) {
		const struct change *change = &changes->items[i];
		bool is_directory = change_is_directory(change);
		bool is_summed = change->group_size && !change->conflict;
		if (is_directory && change->kind != CHANGE_MODIFIED && has_change_below(changes, i))
			continue;

		const char *path =
			listing_path(arena, project, change,
		                     is_summed ? change->group_size - 1 : strlen(change->path));
		const struct row row = { .path = is_summed || is_directory
			                                 ? arena_format(arena, "%s/", path)
			                                 : path,
			                 .held = change->held,
			                 .kind = change->kind,
			                 .conflict = change->conflict,
			                 .is_sum = is_summed };
		size_t *sum = &sums[row.held != NULL];
		if (!is_summed || *sum == SIZE_MAX ||
		    strcmp(out->items[*sum].path, row.path) != 0) {
			*sum = is_summed ? out->count : *sum;
			*LIST_ADD(arena, out) = row;
		}
		if (is_summed) {
			out->items[*sum].files[change->kind] += !is_directory;
			if (out->items[*sum].kind != change->kind)
				out->items[*sum].kind = CHANGE_MODIFIED;
		}
	}
}

static void print_row(const struct row *row, FILE *out)
{
	AUTO_BUFFER struct buffer line = { 0 };
	const char *separator = "  (";

	buffer_format(&line, "%-9s", kind_names[row->kind]);
	escape_name(&line, row->path);
	for (size_t i = 0; i < CHANGE_KIND_COUNT; i++)
		if (row->files[i]) {
			buffer_format(&line, "%s%zu %s", separator, row->files[i], kind_names[i]);
			separator = ", ";
		}
	buffer_add_text(&line, *separator == ',' ? ")" : "");
	if (row->held)
		buffer_format(&line, "  (held: %s)", row->held);
	if (row->conflict)
		buffer_add_text(&line, "  (conflict: it has changed on the host too)");
	fprintf(out, "%s\n", line.data);
}

void listing_print_rows(const struct project *project, const struct changes *changes,
                        size_t max_rows, FILE *out)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct rows rows = { 0 };
	size_t shown = 0;

	make_rows(&arena, project, changes, &rows);
	bool all_fit = rows.count <= max_rows;
	for (int urgent = 1; urgent >= 0; urgent--)
		for (const struct row *row = rows.items; row < rows.items + rows.count; row++)
			if ((all_fit || row->held || row->conflict) == urgent && shown++ < max_rows)
				print_row(row, out);
	if (!all_fit)
		fprintf(out, "and %zu more\n", rows.count - max_rows);
}

void listing_emit(const struct project *project, const struct changes *changes, struct buffer *json)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct rows rows = { 0 };

	make_rows(&arena, project, changes, &rows);
	emit_open(json, NULL, '[');
	for (const struct row *row = rows.items; row < rows.items + rows.count; row++) {
		emit_open(json, NULL, '{');
		emit_text(json, "path", row->path);
		emit_text(json, "change", kind_names[row->kind]);
		emit_text(json, "held", row->held);
		if (row->conflict)
			emit_bool(json, "conflict", true);
		if (row->is_sum)
			emit_integer(json, "files",
			             (int64_t)(row->files[0] + row->files[1] + row->files[2]));
		emit_close(json, '}');
	}
	emit_close(json, ']');
}

/* Sums up the held directory that starts at `first`, if it has many changes, such as the sample
 * hooks of a new repository. Returns how many changes it has. */
static size_t shorten_held(struct changes *changes, size_t first)
{
	struct change *items = changes->items + first;
	size_t size = items->held_size, count = 1;

	while (first + count < changes->count && items[count].tree == items->tree &&
	       strncmp(items[count].path, items->path, size) == 0 && items[count].path[size] == '/')
		count++;
	for (size_t i = 0; i < count && count > SUMMARY_ROWS; i++)
		items[i].group_size = size + 1;
	return count;
}

/* Where the rows would not fit, each directory at the top is summed up. */
static void shorten(const struct project *project, struct changes *changes)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct rows rows = { 0 };

	make_rows(&arena, project, changes, &rows);
	for (size_t i = 0; i < changes->count && rows.count > SUMMARY_ROWS; i++) {
		struct change *change = &changes->items[i];
		const char *slash = strchr(change->path, '/');
		if (change->held)
			i += shorten_held(changes, i) - 1;
		else if (slash && change->group_size != WHOLE_TREE)
			change->group_size = (size_t)(slash + 1 - change->path);
	}
}

void listing_print_summary(const struct project *project, struct changes *changes)
{
	if (!changes->count)
		return;
	shorten(project, changes);
	fputs("tuckbox: these changes are pending, and have not reached the host:\n", stderr);
	listing_print_rows(project, changes, SUMMARY_ROWS, stderr);
	fputs("tuckbox: next, `tuckbox changes diff`, then `tuckbox changes apply` or `discard`\n",
	      stderr);
}
