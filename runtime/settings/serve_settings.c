/* serve_settings.c - the [serve], [token NAME], [mcp] and [log] sections of the settings. */
#include "settings/serve_settings.h"

#include <string.h>

#include "settings/route_settings.h"

#define FIELD(member) offsetof(struct serve_settings, member)

const struct serve_settings serve_settings_standard = {
	.listen = "127.0.0.1:8020",
	.net = "outbound",
	.packages = true,
	.max_body_bytes = 32 << 20,
	.max_connections = 512,
	.max_queue = 256,
	.mcp_net = "none",
	.mcp_packages = true,
	.log_max_bytes = 8 << 20,
	.log_commands = true,
};

static int parse_amount(const struct inifile_entry *entry, void *field, struct error *err)
{
	return inifile_within(entry, UNIT_COUNT, 1, 16384, field, err);
}

static int parse_queue(const struct inifile_entry *entry, void *field, struct error *err)
{
	return inifile_within(entry, UNIT_COUNT, 0, 16384, field, err);
}

static int parse_body(const struct inifile_entry *entry, void *field, struct error *err)
{
	return inifile_within(entry, UNIT_BYTES, 1 << 10, 256 << 20, field, err);
}

static int parse_rate(const struct inifile_entry *entry, void *field, struct error *err)
{
	*(uint64_t *)field = 0;
	if (strcasecmp(entry->value, "none") == 0)
		return 0;
	return inifile_within(entry, UNIT_COUNT, 1, 1000000, field, err);
}

static int parse_log_size(const struct inifile_entry *entry, void *field, struct error *err)
{
	if (inifile_bytes(entry, field, err) < 0)
		return -1;
	if (*(uint64_t *)field == 0)
		return 0;
	return inifile_within(entry, UNIT_BYTES, 16 << 10, 256 << 20, field, err);
}

static int parse_filled(const struct inifile_entry *entry, void *field, struct error *err)
{
	if (!*entry->value)
		return error_set(err, ERROR_INVALID, "write a value, or remove the line");
	return inifile_text(entry, field, err);
}

const struct inifile_key serve_settings_keys[] = {
	{ "listen", parse_filled, FIELD(listen) },
	{ "hosts", inifile_words, FIELD(hosts) },
	{ "net", parse_filled, FIELD(net) },
	{ "image", inifile_text, FIELD(image) },
	{ "profiles", inifile_words, FIELD(profiles) },
	{ "packages", inifile_switch, FIELD(packages) },
	{ "max_body", parse_body, FIELD(max_body_bytes) },
	{ "max_connections", parse_amount, FIELD(max_connections) },
	{ "max_running", parse_amount, FIELD(max_running) },
	{ "max_queue", parse_queue, FIELD(max_queue) },
	{ "runs_per_minute", parse_rate, FIELD(runs_per_minute) },
	{ 0 },
};

const struct inifile_key token_settings_keys[] = {
	{ "token_env", route_settings_variable, offsetof(struct token_setting, variable) },
	{ "token_file", inifile_path, offsetof(struct token_setting, file) },
	{ "tenant", parse_filled, offsetof(struct token_setting, tenant) },
	{ 0 },
};

const struct inifile_key mcp_settings_keys[] = {
	{ "net", parse_filled, FIELD(mcp_net) },
	{ "packages", inifile_switch, FIELD(mcp_packages) },
	{ 0 },
};

const struct inifile_key log_settings_keys[] = {
	{ "max_size", parse_log_size, FIELD(log_max_bytes) },
	{ "commands", inifile_switch, FIELD(log_commands) },
	{ 0 },
};

void *token_settings_open(const struct inifile_entry *heading, void *field, struct error *err)
{
	struct serve_settings *settings = field;
	struct token_setting *token = LIST_ADD(heading->arena, &settings->tokens);

	(void)err;
	token->name = heading->value;
	token->origin = inifile_origin(heading);
	return token;
}
