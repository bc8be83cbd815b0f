/* profile_file.c - the sections and keys of a profile. */
#include "settings/profile_file.h"

#include <ctype.h>
#include <string.h>

#include "settings/destination.h"
#include "settings/inifile.h"

#define FIELD(member) offsetof(struct profile_file, own.member)

enum { MAX_ERRNO = 4095, LAST_NAMED_ERRNO = EHWPOISON };

static int parse_parent(const struct inifile_entry *entry, void *field, struct error *err)
{
	struct profile_file *file = field;

	if (!*entry->value)
		return error_set(err, ERROR_INVALID,
		                 "write the name of a profile, such as default");
	if (file->parent)
		return error_set(err, ERROR_INVALID, "a profile has one parent, and %s names it",
		                 file->parent_origin);
	file->parent = entry->value;
	file->parent_origin = inifile_origin(entry);
	return 0;
}

static int add_rule(const struct inifile_entry *entry, struct rules *rules, struct rule rule,
                    struct error *err)
{
	if (!*rule.calls)
		return error_set(err, ERROR_INVALID,
		                 "write the names of system calls on this line");
	rule.origin = inifile_origin(entry);
	*LIST_ADD(entry->arena, rules) = rule;
	return 0;
}

static int parse_allow(const struct inifile_entry *entry, void *field, struct error *err)
{
	return add_rule(entry, field, (struct rule){ .action = RULE_ALLOW, .calls = entry->value },
	                err);
}

static int parse_kill(const struct inifile_entry *entry, void *field, struct error *err)
{
	return add_rule(entry, field, (struct rule){ .action = RULE_KILL, .calls = entry->value },
	                err);
}

static int find_errno(const char *word)
{
	if (toupper((unsigned char)*word) != 'E')
		return -1;
	if (strcasecmp(word, "ENOTSUP") == 0)
		return ENOTSUP;
	for (int number = 1; number <= LAST_NAMED_ERRNO; number++) {
		const char *name = strerrorname_np(number);
		if (name && strcasecmp(name, word) == 0)
			return number;
	}
	return -1;
}

/* The first word may be an error's name or number. */
static int parse_errno(const struct inifile_entry *entry, void *field, struct error *err)
{
	size_t size = strcspn(entry->value, " \t,:");
	const char *word = arena_copy(entry->arena, entry->value, size);
	struct rule rule = { .action = RULE_ERRNO, .errnum = EPERM, .calls = entry->value };
	int number = find_errno(word);

	if (isdigit((unsigned char)*word) || *word == '-') {
		char *end;
		unsigned long written = strtoul(word, &end, 10);
		if (*end || *word == '-' || written > MAX_ERRNO)
			return error_set(
				err, ERROR_INVALID,
				"'%.64s' is not an error; write a name such as EPERM, or 0 to %d",
				word, MAX_ERRNO);
		number = (int)written;
	}
	if (number >= 0) {
		rule.errnum = (uint32_t)number;
		rule.calls += size + strspn(rule.calls + size, " \t,:");
	}
	return add_rule(entry, field, rule, err);
}

int profile_parse_net(const struct inifile_entry *entry, void *field, struct error *err)
{
	static const char *const modes[] = { "none", "outbound", "host", "allow:HOST,...", NULL };
	const char **net = field;

	if (strncasecmp(entry->value, "allow:", 6) == 0) {
		*net = arena_format(entry->arena, "allow:%s", entry->value + 6);
		return destinations_parse(entry->arena, entry->value + 6,
		                          &(struct destinations){ 0 }, err);
	}
	int mode = inifile_choice(entry, modes, err);
	if (mode < 0)
		return -1;
	*net = modes[mode];
	return 0;
}

static bool is_bind_target(const char *text)
{
	const char *mode = text + strcspn(text, ":");

	return *text == '/' && (!*mode || strcmp(mode, ":rw") == 0 || strcmp(mode, ":ro") == 0);
}

int profile_parse_bind(const struct inifile_entry *entry, void *field, struct error *err)
{
	const char *colon = strstr(entry->value, ":/");

	if (!colon || colon == entry->value || !is_bind_target(colon + 1))
		return error_set(err, ERROR_INVALID, "'%.200s' is not HOST:/PATH or HOST:/PATH:rw",
		                 entry->value);
	const char *written =
		arena_copy(entry->arena, entry->value, (size_t)(colon - entry->value));
	const char *source = paths_resolve(entry->arena, entry->path, written);
	if (access(source, F_OK) < 0)
		return error_errno(err, "%s", source);
	strings_add(entry->arena, field, arena_format(entry->arena, "%s%s", source, colon));
	return 0;
}

/* It need not exist yet: a device comes and goes with its plug. */
static int parse_device(const struct inifile_entry *entry, void *field, struct error *err)
{
	if (*entry->value != '/')
		return error_set(err, ERROR_INVALID, "'%.200s' is not /HOST or /HOST:/PATH",
		                 entry->value);
	return inifile_item(entry, field, err);
}

static const struct inifile_key profile_keys[] = {
	{ "inherit", parse_parent, 0 },
	{ "pass_env", inifile_words, FIELD(env) },
	{ 0 },
};

static const struct inifile_key rule_keys[] = {
	{ "allow", parse_allow, FIELD(rules) },
	{ "errno", parse_errno, FIELD(rules) },
	{ "deny", parse_errno, FIELD(rules) },
	{ "kill", parse_kill, FIELD(rules) },
	{ 0 },
};

static const struct inifile_key network_keys[] = { { "mode", profile_parse_net, FIELD(net) },
	                                           { 0 } };
static const struct inifile_key bind_keys[] = {
	{ "bind", profile_parse_bind, FIELD(binds) },
	{ "device", parse_device, FIELD(devices) },
	{ 0 },
};

int profile_file_read(struct arena *arena, const char *path, struct profile_file *out,
                      struct error *err)
{
	struct inifile_key limit_keys[LIMIT_COUNT + 1] = { 0 };
	const struct inifile_section sections[] = {
		{ .name = "profile", .keys = profile_keys },
		{ .name = "syscalls", .keys = rule_keys },
		{ .name = "limits", .keys = limit_keys },
		{ .name = "network", .keys = network_keys },
		{ .name = "binds", .keys = bind_keys },
		{ .name = "environment", .other = inifile_variable, .offset = FIELD(env) },
		{ 0 },
	};

	*out = (struct profile_file){ 0 };
	inifile_limit_keys(limit_keys, inifile_limit, FIELD(limits));
	return inifile_read(arena, path, sections, out, err);
}
