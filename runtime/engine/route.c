/* route.c - matching a request against the routes. */
#include "engine/route.h"

#include <stdio.h>
#include <string.h>

#include "settings/profile.h"

/* A request's language and network take files to find out, so a route asks for them last. */
struct match {
	struct arena *arena;
	const struct settings *settings;
	const struct request *request;
	struct buffer *facts;
};

int route_defaults(struct arena *arena, const struct settings *settings,
                   const struct request *request, struct route_defaults *out, struct error *err)
{
	const char *name = request->profile ?: settings->profile;
	uint64_t *timeout_ms = &out->limits.value[LIMIT_TIMEOUT];
	struct profile profile;

	if (profile_load(arena, &settings->paths, name, &profile, err) < 0)
		return -1;
	out->net = request->net ?: profile.net ?: "none";
	out->limits = settings->defaults;
	limits_override(&out->limits, &profile.limits);
	if (limit_in_force(*timeout_ms))
		*timeout_ms += request->duration_ms;
	return 0;
}

int route_token(const struct provider *provider, const char **out, struct error *err)
{
	*out = provider->token_env ? getenv(provider->token_env) : NULL;
	if (provider->token_env && (!*out || !**out))
		return error_set(err, ERROR_SYSTEM,
		                 "provider %s has no token; set the variable %s, which %s names",
		                 provider->name, provider->token_env, provider->origin);
	for (const char *at = *out; at && *at; at++)
		if (*at <= ' ' || *at > '~')
			return error_set(err, ERROR_SYSTEM,
			                 "the token in %s holds a space, a line break or other "
			                 "than ASCII; set it to the token alone",
			                 provider->token_env);
	return 0;
}

static bool note(const struct match *match, bool holds, const char *key, const char *value)
{
	buffer_format(match->facts, "%s%s = %s", match->facts->size ? ", " : "", key, value);
	return holds;
}

static bool meets(const struct match *match, enum condition condition, bool fact, const char *key)
{
	return condition == CONDITION_ANY ||
	       note(match, fact == (condition == CONDITION_YES), key, fact ? "yes" : "no");
}

static bool lasts(const struct match *match, uint64_t least_ms)
{
	const struct request *request = match->request;
	uint64_t duration_ms = request->duration_ms ?: request->limits.value[LIMIT_TIMEOUT];

	return !least_ms || note(match, duration_ms >= least_ms, "min_duration",
	                         units_format(UNIT_MS, least_ms).text);
}

static bool has_tenant(const struct match *match, const struct strings *tenants)
{
	const char *tenant = match->request->tenant;

	for (size_t i = 0; tenant && i < tenants->count; i++)
		if (strcmp(tenants->items[i], tenant) == 0)
			return note(match, true, "tenant", tenant);
	return tenants->count == 0;
}

/* A language that only the provider knows stands for itself. */
static const char *usual_name(const struct match *match, const char *name)
{
	struct language language;
	struct error ignored;

	if (language_find(match->arena, &match->settings->paths, name, &language, &ignored) < 0)
		return name;
	return language.name;
}

static const char *language_of(const struct match *match)
{
	const struct request *request = match->request;
	struct language language;
	struct error ignored;

	if (request->language || !request->code)
		return usual_name(match, request->language ?: request->image ?: "");
	if (request->file_name && language_for_file(match->arena, &match->settings->paths,
	                                            request->file_name, &language, &ignored) == 0)
		return language.name;
	return "";
}

static bool has_language(const struct match *match, const struct strings *languages)
{
	const char *language = languages->count ? language_of(match) : NULL;

	for (size_t i = 0; i < languages->count; i++)
		if (strcasecmp(usual_name(match, languages->items[i]), language) == 0)
			return note(match, true, "language", language);
	return languages->count == 0;
}

/* Returns 1, 0 or -1. */
static int matches(const struct match *match, const struct route *route, struct error *err)
{
	struct route_defaults defaults;

	if (!meets(match, route->needs_gpu, match->request->needs_gpu, "needs_gpu") ||
	    !lasts(match, route->min_duration_ms) || !has_tenant(match, &route->tenants) ||
	    !has_language(match, &route->languages))
		return 0;
	if (route->network == CONDITION_ANY)
		return 1;
	if (route_defaults(match->arena, match->settings, match->request, &defaults, err) < 0)
		return -1;
	return meets(match, route->network, strcasecmp(defaults.net, "none") != 0, "network");
}

static int follow(const struct route *route, const struct request *request, struct error *err)
{
	const struct provider *provider = route->provider;
	bool has_gpu = provider->url && (provider->gpu || route->needs_gpu == CONDITION_YES);
	const char *token;

	if (request->needs_gpu && !has_gpu)
		return error_set(err, ERROR_UNSUPPORTED,
		                 "the request needs a GPU, but [route %s] sends it to %s, which "
		                 "has none; put a route with needs_gpu = yes to another provider "
		                 "before it (%s)",
		                 route->name, provider->name, route->origin);
	if (route_token(provider, &token, err) < 0)
		return error_wrap(err, "[route %s]", route->name);
	return 0;
}

int route_choose(const struct settings *settings, const struct request *request,
                 struct route_choice *out, struct error *err)
{
	*out = (struct route_choice){ .name = provider_local.name, .reason = "no route matches" };
	for (size_t i = 0; i < settings->routing.routes.count; i++) {
		const struct route *route = &settings->routing.routes.items[i];
		AUTO_ARENA struct arena arena = { 0 };
		AUTO_BUFFER struct buffer facts = { 0 };
		int found =
			matches(&(struct match){ &arena, settings, request, &facts }, route, err);
		if (found < 0)
			return -1;
		if (!found)
			continue;
		out->name = route->provider->name;
		out->remote = route->provider->url ? route->provider : NULL;
		snprintf(out->reason, sizeof(out->reason), "route %.64s matches: %.160s",
		         route->name, facts.size ? facts.data : "it has no conditions");
		return follow(route, request, err);
	}
	if (request->needs_gpu)
		return error_set(err, ERROR_UNSUPPORTED,
		                 "the request needs a GPU, and no provider has one; add a [route] "
		                 "with needs_gpu = yes, as tuckbox-routing(7) shows");
	return 0;
}
