/* port_notation.c - ports as Docker reads and writes them. */
#include "docker/port_notation.h"

#include <stdio.h>
#include <string.h>

int port_range_parse(const char *text, struct port_range *out, struct error *err)
{
	static const char *const protocols[] = { "tcp", "udp", "sctp" };
	AUTO_ARENA struct arena arena = { 0 };
	char *protocol = arena_text(&arena, text), *last = strsep(&protocol, "/");
	const char *first = strsep(&last, "-");

	out->protocol = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++)
		if (strcasecmp(protocol ?: "tcp", protocols[i]) == 0)
			out->protocol = protocols[i];
	if (!out->protocol)
		return error_set(err, ERROR_INVALID, "invalid proto: %.32s", protocol);
	if (port_parse_number(first, &out->first, err) < 0 ||
	    port_parse_number(last ?: first, &out->last, err) < 0)
		return -1;
	if (out->last < out->first || out->last - out->first >= PORTS_MAX_COUNT)
		return error_set(err, ERROR_INVALID,
		                 "invalid range %.32s: it must rise, over at most %d ports", text,
		                 PORTS_MAX_COUNT);
	return 0;
}

json_t *port_map_encode(const json_t *exposed, const struct port_mappings *published)
{
	AUTO_ARENA struct arena arena = { 0 };
	json_t *map = json_object(), *value;
	const char *key;

	json_object_foreach ((json_t *)exposed, key, value)
		json_object_set_new(map, key, json_null());
	for (size_t i = 0; i < published->count; i++) {
		const struct port_mapping *mapping = &published->items[i];
		document_append(map, arena_format(&arena, "%u/tcp", mapping->port),
		                json_pack("{ss so}", "HostIp", mapping->address, "HostPort",
		                          json_sprintf("%u", mapping->host_port)));
	}
	return map;
}

static uint16_t number_of(const char *text)
{
	return (uint16_t)strtoul(text, NULL, 10);
}

struct port_mappings port_map_decode(struct arena *arena, const json_t *map)
{
	struct port_mappings published = { 0 };
	json_t *bindings, *binding;
	const char *key;
	size_t i;

	json_object_foreach ((json_t *)map, key, bindings) {
		json_array_foreach (bindings, i, binding) {
			struct port_mapping *mapping = LIST_ADD(arena, &published);
			snprintf(mapping->address, sizeof(mapping->address), "%s",
			         document_text(binding, "HostIp"));
			mapping->host_port = number_of(document_text(binding, "HostPort"));
			mapping->port = number_of(key);
		}
	}
	return published;
}

static json_t *summarise(const char *key, const json_t *binding)
{
	const char *slash = strchr(key, '/');
	json_t *item = json_pack("{sO* si ss}", "IP", json_object_get(binding, "HostIp"),
	                         "PrivatePort", number_of(key), "Type", slash ? slash + 1 : "tcp");

	if (binding)
		document_set(item, "PublicPort",
		             json_integer(number_of(document_text(binding, "HostPort"))));
	return item;
}

json_t *port_map_to_summary(const json_t *map)
{
	json_t *summary = json_array(), *bindings;
	const char *key;

	json_object_foreach ((json_t *)map, key, bindings)
		for (size_t i = 0; i == 0 || i < json_array_size(bindings); i++)
			json_array_append_new(summary, summarise(key, json_array_get(bindings, i)));
	return summary;
}

const char *port_binding_text(struct arena *arena, const json_t *binding)
{
	const char *address = document_text(binding, "HostIp");

	return arena_format(arena, strchr(address, ':') && *address != '[' ? "[%s]:%s" : "%s:%s",
	                    address, document_text(binding, "HostPort"));
}

/* Docker has those that are only exposed first. */
const char *port_map_to_text(struct arena *arena, const json_t *map)
{
	AUTO_BUFFER struct buffer text = { 0 };
	json_t *bindings, *binding;
	const char *key;
	size_t i;

	json_object_foreach ((json_t *)map, key, bindings)
		if (!json_array_size(bindings))
			buffer_format(&text, ", %s", key);
	json_object_foreach ((json_t *)map, key, bindings)
		json_array_foreach (bindings, i, binding)
			buffer_format(&text, ", %s->%s", port_binding_text(arena, binding), key);
	return text.size ? arena_text(arena, text.data + 2) : "";
}

static bool is_binding(const json_t *binding)
{
	const char *key;
	json_t *value;

	json_object_foreach ((json_t *)binding, key, value)
		if (!document_is_zero(value) &&
		    (!json_is_string(value) ||
		     (strcmp(key, "HostIp") != 0 && strcmp(key, "HostPort") != 0)))
			return false;
	return json_is_object(binding);
}

int port_map_to_requests(struct arena *arena, const json_t *map, struct strings *out,
                         struct error *err)
{
	struct port_mapping parsed;
	json_t *bindings, *binding;
	const char *key;
	size_t i;

	json_object_foreach ((json_t *)map, key, bindings) {
		json_array_foreach (bindings, i, binding) {
			const char *text = arena_format(arena, "%s:%s",
			                                port_binding_text(arena, binding), key);
			if (!is_binding(binding))
				return error_set(
					err, ERROR_INVALID,
					"a port binding has the strings HostIp and HostPort");
			if (port_parse_mapping(text, &parsed, err) < 0)
				return error_wrap(err, "publish %.32s", key);
			strings_add(arena, out, text);
		}
	}
	return 0;
}
