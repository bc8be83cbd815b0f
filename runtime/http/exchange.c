/* exchange.c - one request and its reply. */
#include "http/exchange.h"

const char *exchange_header(const struct exchange *exchange, const char *name)
{
	return MHD_lookup_connection_value(exchange->mhd, MHD_HEADER_KIND, name);
}

void exchange_enter(struct exchange *exchange, enum phase phase)
{
	connections_enter(&exchange->server->connections, exchange->connection, phase);
}

int exchange_admit(struct exchange *exchange, struct call *call, struct error *err)
{
	struct grant grant = exchange->server->grant;

	grant.tenant = exchange->tenant;
	return admit_call(&exchange->arena, &exchange->server->settings, &grant, call, err);
}

const char *exchange_session(struct exchange *exchange, const char *name)
{
	struct arena *arena = &exchange->arena;

	return arena_format(arena, "%s%.1024s",
	                    exchange->tenant ? admit_session_prefix(arena, exchange->tenant) : "",
	                    name);
}
