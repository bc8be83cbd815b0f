/* verbs_ports.c - tuckbox session ports. */
#include <stdio.h>

#include "engine/session_ports.h"
#include "session/verbs.h"

int verb_ports(const struct invocation *invocation, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer json = { 0 };
	const char *name = invocation->words[0];
	struct port_mappings ports = { 0 };

	for (const char *const *word = &invocation->words[1]; *word; word++)
		if (port_parse_mapping(*word, LIST_ADD(&arena, &ports), err) < 0)
			return -1;
	if ((ports.count ? session_ports_publish(invocation->settings, name, &ports, err)
	                 : session_ports_list(&arena, invocation->settings, name, &ports, err)) < 0)
		return -1;
	if (invocation->json) {
		port_emit_mappings(&json, NULL, &ports);
		puts(json.data);
		return 0;
	}
	for (size_t i = 0; i < ports.count; i++)
		printf("%u -> %s\n", ports.items[i].port, port_host_side(&ports.items[i]).text);
	return 0;
}
