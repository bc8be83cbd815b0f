/* route_settings.c - the [provider NAME] and [route NAME] sections of the settings. */
#include "settings/route_settings.h"

#include <ctype.h>
#include <string.h>

#include "base/options.h"

enum { MAX_NAME_BYTES = 63 }; /* a result has room for this much */

const struct provider provider_local = { .name = "local" };

int route_settings_variable(const struct inifile_entry *entry, void *field, struct error *err)
{
	const char *at = entry->value;

	while (isalnum((unsigned char)*at) || *at == '_')
		at++;
	if (*at || at == entry->value || isdigit((unsigned char)*entry->value))
		return error_set(err, ERROR_INVALID,
		                 "write the name of the variable that holds the token, with no $");
	return inifile_text(entry, field, err);
}

static int parse_url(const struct inifile_entry *entry, void *field, struct error *err)
{
	struct provider *provider = field;
	const char *url = entry->value;
	size_t size = strlen(url);

	provider->has_url_key = true;
	provider->url = NULL;
	if (strcasecmp(url, "local") == 0)
		return 0;
	if (strpbrk(url, "@?# \t"))
		return error_set(err, ERROR_INVALID,
		                 "a provider's address has no password, query or space; name the "
		                 "variable that holds its token in token_env");
	if (strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0)
		return error_set(err, ERROR_INVALID, "write http://HOST, https://HOST or local");
	while (url[size - 1] == '/')
		size--;
	provider->url = arena_copy(entry->arena, url, size);
	return 0;
}

static int parse_api(const struct inifile_entry *entry, void *field, struct error *err)
{
	static const char *const names[] = {
		[PROVIDER_RUN] = "run", [PROVIDER_EXEC] = "exec", NULL
	};
	int index = inifile_choice(entry, names, err);

	if (index < 0)
		return -1;
	*(enum provider_api *)field = index;
	return 0;
}

static int parse_condition(const struct inifile_entry *entry, void *field, struct error *err)
{
	bool wanted;

	if (inifile_switch(entry, &wanted, err) < 0)
		return -1;
	*(enum condition *)field = wanted ? CONDITION_YES : CONDITION_NO;
	return 0;
}

/* An empty list would match every request, which is never what an unfinished line meant. */
static int parse_names(const struct inifile_entry *entry, void *field, struct error *err)
{
	if (inifile_words(entry, field, err) < 0)
		return -1;
	if (((struct strings *)field)->count == 0)
		return error_set(err, ERROR_INVALID, "write at least one name, or remove the line");
	return 0;
}

const struct inifile_key provider_settings_keys[] = {
	{ "url", parse_url, 0 },
	{ "token_env", route_settings_variable, offsetof(struct provider, token_env) },
	{ "ca_file", inifile_path, offsetof(struct provider, ca_file) },
	{ "api", parse_api, offsetof(struct provider, api) },
	{ "gpu", inifile_switch, offsetof(struct provider, gpu) },
	{ 0 },
};

const struct inifile_key route_settings_keys[] = {
	{ "provider", inifile_text, offsetof(struct route, provider_name) },
	{ "needs_gpu", parse_condition, offsetof(struct route, needs_gpu) },
	{ "network", parse_condition, offsetof(struct route, network) },
	{ "min_duration", inifile_ms, offsetof(struct route, min_duration_ms) },
	{ "language", parse_names, offsetof(struct route, languages) },
	{ "tenant", parse_names, offsetof(struct route, tenants) },
	{ 0 },
};

static struct provider *find_provider(const struct route_settings *settings, const char *name)
{
	for (size_t i = 0; i < settings->providers.count; i++)
		if (strcasecmp(settings->providers.items[i].name, name) == 0)
			return &settings->providers.items[i];
	return NULL;
}

void *provider_settings_open(const struct inifile_entry *heading, void *field, struct error *err)
{
	struct route_settings *settings = field;
	struct provider *provider = find_provider(settings, heading->value);

	if (!*heading->value || strlen(heading->value) > MAX_NAME_BYTES) {
		error_set(err, ERROR_INVALID,
		          "write [provider NAME], with at most %d bytes of name", MAX_NAME_BYTES);
		return NULL;
	}
	if (!provider) {
		provider = LIST_ADD(heading->arena, &settings->providers);
		provider->name = heading->value;
	}
	provider->origin = inifile_origin(heading);
	return provider;
}

void *route_settings_open(const struct inifile_entry *heading, void *field, struct error *err)
{
	struct route_settings *settings = field;
	struct route *route = LIST_ADD(heading->arena, &settings->routes);

	(void)err;
	route->name = heading->value;
	if (!*route->name)
		route->name = arena_format(heading->arena, "%zu", settings->routes.count);
	route->origin = inifile_origin(heading);
	return route;
}

static int check_provider(struct provider *provider, struct error *err)
{
	bool named_local = strcasecmp(provider->name, provider_local.name) == 0;

	if (named_local && provider->url)
		return error_set(err, ERROR_INVALID,
		                 "the name local is that of this host's sandbox");
	if (!named_local && !provider->has_url_key)
		return error_set(err, ERROR_INVALID, "write url = https://HOST, or url = local");
	if (!provider->url && provider->gpu)
		return error_set(err, ERROR_INVALID, "the local sandbox gives no program a GPU");
	return 0;
}

static int link_route(const struct route_settings *settings, struct route *route, struct error *err)
{
	struct suggestion suggestion = { .typed = route->provider_name };

	if (!route->provider_name)
		return error_set(err, ERROR_INVALID, "write provider = NAME");
	route->provider = find_provider(settings, route->provider_name);
	if (!route->provider && strcasecmp(route->provider_name, provider_local.name) == 0)
		route->provider = &provider_local;
	if (route->provider)
		return 0;

	suggest_offer(&suggestion, provider_local.name);
	for (size_t i = 0; i < settings->providers.count; i++)
		suggest_offer(&suggestion, settings->providers.items[i].name);
	return options_unknown("provider", &suggestion, err);
}

int route_settings_check(struct route_settings *settings, struct error *err)
{
	for (size_t i = 0; i < settings->providers.count; i++) {
		struct provider *provider = &settings->providers.items[i];
		if (check_provider(provider, err) < 0)
			return error_wrap(err, "%s: [provider %s]", provider->origin,
			                  provider->name);
	}
	for (size_t i = 0; i < settings->routes.count; i++) {
		struct route *route = &settings->routes.items[i];
		if (link_route(settings, route, err) < 0)
			return error_wrap(err, "%s: [route %s]", route->origin, route->name);
	}
	return 0;
}
