/* plan_network.c - the files and variables through which a program finds its network. */
#include <string.h>

#include "base/file.h"
#include "contract/net.h"
#include "sandbox/network.h"
#include "sandbox/planner.h"

#define RESOLV_CONF "/etc/resolv.conf"

enum { HOST_FILE_MAX_BYTES = 64 << 10 };

/* Empty if the host has no such file, or one that is too large, such as a list of blocked names. */
static const char *read_host_file(struct arena *arena, const char *path)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct error ignored;

	if (file_read(AT_FDCWD, path, HOST_FILE_MAX_BYTES, &text, &ignored) < 0)
		return "";
	return arena_text(arena, text.data);
}

/* The host's search domains, so that a short name means the same inside. */
static void add_search_domains(const struct planner *planner)
{
	struct arena *arena = planner->arena;
	struct strings lines = { 0 };

	strings_split(arena, &lines, read_host_file(arena, RESOLV_CONF), "\n");
	for (size_t i = 0; i < lines.count; i++)
		if (strncmp(lines.items[i], "search", 6) == 0 ||
		    strncmp(lines.items[i], "domain", 6) == 0)
			planner_append_to_file(planner, RESOLV_CONF,
			                       arena_format(arena, "%s\n", lines.items[i]));
}

static bool sets_variable(const struct strings *env, const char *name)
{
	for (size_t i = 0; i < env->count; i++)
		if (strncasecmp(env->items[i], name, strlen(name)) == 0 &&
		    env->items[i][strlen(name)] == '=')
			return true;
	return false;
}

static void add_proxy_variables(struct arena *arena, const char *hostname, struct strings *env)
{
	const char *proxy =
		arena_format(arena, "http://%s:%d", NET_SERVICE_ADDRESS, NET_PROXY_PORT);
	const char *local =
		arena_format(arena, "localhost,.localhost,127.0.0.1,::1,0.0.0.0,%s", hostname);
	const char *const rows[][3] = { { "http_proxy", "HTTP_PROXY", proxy },
		                        { "https_proxy", "HTTPS_PROXY", proxy },
		                        { "no_proxy", "NO_PROXY", local } };

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		if (sets_variable(env, rows[i][0]))
			continue;
		plan_set_variable(arena, env, arena_format(arena, "%s=%s", rows[i][0], rows[i][2]));
		plan_set_variable(arena, env, arena_format(arena, "%s=%s", rows[i][1], rows[i][2]));
	}
}

static int plan_ports(const struct planner *planner, struct error *err)
{
	const struct strings *publish = &planner->request->publish;

	if (publish->count && planner->request->foreign)
		return error_set(err, ERROR_REFUSED,
		                 "a remote request cannot open a port of the host; connect through "
		                 "/api/v1/sessions/NAME/ports/PORT/");
	for (size_t i = 0; i < publish->count; i++)
		if (port_parse_mapping(publish->items[i],
		                       LIST_ADD(planner->arena, &planner->plan->ports), err) < 0)
			return error_wrap(err, "--publish %.64s", publish->items[i]);
	return 0;
}

int planner_network(const struct planner *planner, struct error *err)
{
	struct arena *arena = planner->arena;
	struct plan *plan = planner->plan;
	enum network_mode mode;

	if (network_parse(plan->net, &mode, err) < 0 || plan_ports(planner, err) < 0)
		return -1;
	plan->spec.host_network = mode == NET_HOST;
	if (mode == NET_HOST) {
		planner_append_to_file(planner, RESOLV_CONF, read_host_file(arena, RESOLV_CONF));
		planner_append_to_file(planner, "/etc/hosts", read_host_file(arena, "/etc/hosts"));
	} else if (mode == NET_NONE) {
		/* What libc assumes without the file. Other resolvers refuse to start. */
		planner_append_to_file(planner, RESOLV_CONF, "nameserver 127.0.0.1\n");
	} else {
		planner_append_to_file(planner, RESOLV_CONF,
		                       "nameserver " NET_SERVICE_ADDRESS "\n");
	}
	if (mode == NET_OUTBOUND)
		add_search_domains(planner);
	if (mode == NET_ALLOW)
		add_proxy_variables(arena, plan->hostname ?: PLAN_HOSTNAME, &plan->command.env);
	return 0;
}
