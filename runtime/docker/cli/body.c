/* body.c - what Docker's client does to the flags of run and create before it sends them. */
#include <string.h>

#include "docker/cli/cli.h"

static int read_files(struct arena *arena, const json_t *flags, const char *path,
                      struct strings *lines, struct error *err)
{
	struct strings files = document_strings(arena, flags, path);

	for (size_t i = 0; i < files.count; i++)
		if (flags_read_file(arena, files.items[i], lines, err) < 0)
			return -1;
	return 0;
}

int cli_gather_env(struct arena *arena, const json_t *flags, json_t *body, struct error *err)
{
	struct strings given = document_strings(arena, flags, "Env"), all = { 0 }, env = { 0 };

	if (read_files(arena, flags, "Client.EnvFiles", &all, err) < 0)
		return -1;

	size_t from_files = all.count;
	strings_extend(arena, &all, &given);
	for (size_t i = 0; i < all.count; i++) {
		const char *item = all.items[i], *value = strchr(item, '=') ? NULL : getenv(item);
		if (value)
			strings_add(arena, &env, arena_format(arena, "%s=%s", item, value));
		else if (strchr(item, '=') || i >= from_files)
			strings_add(arena, &env, item);
	}
	document_set(body, "Env", document_list(&env));
	return 0;
}

static int gather_labels(struct arena *arena, const json_t *flags, json_t *body, struct error *err)
{
	static const struct flag label = { "label", 0, FLAG_PAIRS, "Labels", "", NULL };
	struct strings lines = { 0 };

	if (read_files(arena, flags, "Client.LabelFiles", &lines, err) < 0)
		return -1;
	for (size_t i = 0; i < lines.count; i++)
		if (flag_store(arena, &label, lines.items[i], body, err) < 0)
			return -1;
	json_object_update(json_object_get(body, "Labels"), json_object_get(flags, "Labels"));
	return 0;
}

static void resolve_binds(struct arena *arena, json_t *body)
{
	json_t *binds = document_get(body, "HostConfig.Binds"), *bind;
	size_t i;

	json_array_foreach (binds, i, bind) {
		const char *text = json_string_value(bind), *rest = strchrnul(text, ':');
		const char *source =
			flags_host_path(arena, arena_copy(arena, text, (size_t)(rest - text)));
		if (*rest)
			json_array_set_new(
				binds, i,
				document_string(arena_format(arena, "%s%s", source, rest)));
	}
}

static int choose_streams(struct arena *arena, const json_t *flags, json_t *body, struct error *err)
{
	static const char *const fields[] = { "AttachStdin", "AttachStdout", "AttachStderr" };
	struct strings named = document_strings(arena, flags, "Client.Attach");
	bool detached = document_true(flags, "Client.Detach");
	bool attached[] = { document_true(flags, "OpenStdin"), !named.count, !named.count };

	if (detached && named.count)
		return error_set(err, ERROR_INVALID,
		                 "conflicting options: cannot specify both --attach and --detach");
	for (size_t i = 0; i < named.count; i++) {
		size_t stream = 0;
		while (strcasecmp(named.items[i], fields[stream] + strlen("Attach")) != 0)
			if (++stream == ARRAY_SIZE(fields))
				return error_set(err, ERROR_INVALID,
				                 "valid streams are STDIN, STDOUT and STDERR");
		attached[stream] = true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		document_set(body, fields[i], json_boolean(attached[i] && !detached));
	document_set(body, "StdinOnce",
	             json_boolean(document_true(flags, "OpenStdin") && !detached));
	return 0;
}

json_t *cli_create_body(struct arena *arena, const struct cli *cli, struct error *err)
{
	json_auto_t *body = json_deep_copy(cli->flags);
	struct strings command = { cli->words.items + 1, cli->words.count - 1 };

	json_object_del(body, "Client");
	document_set(body, "Image", document_string(cli->words.items[0]));
	document_set(body, "Cmd", document_list(&command));
	if (document_true(cli->flags, "Client.NoHealthcheck"))
		document_set(body, "Healthcheck.Test", json_pack("[s]", "NONE"));
	resolve_binds(arena, body);
	if (cli_gather_env(arena, cli->flags, body, err) < 0 ||
	    gather_labels(arena, cli->flags, body, err) < 0 ||
	    choose_streams(arena, cli->flags, body, err) < 0)
		return NULL;
	return json_incref(body);
}
