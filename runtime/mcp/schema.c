/* schema.c - listing the tools, and fitting a client's arguments to their schemas. */
#include "mcp/schema.h"

#include <string.h>

#include "api/embed.h"

EMBED_TEXT(tools_text, "runtime/mcp/tools.json");

static json_t *properties_of(const json_t *tool)
{
	return json_object_get(json_object_get(tool, "inputSchema"), "properties");
}

json_t *schema_list_tools(const struct mcp_server *server)
{
	AUTO_ARENA struct arena arena = { 0 };
	json_auto_t *languages = json_array();
	json_t *tools = json_loads(tools_text, 0, NULL), *tool;
	struct strings names = { 0 }, versions = { 0 };
	size_t index;

	server_list_languages(&arena, server, &names, &versions);
	for (size_t i = 0; i < names.count; i++)
		json_array_append_new(languages, json_string(names.items[i]));
	json_array_foreach (tools, index, tool) {
		json_object_set(json_object_get(properties_of(tool), "language"), "enum",
		                languages);
		if (!server->settings->serve.mcp_packages)
			json_object_del(properties_of(tool), "packages");
	}
	return tools;
}

static json_t *parse_text(const json_t *value)
{
	return document_parse(json_string_value(value), json_string_length(value),
	                      &(struct error){ 0 });
}

/* Returns a new reference. */
static json_t *convert(json_t *value, const char *type)
{
	const char *text = json_string_value(value);

	if (strcmp(type, "string") == 0 && !text && !json_is_null(value)) {
		AUTO_FREE char *dumped = json_dumps(value, JSON_ENCODE_ANY);
		return json_string(dumped);
	}
	if (strcmp(type, "string") == 0 || !text || !*text)
		return json_incref(value);
	if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0)
		return json_boolean(strcasecmp(text, "true") == 0);

	json_t *parsed = parse_text(value);
	if (parsed)
		return parsed;
	return strcmp(type, "array") == 0 && *text != '[' ? json_pack("[O]", value)
	                                                  : json_incref(value);
}

static bool is_empty(const json_t *value)
{
	return (json_is_string(value) && json_string_length(value) == 0) ||
	       (json_is_number(value) && json_number_value(value) == 0);
}

static bool is_required(const json_t *tool, const char *name)
{
	const json_t *names = json_object_get(json_object_get(tool, "inputSchema"), "required");

	for (size_t i = 0; i < json_array_size(names); i++)
		if (strcmp(json_string_value(json_array_get(names, i)), name) == 0)
			return true;
	return false;
}

json_t *schema_fit(const char *name, json_t *arguments, struct buffer *ignored)
{
	json_auto_t *tools = json_loads(tools_text, 0, NULL);
	json_auto_t *given =
		json_is_string(arguments) ? parse_text(arguments) : json_incref(arguments);
	json_t *tool = NULL, *value;
	const char *key;
	size_t index;

	if (!json_is_object(given))
		return !arguments || json_is_null(arguments) || is_empty(arguments) ? json_object()
		                                                                    : NULL;
	json_array_foreach (tools, index, tool)
		if (strcmp(member_text_of(tool, "name"), name) == 0)
			break;

	json_t *fitted = json_object();
	json_object_foreach (given, key, value) {
		const json_t *property = json_object_get(properties_of(tool), key);
		json_auto_t *converted =
			property ? convert(value, member_text_of(property, "type")) : NULL;

		if (!property)
			buffer_format(ignored, "%s%s", ignored->size ? ", " : "", key);
		else if (!json_is_null(converted) &&
		         (!is_empty(converted) || is_required(tool, key)))
			json_object_set(fitted, key, converted);
	}
	return fitted;
}
