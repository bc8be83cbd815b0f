/* installer.c - reading packages.ini, and applying its patterns. */
#include "package/installer.h"

#include <regex.h>
#include <string.h>

#include "base/buffer.h"
#include "engine/package_layer.h"
#include "settings/inifile.h"

enum { SPEC_MAX_BYTES = 512, REASON_LINES = 3, REASON_LINE_BYTES = 200 };

static int parse_pattern(const struct inifile_entry *entry, void *field, struct error *err)
{
	regex_t compiled;

	if (regcomp(&compiled, entry->value, REG_EXTENDED | REG_NOSUB) != 0)
		return error_set(err, ERROR_INVALID, "write an extended regular expression");
	regfree(&compiled);
	return inifile_text(entry, field, err);
}

#define FIELD(name) offsetof(struct installer, name)

static const struct inifile_key installer_keys[] = {
	{ "name", inifile_text, FIELD(name) },
	{ "script", inifile_path, FIELD(script) },
	{ "pattern", parse_pattern, FIELD(pattern) },
	{ "example", inifile_text, FIELD(example) },
	{ "errors", parse_pattern, FIELD(errors) },
	{ "incremental", inifile_switch, FIELD(incremental) },
	{ "lists", inifile_words, FIELD(files) },
	{ 0 },
};

static const struct inifile_key host_keys[] = {
	{ "files", inifile_words, FIELD(settings_files) },
	{ "no_files", inifile_text, FIELD(no_files) },
	{ "sections", inifile_words, FIELD(sections) },
	{ "index", inifile_words, FIELD(index) },
	{ "extra_index", inifile_words, FIELD(extra_index) },
	{ "no_index", inifile_words, FIELD(no_index) },
	{ "folders", inifile_words, FIELD(folders) },
	{ "folder_suffixes", inifile_words, FIELD(folder_suffixes) },
	{ "scope_suffix", inifile_text, FIELD(scope_suffix) },
	{ "ca", inifile_words, FIELD(ca) },
	{ "proxy", inifile_words, FIELD(proxy) },
	{ "no_proxy", inifile_words, FIELD(no_proxy) },
	{ "pass", inifile_words, FIELD(passed) },
	{ "links", inifile_words, FIELD(links) },
	{ 0 },
};

static const struct inifile_section sections[] = {
	{ .name = "installer", .keys = installer_keys },
	{ .name = "host", .keys = host_keys },
	{ .name = "environment", .other = inifile_variable, .offset = FIELD(env) },
	{ 0 },
};

int installer_load(struct arena *arena, const char *dir, struct installer *out, struct error *err)
{
	const char *path = arena_format(arena, "%s/" INSTALLER_FILE, dir);

	*out = (struct installer){ 0 };
	if (inifile_read(arena, path, sections, out, err) < 0)
		return -1;
	if (!out->name || !out->script || !out->pattern || !out->example)
		return error_set(err, ERROR_INVALID,
		                 "%s: [installer] needs name, script, pattern and example", path);
	return 0;
}

static bool matches(const char *pattern, const char *text)
{
	regex_t compiled;

	if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
		return false;

	bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
	regfree(&compiled);
	return found;
}

int installer_check(const struct installer *installer, const char *spec, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	size_t length = strcspn(spec, "\n");
	const char *first_line = arena_copy(&arena, spec, length);

	if (spec[length]) {
		for (size_t i = 0; i < installer->files.count; i++)
			if (strcmp(installer->files.items[i], first_line) == 0)
				return 0;
		return error_set(err, ERROR_INVALID, "%s takes no list named '%.100s'; write %s",
		                 installer->name, first_line, installer->example);
	}
	if (spec[0] != '-' && length <= SPEC_MAX_BYTES &&
	    matches(arena_format(&arena, "^(%s)$", installer->pattern), spec))
		return 0;
	return error_set(err, ERROR_INVALID, "'%.300s' is not a package for %s; write %s", spec,
	                 installer->name, installer->example);
}

const char *installer_reason(struct arena *arena, const struct installer *installer,
                             const char *output)
{
	AUTO_BUFFER struct buffer reason = { 0 };
	struct strings lines = { 0 };
	unsigned taken = 0;

	strings_split(arena, &lines, output, "\r\n");
	for (size_t i = 0; installer->errors && i < lines.count && taken < REASON_LINES; i++)
		if (matches(installer->errors, lines.items[i]))
			buffer_format(&reason, "%s%.*s", taken++ ? " / " : "", REASON_LINE_BYTES,
			              lines.items[i]);
	if (taken)
		return arena_text(arena, reason.data);
	return lines.count ? arena_format(arena, "%.*s", REASON_LINE_BYTES,
	                                  lines.items[lines.count - 1])
	                   : "it gave no reason";
}
