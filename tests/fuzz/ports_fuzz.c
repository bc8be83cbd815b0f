/* ports_fuzz.c - a port that is accepted is in range, and reads the same once it is written. */
#include <string.h>

#include "docker/port_notation.h"
#include "fuzz.h"

static void check_mapping(struct arena *arena, const char *text)
{
	struct port_mapping first, second;
	struct error err;

	if (port_parse_mapping(text, &first, &err) < 0)
		return;
	if (first.port == 0)
		abort();
	first.host_port = first.host_port ?: 1;
	text = arena_format(arena, "%s:%u", port_host_side(&first).text, first.port);
	if (port_parse_mapping(text, &second, &err) < 0 || first.port != second.port ||
	    first.host_port != second.host_port || strcmp(first.address, second.address) != 0)
		abort();
}

static void read_as_bindings(struct arena *arena, const char *text)
{
	json_auto_t *map = json_loads(text, 0, NULL);
	struct strings requests = { 0 };
	struct error err;

	if (port_map_to_requests(arena, map, &requests, &err) < 0)
		return;
	for (size_t i = 0; i < requests.count; i++)
		check_mapping(arena, requests.items[i]);
	port_map_decode(arena, map);
	port_map_to_text(arena, map);
	json_decref(port_map_to_summary(map));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_FREE char *text = strndup((const char *)data, size);
	struct port_range range;
	struct error err;

	check_mapping(&arena, text);
	read_as_bindings(&arena, text);
	if (port_range_parse(text, &range, &err) == 0 &&
	    (range.first == 0 || range.last < range.first))
		abort();
	return 0;
}
