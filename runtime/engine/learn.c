/* learn.c - writing the profile that a run turned out to need. */
#include "engine/learn.h"

#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "contract/filter.h"
#include "contract/net.h"
#include "files/host_path.h"
#include "settings/destination.h"
#include "settings/profile.h"

#define IF_ALLOWED "if-allowed "
#define SEPARATORS " \t,"

/* What a signal, a pause or an exit can call for in any run. */
#define LATENT_CALLS "exit restart_syscall rt_sigreturn sigreturn"

enum { LINE_WIDTH = 96 };

int learn_check_file(const char *path, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct stat seen;

	if (host_path_check(path, err) < 0)
		return error_wrap(err, "--learn");
	if (*path && access(dirname(arena_text(&arena, path)), W_OK) == 0 &&
	    (stat(path, &seen) < 0 || S_ISREG(seen.st_mode)))
		return 0;
	return error_set(err, ERROR_INVALID,
	                 "--learn %.400s: name a regular file in a directory that you can write",
	                 path);
}

/* Splits "read socket(arg0 == 1, arg2 == 0)" into those of its patterns that name a used call. */
static void keep_used(struct arena *arena, const char *calls, const struct strings *used,
                      struct strings *out)
{
	while (*(calls += strspn(calls, SEPARATORS))) {
		size_t name_size = strcspn(calls, SEPARATORS "("), size = name_size;
		if (calls[size + strspn(calls + size, " \t")] == '(')
			size = strcspn(calls, ")") + (strchr(calls, ')') != NULL);
		for (size_t i = 0; i < used->count; i++)
			if (strlen(used->items[i]) == name_size &&
			    strncasecmp(used->items[i], calls, name_size) == 0)
				strings_add(arena, out, arena_copy(arena, calls, size));
		calls += size;
	}
}

static const char *name_action(struct arena *arena, const struct rule *rule)
{
	const char *name = rule->errnum ? strerrorname_np((int)rule->errnum) : NULL;

	if (rule->action != RULE_ERRNO)
		return rule->action == RULE_ALLOW ? "allow =" : "kill =";
	return name ? arena_format(arena, "errno = %s", name)
	            : arena_format(arena, "errno = %u", rule->errnum);
}

/* Neighbours with the same action share their lines. `line` is the one that is being filled. */
static void add_rule(struct arena *arena, const struct rule *rule, const struct strings *used,
                     struct buffer *line, struct buffer *out)
{
	bool narrows = strncmp(rule->calls, IF_ALLOWED, strlen(IF_ALLOWED)) == 0;
	const char *calls = rule->calls + (narrows ? strlen(IF_ALLOWED) : 0);
	const char *head =
		arena_format(arena, "%s %s", name_action(arena, rule), narrows ? IF_ALLOWED : "");
	struct strings patterns = { 0 };

	if (rule->action == RULE_KILL || (strchr(calls, '*') && rule->action == RULE_ERRNO))
		strings_add(arena, &patterns, calls);
	else if (strchr(calls, '*'))
		patterns = *used;
	else
		keep_used(arena, calls, used, &patterns);
	for (size_t i = 0; i < patterns.count; i++) {
		bool fits = line->size && rule->action == RULE_ALLOW && !narrows &&
		            strncmp(line->data, head, strlen(head)) == 0 &&
		            !strstr(line->data, IF_ALLOWED) &&
		            line->size + strlen(patterns.items[i]) < LINE_WIDTH;
		if (!fits && line->size) {
			buffer_format(out, "%s\n", line->data);
			line->size = 0;
		}
		buffer_format(line, "%s%s", fits ? " " : head, patterns.items[i]);
	}
}

static void add_calls(struct arena *arena, const struct rules *rules, const char *names,
                      struct buffer *out)
{
	AUTO_BUFFER struct buffer line = { 0 };
	struct strings all = { 0 }, used = { 0 };

	strings_split(arena, &all,
	              arena_format(arena, "%s " FILTER_NEEDED_CALLS " " LATENT_CALLS, names), " ");
	for (size_t i = 0; i < all.count; i++)
		if (!strings_has(&used, all.items[i]))
			strings_add(arena, &used, all.items[i]);
	buffer_add_text(
		out,
		"\n[syscalls]\n"
		"# The calls that the run made, and the few that any program needs to start and\n"
		"# to end. Tests of arguments are kept. Every other call fails with EPERM.\n");
	for (size_t i = 0; i < rules->count; i++)
		add_rule(arena, &rules->items[i], &used, &line, out);
	buffer_format(out, "%s\n", line.size ? line.data : "");
}

static void add_network(struct arena *arena, const char *net, const char *hosts, struct buffer *out)
{
	struct destinations checked = { 0 };
	struct error ignored;

	buffer_add_text(out, "\n[network]\n");
	if (strcmp(net, "host") == 0 || strcmp(hosts, NET_HOSTS_UNKNOWN) == 0 ||
	    (*hosts && destinations_parse(arena, hosts, &checked, &ignored) < 0))
		buffer_format(out, "# Which hosts it reached could not be told.\nmode = %s\n", net);
	else if (!*hosts)
		buffer_add_text(out, "# It reached no host.\nmode = none\n");
	else if (strcmp(net, "outbound") == 0)
		buffer_format(
			out,
			"# The names that it looked up. Add any address that it used without one.\n"
			"mode = allow:%s\n",
			hosts);
	else
		buffer_format(out, "# The hosts that it reached.\nmode = allow:%s\n", hosts);
}

/* The new profile inherits nothing, so it repeats these. */
static void add_rest(const struct profile *profile, struct buffer *out)
{
	const char *heading = "\n[limits]\n";

	for (int i = 0; i < LIMIT_COUNT; i++)
		if (profile->limits.value[i]) {
			buffer_format(out, "%s%s = %s\n", heading, limit_rows[i].key,
			              limit_format(i, profile->limits.value[i]).text);
			heading = "";
		}
	if (profile->binds.count || profile->devices.count)
		buffer_add_text(out, "\n[binds]\n");
	for (size_t i = 0; i < profile->binds.count; i++)
		buffer_format(out, "bind = \"%s\"\n", profile->binds.items[i]);
	for (size_t i = 0; i < profile->devices.count; i++)
		buffer_format(out, "device = \"%s\"\n", profile->devices.items[i]);
}

/* In the profile's order, since the last mention of a name decides. A bare name is a pass_env. */
static void add_variables(const struct strings *env, struct buffer *out)
{
	bool in_environment = false;

	for (size_t i = 0; i < env->count; i++) {
		const char *variable = env->items[i], *equals = strchr(variable, '=');

		if (equals)
			buffer_format(out, "%s%.*s = \"%s\"\n",
			              in_environment ? "" : "\n[environment]\n",
			              (int)(equals - variable), variable, equals + 1);
		else
			buffer_format(out, "\n[profile]\npass_env = %s\n", variable);
		in_environment = equals != NULL;
	}
}

int learn_write(const struct settings *settings, const struct request *request,
                const struct plan *plan, const struct instance *instance,
                const struct result *result, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer calls = { 0 }, hosts = { 0 }, text = { 0 };
	struct profile profile;

	if (profile_load(&arena, &settings->paths, request->profile ?: settings->profile, &profile,
	                 err) < 0 ||
	    sandbox_used_calls(&instance->sandbox, &calls, err) < 0 ||
	    network_used_hosts(&instance->network, &hosts, err) < 0)
		return error_wrap(err, "--learn");
	buffer_format(&text,
	              "# Learned from one run, whose status was %s. Other input may need more.\n"
	              "# Use it with --profile FILE. See tuckbox-profile(5).\n",
	              status_name(result->status));
	add_calls(&arena, &profile.rules, calls.size ? calls.data : "", &text);
	add_network(&arena, plan->net, hosts.size ? hosts.data : "", &text);
	add_rest(&profile, &text);
	add_variables(&profile.env, &text);
	return file_replace(request->learn_file, text.data, text.size, err);
}
