/* ignore.c - matching paths against a .dockerignore, in which the last match decides. */
#include "docker/build/ignore.h"

#include <fnmatch.h>
#include <string.h>

#include "docker/build/dockerfile.h"
#include "files/inner_path.h"

#define ANY_DEPTH "**"

enum match { MATCH_NONE, MATCH_BELOW, MATCH_WHOLE };

static char *trim(struct arena *arena, const char *text)
{
	char *copy = arena_text(arena, text + strspn(text, " \t"));

	for (char *end = strchr(copy, '\0'); end > copy && strchr(" \t", end[-1]);)
		*--end = '\0';
	return copy;
}

const char *ignore_to_fnmatch(struct arena *arena, const char *pattern)
{
	char *start = arena_alloc(arena, 2 * strlen(pattern) + 1), *end = start;

	for (const char *at = pattern; *at; at++) {
		*end++ = *at;
		if (at[0] == '\\' && at[1])
			*end++ = *++at;
		else if (at[0] == '[' && at[1] == '!')
			*end++ = '\\';
	}
	return start;
}

static struct strings split_pattern(struct arena *arena, const char *pattern)
{
	struct strings names = { 0 }, parts = { 0 };

	strings_split(arena, &names, inner_path_resolve(arena, arena_format(arena, "/%s", pattern)),
	              "/");
	for (size_t i = 0; i < names.count; i++) {
		const char *name = ignore_to_fnmatch(arena, names.items[i]);
		size_t stars = strspn(name, "*");
		bool is_deep = stars > 1;

		if (is_deep)
			strings_add(arena, &parts, ANY_DEPTH);
		/* Where it ends the pattern or begins a name, it must also match one name. */
		if (!is_deep || name[stars] || i + 1 == names.count)
			strings_add(arena, &parts, is_deep ? name + stars - 1 : name);
	}
	return parts;
}

int ignore_parse(struct arena *arena, const char *data, size_t size, struct ignore_rules *out,
                 struct error *err)
{
	struct strings lines = { 0 };

	*out = (struct ignore_rules){ 0 };
	if (dockerfile_lines(arena, data, size, &lines, err) < 0)
		return -1;
	for (size_t i = 0; i < lines.count; i++) {
		const char *line = trim(arena, lines.items[i]);
		struct ignore_rule rule = { .is_exception = *line == '!' };

		rule.parts = split_pattern(arena, trim(arena, line + rule.is_exception));
		if (*lines.items[i] != '#' && rule.parts.count)
			*LIST_ADD(arena, out) = rule;
	}
	return 0;
}

/* A pattern that matches a directory matches all that is in it. Only the latest ** is ever tried
 * again, which keeps the time within parts times names. */
static enum match match(const struct strings *parts, const struct strings *names)
{
	size_t part = 0, name = 0, retry_part = 0, retry_name = 0;

	while (part < parts->count) {
		if (strcmp(parts->items[part], ANY_DEPTH) == 0) {
			retry_part = ++part;
			retry_name = name;
		} else if (name == names->count) {
			return MATCH_BELOW;
		} else if (fnmatch(parts->items[part], names->items[name], 0) == 0) {
			part++;
			name++;
		} else if (retry_part) {
			part = retry_part;
			name = ++retry_name;
		} else {
			return MATCH_NONE;
		}
	}
	return MATCH_WHOLE;
}

enum ignore_verdict ignore_check(const struct ignore_rules *rules, const char *path)
{
	AUTO_ARENA struct arena arena = { 0 };
	enum ignore_verdict if_matched = IGNORE_TREE;
	struct strings names = { 0 };

	strings_split(&arena, &names, path, "/");
	for (size_t i = rules->count; i-- > 0;) {
		const struct ignore_rule *rule = &rules->items[i];
		enum match found = match(&rule->parts, &names);

		if (found == MATCH_WHOLE)
			return rule->is_exception ? IGNORE_NOTHING : if_matched;
		if (found == MATCH_BELOW && rule->is_exception)
			if_matched = IGNORE_ITSELF;
	}
	return IGNORE_NOTHING;
}
