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
	if (out->last < out->first)
		return error_set(err, ERROR_INVALID, "invalid range %.32s: it must rise", text);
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

static int by_port(const void *a, const void *b)
{
	const char *first = *(const char *const *)a, *second = *(const char *const *)b;

	return number_of(first) - number_of(second) ?: strcmp(first, second);
}

/* Neighbouring ports that are only exposed, or published under their own numbers. */
struct port_run {
	const char *host;     /* ADDRESS: or "" */
	const char *protocol; /* with its slash */
	unsigned first, last;
};

struct port_column {
	struct arena *arena;
	struct buffer ended, moved;
	struct {
		struct port_run *items;
		size_t count;
	} runs; /* the latest for each host and protocol */
};

static void end_run(struct port_column *column, const struct port_run *run)
{
	const char *ports = run->first == run->last
	                            ? arena_format(column->arena, "%u", run->first)
	                            : arena_format(column->arena, "%u-%u", run->first, run->last);

	buffer_format(&column->ended, ", %s%s%s%s%s", run->host, *run->host ? ports : "",
	              *run->host ? "->" : "", ports, run->protocol);
}

/* `binding` is NULL for a port that is only exposed. */
static void add_port(struct port_column *column, const char *key, const json_t *binding)
{
	const char *host = binding ? port_binding_text(column->arena, binding) : "";
	const char *host_port = document_text(binding, "HostPort");
	const struct port_run new = { arena_copy(column->arena, host,
		                                 strlen(host) - strlen(host_port)),
		                      strchrnul(key, '/'), number_of(key), number_of(key) };

	if (binding && number_of(host_port) != new.first) {
		buffer_format(&column->moved, ", %s->%s", host, key);
		return;
	}
	for (size_t i = 0; i < column->runs.count; i++) {
		struct port_run *run = &column->runs.items[i];

		if (strcmp(run->host, new.host) != 0 || strcmp(run->protocol, new.protocol) != 0)
			continue;
		if (run->last + 1 != new.first) {
			end_run(column, run);
			*run = new;
		}
		run->last = new.last;
		return;
	}
	*LIST_ADD(column->arena, &column->runs) = new;
}

const char *port_map_to_text(struct arena *arena, const json_t *map)
{
	struct strings keys = document_keys(arena, map);
	struct port_column column = { .arena = arena };

	if (keys.count)
		qsort(keys.items, keys.count, sizeof(*keys.items), by_port);
	for (size_t i = 0; i < keys.count; i++) {
		const json_t *bindings = json_object_get(map, keys.items[i]);
		for (size_t j = 0; j == 0 || j < json_array_size(bindings); j++)
			add_port(&column, keys.items[i], json_array_get(bindings, j));
	}
	for (size_t i = 0; i < column.runs.count; i++)
		end_run(&column, &column.runs.items[i]);

	const char *all =
		arena_format(arena, "%s%s", column.ended.data ?: "", column.moved.data ?: "");
	buffer_free(&column.ended);
	buffer_free(&column.moved);
	return all + strspn(all, ", ");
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
