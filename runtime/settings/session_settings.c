/* session_settings.c - the [sessions] section of the settings. */
#include "settings/session_settings.h"

#include <string.h>
#include <strings.h>

#include "contract/limits.h"
#include "settings/paths.h"

const char *const lifecycle_names[] = { "per-call", "idle", NULL };

static const struct scheme {
	const char *prefix;
	enum store_kind kind;
	uint16_t port;
} schemes[] = {
	{ "redis://", STORE_REDIS, 6379 },
	{ "mysql://", STORE_MYSQL, 3306 },
	{ "mariadb://", STORE_MYSQL, 3306 },
};

static int parse_host(char *host, struct store_address *out, struct error *err)
{
	char *bracket = *host == '[' ? strchr(host, ']') : NULL;
	char *colon = strchr(bracket ? bracket : host, ':');

	if (colon) {
		uint64_t port;
		*colon = '\0';
		if (units_parse(UNIT_COUNT, colon + 1, &port, err) < 0 || !port || port > 65535)
			return error_set(err, ERROR_INVALID, "the port must be from 1 to 65535");
		out->port = (uint16_t)port;
	}
	if (bracket)
		*bracket = '\0';
	out->host = *host ? host + !!bracket : "localhost";
	return 0;
}

static int parse_query(char *query, struct store_address *out, struct error *err)
{
	for (char *value; (value = strsep(&query, "&"));) {
		const char *key = strsep(&value, "=");
		if (value && *value == '/' && strcmp(key, "socket") == 0)
			out->socket = value;
		else if (value && *value == '/' && strcmp(key, "ssl-ca") == 0 &&
		         out->kind == STORE_MYSQL)
			out->ca_file = value;
		else
			return error_set(
				err, ERROR_INVALID,
				"after ? come only socket=/PATH and, for MySQL, ssl-ca=/PATH");
	}
	return 0;
}

/* [USER@]HOST[:PORT][/DATABASE][?QUERY]. No message quotes it, since it may hold a password. */
static int parse_url(char *rest, struct store_address *out, struct error *err)
{
	char *at = strrchr(rest, '@');

	if (at && memchr(rest, ':', (size_t)(at - rest)))
		return error_set(err, ERROR_INVALID,
		                 "a password does not belong in the URL; name its file with "
		                 "password_file, or set " SESSION_PASSWORD_VARIABLE);

	char *database = strsep(&rest, "?");
	char *host = strsep(&database, "/");
	if (strchr(host, '@'))
		out->user = strsep(&host, "@");
	if (parse_host(host, out, err) < 0 || parse_query(rest, out, err) < 0)
		return -1;
	out->database = database && *database ? database : NULL;
	if (out->kind == STORE_MYSQL && !out->database)
		return error_set(err, ERROR_INVALID, "name a database: mysql://USER@HOST/DATABASE");
	if (out->kind == STORE_REDIS && database && database[strspn(database, "0123456789")])
		return error_set(err, ERROR_INVALID,
		                 "a Redis database is a number: redis://HOST/0");
	return 0;
}

static int parse_store(const struct inifile_entry *entry, void *field, struct error *err)
{
	struct store_address *out = field;

	*out = (struct store_address){ .kind = STORE_DIRECTORY };
	if (!strstr(entry->value, "://"))
		return inifile_path(entry, &out->text, err);
	for (size_t i = 0; i < ARRAY_SIZE(schemes); i++) {
		size_t size = strlen(schemes[i].prefix);
		if (strncasecmp(entry->value, schemes[i].prefix, size) != 0)
			continue;
		out->kind = schemes[i].kind;
		out->port = schemes[i].port;
		const char *rest = entry->value + size,
			   *at = memchr(rest, '@', strcspn(rest, "/?"));
		out->text =
			arena_format(entry->arena, "%s%s", schemes[i].prefix, at ? at + 1 : rest);
		return parse_url(arena_text(entry->arena, rest), out, err);
	}
	return error_set(err, ERROR_INVALID, "a store is a directory, redis://... or mysql://...");
}

static int parse_lifecycle(const struct inifile_entry *entry, void *field, struct error *err)
{
	int index = inifile_choice(entry, lifecycle_names, err);

	if (index < 0)
		return -1;
	*(enum lifecycle *)field = index;
	return 0;
}

static int parse_max_cached(const struct inifile_entry *entry, void *field, struct error *err)
{
	return inifile_within(entry, UNIT_COUNT, 1, 4096, field, err);
}

static int parse_history(const struct inifile_entry *entry, void *field, struct error *err)
{
	return inifile_within(entry, UNIT_COUNT, 1, SESSION_MAX_HISTORY, field, err);
}

static int parse_wait_timeout(const struct inifile_entry *entry, void *field, struct error *err)
{
	return inifile_within(entry, UNIT_MS, 1000, 86400000, field, err);
}

static int parse_claim_timeout(const struct inifile_entry *entry, void *field, struct error *err)
{
	return inifile_within(entry, UNIT_MS, 2000, 3600000, field, err);
}

static int parse_keep_exited(const struct inifile_entry *entry, void *field, struct error *err)
{
	if (!inifile_same_name(entry->value, "none"))
		return inifile_ms(entry, field, err);
	*(uint64_t *)field = LIMIT_NONE;
	return 0;
}

const struct session_settings session_settings_standard = {
	.lifecycle = LIFECYCLE_PER_CALL,
	.idle_timeout_ms = 600000,
	.max_cached = 8,
	.history = 20,
	.wait_timeout_ms = 600000,
	.claim_timeout_ms = 15000,
	.keep_exited_ms = 3600000,
};

#define FIELD(name) offsetof(struct session_settings, name)

const struct inifile_key session_settings_keys[] = {
	{ "lifecycle", parse_lifecycle, FIELD(lifecycle) },
	{ "idle_timeout", inifile_ms, FIELD(idle_timeout_ms) },
	{ "max_cached", parse_max_cached, FIELD(max_cached) },
	{ "history", parse_history, FIELD(history) },
	{ "wait_timeout", parse_wait_timeout, FIELD(wait_timeout_ms) },
	{ "claim_timeout", parse_claim_timeout, FIELD(claim_timeout_ms) },
	{ "keep_exited", parse_keep_exited, FIELD(keep_exited_ms) },
	{ "store", parse_store, FIELD(store) },
	{ "password_file", inifile_path, FIELD(password_file) },
	{ 0 },
};
