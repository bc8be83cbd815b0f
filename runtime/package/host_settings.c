/* host_settings.c - reading the settings of the host's package tools. */
#include "package/host_settings.h"

#include <string.h>

#include "base/file.h"
#include "settings/inifile.h"

#define BLANKS " \t"
#define NOT_LISTED SIZE_MAX

const char *host_settings_expand(struct arena *arena, const char *text)
{
	AUTO_BUFFER struct buffer out = { 0 };
	const char *start, *end;

	if (strncmp(text, "~/", 2) == 0)
		text = arena_format(arena, "${HOME}%s", text + 1);
	while ((start = strstr(text, "${")) && (end = strchr(start, '}'))) {
		const char *value = getenv(arena_copy(arena, start + 2, (size_t)(end - start - 2)));
		buffer_format(&out, "%.*s%s", (int)(start - text), text, value ? value : "");
		text = end + 1;
	}
	buffer_add_text(&out, text);
	return arena_text(arena, out.data);
}

/* Without the blanks and quotes around it, or a comment after it. */
static const char *clean(struct arena *arena, const char *text, size_t length)
{
	for (; length > 0 && strchr(BLANKS, *text); length--)
		text++;
	for (size_t i = 1; i < length; i++)
		if (strchr("#;", text[i]) && strchr(BLANKS, text[i - 1]))
			length = i;
	while (length > 0 && strchr(BLANKS, text[length - 1]))
		length--;
	if (length >= 2 && strchr("\"'", text[0]) && text[length - 1] == text[0])
		return arena_copy(arena, text + 1, length - 2);
	return arena_copy(arena, text, length);
}

/* Where the key of a line ends, or NULL if it has none. A colon divides only before a blank, since
 * npm's keys hold colons. */
static const char *find_divider(const char *line)
{
	const char *scheme_end = strstr(line, "://");

	for (const char *at = line; *at && at != scheme_end; at++)
		if (*at == '=' || (*at == ':' && at > line && (!at[1] || strchr(BLANKS, at[1]))))
			return at;
	return NULL;
}

/* NOT_LISTED if the section does not count. */
static size_t rank_of(const struct strings *sections, const char *name)
{
	for (size_t i = 0; i < sections->count; i++)
		if (inifile_same_name(sections->items[i], name))
			return i + 1;
	return NOT_LISTED;
}

/* Gives a further value to the setting before it. */
static void continue_value(struct arena *arena, const char *line, struct buffer *value)
{
	if (strncmp(line, "- ", 2) == 0)
		line += 2;
	buffer_format(value, "%s%s", value->size ? " " : "", clean(arena, line, strlen(line)));
}

static void end_value(struct arena *arena, const char *key, size_t rank, struct buffer *value,
                      struct host_settings *out)
{
	if (key)
		*LIST_ADD(arena, out) =
			(struct host_setting){ key, host_settings_expand(arena, value->data),
			                       rank };
	value->size = 0;
}

void host_settings_parse(struct arena *arena, const char *text, const struct strings *sections,
                         struct host_settings *out)
{
	AUTO_BUFFER struct buffer value = { 0 };
	struct strings lines = { 0 };
	const char *key = NULL;
	size_t rank = 0, key_indent = 0;

	strings_split(arena, &lines, file_skip_mark(text), "\r\n");
	for (size_t i = 0; i < lines.count; i++) {
		size_t indent = strspn(lines.items[i], BLANKS);
		const char *line = lines.items[i] + indent, *divider = find_divider(line);

		/* A file with sections is read as Python's configparser reads it. */
		if (sections->count) {
			bool continues = key && indent > key_indent;
			divider = continues ? NULL : strpbrk(line, "=:");
			line += !continues && strncmp(line, "--", 2) == 0 ? 2 : 0;
		}
		if (!line[0] || strchr("#;", line[0]))
			continue;
		if (line[0] == '[' || divider) {
			end_value(arena, key, rank, &value, out);
			key = NULL;
			key_indent = indent;
		}
		if (line[0] == '[') {
			rank = rank_of(sections, clean(arena, line + 1, strcspn(line + 1, "]")));
			continue;
		}
		if (divider && rank != NOT_LISTED)
			key = clean(arena, line, (size_t)(divider - line));
		continue_value(arena, divider ? divider + 1 : line, &value);
	}
	end_value(arena, key, rank, &value, out);
}

static bool has_unset_variable(struct arena *arena, const char *path)
{
	const char *name = strstr(path, "${");

	return name &&
	       !host_settings_expand(arena, arena_copy(arena, name, strcspn(name, "}") + 1))[0];
}

/* Reads the first of A|B|... that exists. */
static int read_first(struct arena *arena, const char *alternatives, const struct strings *sections,
                      struct host_settings *out, struct error *err)
{
	struct strings paths = { 0 };

	strings_split(arena, &paths, alternatives, "|");
	for (size_t i = 0; i < paths.count; i++) {
		const char *path = host_settings_expand(arena, paths.items[i]);
		AUTO_BUFFER struct buffer text = { 0 };

		if (has_unset_variable(arena, paths.items[i]))
			continue;
		if (file_read(AT_FDCWD, path, INIFILE_MAX_BYTES, &text, err) < 0) {
			if (err->errnum == ENOENT || err->errnum == ENOTDIR)
				continue;
			return -1; /* or the names of private packages would go to a public index */
		}
		if (strlen(text.data) != text.size)
			return error_set(err, ERROR_INVALID, "%s is not text; save it as UTF-8",
			                 path);
		host_settings_parse(arena, text.data, sections, out);
		break;
	}
	return 0;
}

int host_settings_read(struct arena *arena, const struct installer *installer,
                       struct host_settings *out, struct error *err)
{
	const struct strings *files = &installer->settings_files;

	for (char **variable = environ; installer->no_files && *variable; variable++)
		if (strcmp(*variable, installer->no_files) == 0)
			return 0;
	for (size_t i = 0; i < files->count; i++)
		if (read_first(arena, files->items[i], &installer->sections, out, err) < 0)
			return error_wrap(err, "read the host's settings for %s", installer->name);
	return 0;
}

/* The last value in the highest rank below `*rank`, which becomes that rank. */
static const char *find_below(const struct host_settings *settings, const char *name, size_t *rank)
{
	const struct host_setting *best = NULL;

	for (size_t i = 0; i < settings->count; i++) {
		const struct host_setting *setting = &settings->items[i];
		if (setting->rank < *rank && (!best || setting->rank >= best->rank) &&
		    inifile_same_name(setting->key, name))
			best = setting;
	}
	*rank = best ? best->rank : 0;
	return best ? best->value : NULL;
}

const char *host_settings_get(const struct host_settings *settings, const char *name)
{
	const char *value = name[0] == '$' ? getenv(name + 1) : NULL;

	for (size_t rank = NOT_LISTED; name[0] != '$' && rank > 0 && !(value && value[0]);)
		value = find_below(settings, name, &rank);
	return value && value[0] ? value : NULL;
}

const char *host_settings_first(const struct host_settings *settings, const struct strings *names)
{
	const char *value = NULL;

	for (size_t i = 0; i < names->count && !value; i++)
		value = host_settings_get(settings, names->items[i]);
	return value;
}
