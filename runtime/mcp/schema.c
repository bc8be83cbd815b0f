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

static json_t *write_as_text(const json_t *value)
{
	/* jansson's own 17 digits would turn 1.1 into 1.1000000000000001. */
	AUTO_FREE char *brief = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
	json_auto_t *read_back = json_loads(brief, JSON_DECODE_ANY, NULL);
	AUTO_FREE char *exact =
		json_equal(read_back, value) ? NULL : json_dumps(value, JSON_ENCODE_ANY);

	return json_string(exact ?: brief);
}

/* Takes `a, b` and Python's `['a', 'b']`. In `a[x,y]` and `a>=1,<2` the comma is the item's own. */
static json_t *split_list(const char *text)
{
	const bool bracketed = *text == '[' && text[strlen(text) - 1] == ']';
	const char *end = text + strlen(text) - bracketed, *start = text + bracketed;
	json_t *items = json_array();
	int depth = 0;

	for (const char *at = start; at <= end; at++) {
		depth += (*at == '[') - (*at == ']');
		if (at < end && (*at != ',' || depth || strspn(at + 1 + (at[1] == ' '), "<>=!~")))
			continue;

		const char *first = start + strspn(start, " '\""), *last = at;
		while (last > first && strchr(" '\"", last[-1]))
			last--;
		if (last > first)
			json_array_append_new(items, json_stringn(first, (size_t)(last - first)));
		start = at + 1;
	}
	return items;
}

static bool is_blank(const char *text)
{
	return !text[strspn(text, " \t\r\n")] || strcasecmp(text, "none") == 0 ||
	       strcasecmp(text, "null") == 0 || strcmp(text, "undefined") == 0;
}

static bool is_empty(const json_t *value)
{
	for (size_t i = 0; i < json_array_size(value); i++) {
		const json_t *item = json_array_get(value, i);
		if (!json_is_null(item) && (!json_is_string(item) || json_string_length(item)))
			return false;
	}
	return !json_is_true(value) && !json_string_length(value) && !json_object_size(value) &&
	       json_number_value(value) == 0;
}

/* Unlike a 0 or a false, this is no text that someone meant. */
static bool is_hollow(const json_t *value)
{
	return (json_is_array(value) || json_is_object(value)) && is_empty(value);
}

/* Returns a new reference. */
static json_t *convert(json_t *value, const char *type)
{
	const char *text = json_string_value(value);

	if (strcmp(type, "string") == 0)
		return text || json_is_null(value) ? json_incref(value) : write_as_text(value);
	if (text && is_blank(text))
		return json_null();
	if (text && (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0))
		return json_boolean(strcasecmp(text, "true") == 0);

	json_auto_t *parsed = text ? parse_text(value) : json_incref(value);
	if (strcmp(type, "boolean") == 0 && json_is_number(parsed))
		return json_boolean(json_number_value(parsed) != 0);
	if (parsed)
		return json_incref(parsed);
	if (strcmp(type, "array") != 0)
		return json_incref(value);
	return split_list(text);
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
		else if (is_required(tool, key) ? !json_is_null(converted)
		                                : !is_empty(converted) && !is_hollow(value))
			json_object_set(fitted, key, converted);
	}
	return fitted;
}
