/* inivalue.c - the kinds of value that keys of INI files share. */
#include <string.h>

#include "base/buffer.h"
#include "contract/limits.h"
#include "settings/inifile.h"
#include "settings/paths.h"

int inifile_text(const struct inifile_entry *entry, void *field, struct error *err)
{
	(void)err;
	*(const char **)field = *entry->value ? entry->value : NULL;
	return 0;
}

int inifile_path(const struct inifile_entry *entry, void *field, struct error *err)
{
	(void)err;
	*(const char **)field =
		*entry->value ? paths_resolve(entry->arena, entry->path, entry->value) : NULL;
	return 0;
}

int inifile_choice(const struct inifile_entry *entry, const char *const *names, struct error *err)
{
	AUTO_BUFFER struct buffer list = { 0 };

	for (int i = 0; names[i]; i++)
		if (inifile_same_name(names[i], entry->value))
			return i;
	for (int i = 0; names[i]; i++)
		buffer_format(&list, "%s%s", i == 0 ? "" : names[i + 1] ? ", " : " or ", names[i]);
	return error_set(err, ERROR_INVALID, "'%.64s' is not %s", entry->value, list.data);
}

int inifile_switch(const struct inifile_entry *entry, void *field, struct error *err)
{
	static const char *const names[] = { "yes", "no", "true", "false", "on",
		                             "off", "1",  "0",    NULL };
	int index = inifile_choice(entry, names, err);

	if (index < 0)
		return -1;
	*(bool *)field = index % 2 == 0;
	return 0;
}

int inifile_count(const struct inifile_entry *entry, void *field, struct error *err)
{
	return units_parse(UNIT_COUNT, entry->value, field, err);
}

int inifile_bytes(const struct inifile_entry *entry, void *field, struct error *err)
{
	return units_parse(UNIT_BYTES, entry->value, field, err);
}

int inifile_ms(const struct inifile_entry *entry, void *field, struct error *err)
{
	return units_parse(UNIT_MS, entry->value, field, err);
}

int inifile_within(const struct inifile_entry *entry, enum unit unit, uint64_t min, uint64_t max,
                   uint64_t *out, struct error *err)
{
	if (units_parse(unit, entry->value, out, err) < 0)
		return -1;
	if (*out < min || *out > max)
		return error_set(err, ERROR_INVALID, "'%.64s' is not from %s to %s", entry->value,
		                 units_format(unit, min).text, units_format(unit, max).text);
	return 0;
}

int inifile_item(const struct inifile_entry *entry, void *field, struct error *err)
{
	(void)err;
	if (*entry->value)
		strings_add(entry->arena, field, entry->value);
	else
		*(struct strings *)field = (struct strings){ 0 };
	return 0;
}

/* A word in quotes may hold separators. */
static int add_words(const struct inifile_entry *entry, const char *separators,
                     struct strings *list, struct error *err)
{
	const char *at = entry->value;

	if (!*at)
		*list = (struct strings){ 0 };
	while (*(at += strspn(at, separators))) {
		bool quoted = *at == '"' || *at == '\'';
		const char *end = quoted ? strchr(at + 1, *at) : at + strcspn(at, separators);
		if (!end)
			return error_set(err, ERROR_INVALID, "the closing %c is missing", *at);
		at += quoted;
		strings_add(entry->arena, list, arena_copy(entry->arena, at, (size_t)(end - at)));
		at = end + quoted;
	}
	return 0;
}

int inifile_words(const struct inifile_entry *entry, void *field, struct error *err)
{
	return add_words(entry, " \t,", field, err);
}

int inifile_command(const struct inifile_entry *entry, void *field, struct error *err)
{
	return add_words(entry, " \t", field, err);
}

int inifile_variable(const struct inifile_entry *entry, void *field, struct error *err)
{
	if (!*entry->key || strpbrk(entry->key, " \t"))
		return error_set(err, ERROR_INVALID, "write a variable as NAME = VALUE");
	strings_add(entry->arena, field,
	            arena_format(entry->arena, "%s=%s", entry->key, entry->value));
	return 0;
}

int inifile_limit(const struct inifile_entry *entry, void *field, struct error *err)
{
	struct limits *limits = field;
	int limit = limit_find(entry->key);

	return limit_parse(limit, entry->value, &limits->value[limit], err);
}

void inifile_limit_keys(struct inifile_key *keys, inifile_parser *parse, size_t offset)
{
	for (int i = 0; i < LIMIT_COUNT; i++)
		keys[i] = (struct inifile_key){ limit_rows[i].key, parse, offset };
}
