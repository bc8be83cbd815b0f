/* instruction.c - applying a Dockerfile's instruction to an image's configuration. */
#include "docker/instruction.h"

#include <stdio.h>
#include <string.h>

#include "docker/document.h"
#include "docker/notation.h"
#include "docker/port_notation.h"
#include "docker/words.h"
#include "files/inner_path.h"
#include "files/string_map.h"
#include "sandbox/plan.h"

struct instruction {
	struct instruction_target *target;
	struct arena *arena;
	struct image *image;
	const char *text;         /* what follows the keyword */
	struct strings variables; /* as they were before it */
};

bool instruction_read_list(struct arena *arena, const char *text, struct strings *out)
{
	json_auto_t *list = *text == '[' ? json_loads(text, 0, NULL) : NULL;
	struct strings items = { 0 };

	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *item = json_string_value(json_array_get(list, i));
		if (!item)
			return false;
		strings_add(arena, &items, arena_text(arena, item));
	}
	*out = items;
	return list;
}

struct strings instruction_shell_command(const struct instruction_target *target, const char *text)
{
	struct strings argv = { 0 };

	strings_extend(target->arena, &argv, &target->image->shell);
	if (!argv.count)
		strings_split(target->arena, &argv, "/bin/sh -c", " ");
	strings_add(target->arena, &argv, text);
	return argv;
}

struct strings instruction_command(const struct instruction_target *target, const char *text)
{
	struct strings argv = { 0 };

	return instruction_read_list(target->arena, text, &argv)
	               ? argv
	               : instruction_shell_command(target, text);
}

struct strings instruction_variables(const struct instruction_target *target)
{
	struct strings variables = { 0 };

	strings_extend(target->arena, &variables, &target->arguments);
	strings_extend(target->arena, &variables, &target->image->env);
	return variables;
}

const char *instruction_path(const struct instruction_target *target, const char *path)
{
	const char *start = *path == '/' ? "" : target->image->workdir ?: "";

	return inner_path_resolve(target->arena,
	                          arena_format(target->arena, "/%s/%s", start, path));
}

static const char *expand(const struct instruction *instruction, const char *text,
                          struct error *err)
{
	return words_expand(instruction->arena, text, &instruction->variables, err);
}

static int apply_cmd(const struct instruction *instruction, struct error *err)
{
	(void)err;
	instruction->image->cmd = instruction_command(instruction->target, instruction->text);
	instruction->target->has_set_cmd = true;
	return 0;
}

static int apply_entrypoint(const struct instruction *instruction, struct error *err)
{
	(void)err;
	instruction->image->entrypoint =
		instruction_command(instruction->target, instruction->text);
	if (!instruction->target->has_set_cmd)
		instruction->image->cmd = (struct strings){ 0 };
	return 0;
}

static int set_pair(const struct instruction *instruction, struct strings *pairs, const char *key,
                    const char *value, struct error *err)
{
	if (!(key = expand(instruction, key, err)) || !(value = expand(instruction, value, err)))
		return -1;
	if (!*key || strchr(key, '='))
		return error_set(err, ERROR_INVALID, "a name cannot be blank or hold '='");
	plan_set_variable(instruction->arena, pairs,
	                  arena_format(instruction->arena, "%s=%s", key, value));
	return 0;
}

/* KEY=VALUE..., or the older form, in which all that follows the key is its value. */
static int set_pairs(const struct instruction *instruction, struct strings *pairs,
                     struct error *err)
{
	struct strings words = { 0 };

	words_split(instruction->arena, instruction->text, &words);
	if (words.count > 1 && !strchr(words.items[0], '=')) {
		const char *rest = instruction->text + strlen(words.items[0]);
		return set_pair(instruction, pairs, words.items[0], rest + strspn(rest, " \t"),
		                err);
	}
	for (size_t i = 0; i < words.count; i++) {
		char *value = arena_text(instruction->arena, words.items[i]);
		const char *key = strsep(&value, "=");
		if (!value)
			return error_set(err, ERROR_INVALID,
			                 "'%.64s' must be of the form NAME=VALUE", key);
		if (set_pair(instruction, pairs, key, value, err) < 0)
			return -1;
	}
	return 0;
}

static int apply_env(const struct instruction *instruction, struct error *err)
{
	return set_pairs(instruction, &instruction->image->env, err);
}

static int apply_label(const struct instruction *instruction, struct error *err)
{
	return set_pairs(instruction, &instruction->image->labels, err);
}

static int apply_expose(const struct instruction *instruction, struct error *err)
{
	const char *text = expand(instruction, instruction->text, err);
	struct strings words = { 0 };
	struct strings *ports = &instruction->image->ports;
	AUTO_STRING_MAP struct string_map known = { 0 };
	struct port_range range;

	if (!text)
		return -1;
	for (size_t i = 0; i < ports->count; i++)
		string_map_set(&known, ports->items[i], "");
	strings_split(instruction->arena, &words, text, " \t");
	for (size_t i = 0; i < words.count; i++) {
		/* Docker reads it as it does -p, and drops the host's side. */
		const char *colon = strrchr(words.items[i], ':');
		if (port_range_parse(colon ? colon + 1 : words.items[i], &range, err) < 0)
			return -1;
		for (unsigned port = range.first; port <= range.last; port++) {
			char name[32];

			snprintf(name, sizeof(name), "%u/%s", port, range.protocol);
			if (!string_map_get(&known, name))
				strings_add(instruction->arena, ports,
				            arena_text(instruction->arena, name));
			string_map_set(&known, name, "");
		}
	}
	return 0;
}

static int apply_volume(const struct instruction *instruction, struct error *err)
{
	struct strings words = { 0 };

	if (!instruction_read_list(instruction->arena, instruction->text, &words))
		words_split(instruction->arena, instruction->text, &words);
	for (size_t i = 0; i < words.count; i++) {
		const char *path = expand(instruction, words.items[i], err);
		if (!path)
			return -1;
		if (!*path)
			return error_set(err, ERROR_INVALID, "a volume cannot be an empty string");
		if (!strings_has(&instruction->image->volumes, path))
			strings_add(instruction->arena, &instruction->image->volumes, path);
	}
	return 0;
}

static int apply_stop_signal(const struct instruction *instruction, struct error *err)
{
	const char *signal = expand(instruction, instruction->text, err);

	if (!signal || signal_parse(signal, err) < 0)
		return -1;
	instruction->image->stop_signal = signal;
	return 0;
}

static int apply_user(const struct instruction *instruction, struct error *err)
{
	instruction->image->user = expand(instruction, instruction->text, err);
	return instruction->image->user ? 0 : -1;
}

static int apply_workdir(const struct instruction *instruction, struct error *err)
{
	const char *path = expand(instruction, instruction->text, err);

	if (!path)
		return -1;
	instruction->image->workdir = instruction_path(instruction->target, path);
	return 0;
}

static int apply_maintainer(const struct instruction *instruction, struct error *err)
{
	(void)err;
	instruction->image->author = instruction->text;
	return 0;
}

static int apply_shell(const struct instruction *instruction, struct error *err)
{
	struct strings *shell = &instruction->image->shell;

	if (!instruction_read_list(instruction->arena, instruction->text, shell) || !shell->count)
		return error_set(err, ERROR_INVALID,
		                 "it takes a JSON list, such as [\"bash\", \"-c\"]");
	return 0;
}

int instruction_apply(struct instruction_target *target, const char *line, struct error *err)
{
	static const struct {
		const char *keyword;
		int (*apply)(const struct instruction *instruction, struct error *err);
	} rows[] = {
		{ "CMD", apply_cmd },         { "ENTRYPOINT", apply_entrypoint },
		{ "ENV", apply_env },         { "EXPOSE", apply_expose },
		{ "LABEL", apply_label },     { "STOPSIGNAL", apply_stop_signal },
		{ "USER", apply_user },       { "VOLUME", apply_volume },
		{ "WORKDIR", apply_workdir }, { "MAINTAINER", apply_maintainer },
		{ "SHELL", apply_shell },
	};
	char *text = arena_text(target->arena, line + strspn(line, " \t"));

	for (char *end = strchr(text, '\0'); end > text && strchr(" \t\r", end[-1]);)
		*--end = '\0';

	const char *keyword = strsep(&text, " \t");
	struct instruction instruction = { target, target->arena, target->image,
		                           .text = text ? text + strspn(text, " \t") : NULL,
		                           .variables = instruction_variables(target) };
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		if (strcasecmp(keyword, rows[i].keyword) != 0)
			continue;
		if (!text)
			return error_set(err, ERROR_INVALID, "%s requires at least one argument",
			                 rows[i].keyword);
		return rows[i].apply(&instruction, err) < 0 ? error_wrap(err, "%s", rows[i].keyword)
		                                            : 0;
	}
	return error_set(err, ERROR_UNSUPPORTED, "%.32s is not a valid change command", keyword);
}
