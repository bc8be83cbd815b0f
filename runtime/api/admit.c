/* admit.c - what a caller other than the owner may ask for. */
#include "api/admit.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#include "api/call_json.h"
#include "engine/route.h"
#include "engine/session_options.h"
#include "sandbox/network.h"

enum { MAX_TENANT_BYTES = 128 };

int admit_check_grant(const struct grant *grant, struct error *err)
{
	enum network_mode mode;

	if (network_parse(grant->net, &mode, err) < 0)
		return error_wrap(err, "[%s] net", grant->section);
	if (mode == NET_HOST)
		return error_set(err, ERROR_INVALID,
		                 "[%s] net: no request gets the host's network; write none, "
		                 "allow:LIST or outbound",
		                 grant->section);
	return 0;
}

const char *admit_session_prefix(struct arena *arena, const char *tenant)
{
	AUTO_BUFFER struct buffer prefix = { 0 };

	for (; *tenant; tenant++)
		if (*tenant == '/' || *tenant == '%')
			buffer_format(&prefix, "%%%02X", *tenant);
		else
			buffer_add(&prefix, tenant, 1);
	buffer_add_text(&prefix, "/");
	return arena_text(arena, prefix.data);
}

static bool is_blank(const char *text)
{
	return text && !text[strspn(text, " \t\r\n")];
}

static int admit_tenant(struct arena *arena, const struct grant *grant, struct request *request,
                        struct error *err)
{
	if (is_blank(request->tenant))
		return error_set(err, ERROR_REFUSED,
		                 "the tenant is blank; name one, or leave it out");
	if (is_blank(request->session))
		return error_set(err, ERROR_REFUSED,
		                 "the thread or session is blank; name one, or leave it out");
	if (grant->tenant && request->tenant && strcmp(grant->tenant, request->tenant) != 0)
		return error_set(err, ERROR_REFUSED, "this token is for the tenant %s alone",
		                 grant->tenant);
	request->tenant = grant->tenant ?: request->tenant;
	if (request->tenant && strlen(request->tenant) > MAX_TENANT_BYTES)
		return error_set(err, ERROR_INVALID, "a tenant's name may be at most %d bytes",
		                 MAX_TENANT_BYTES);
	if (request->tenant && request->session)
		request->session =
			arena_format(arena, "%s%s", admit_session_prefix(arena, request->tenant),
		                     request->session);
	return 0;
}

static bool is_sublist(struct arena *arena, const char *asked, const char *granted)
{
	struct strings part = { 0 }, whole = { 0 };

	strings_split(arena, &part, strchr(asked, ':') + 1, ", ");
	strings_split(arena, &whole, strchr(granted, ':') + 1, ", ");
	for (size_t i = 0; i < part.count; i++)
		if (!strings_has(&whole, part.items[i]))
			return false;
	return true;
}

static int admit_net(struct arena *arena, const struct grant *grant, struct request *request,
                     struct error *err)
{
	enum network_mode asked = NET_OUTBOUND, granted;
	bool any = request->net && strcmp(request->net, CALL_ANY_NETWORK) == 0;

	/* Set explicitly, or a profile could give the run the host's network. */
	request->net = any ? grant->net : request->net ?: "none";
	if (network_parse(request->net, &asked, err) < 0 ||
	    network_parse(grant->net, &granted, err) < 0)
		return -1;
	if (asked == NET_HOST)
		return error_set(
			err, ERROR_REFUSED,
			"no request gets the host's network; ask for outbound or allow:LIST");
	if ((any && granted == NET_NONE) || asked > granted ||
	    (asked == NET_ALLOW && granted == NET_ALLOW &&
	     !is_sublist(arena, request->net, grant->net)))
		return error_set(err, ERROR_REFUSED,
		                 "that network is more than the owner allows, which is %.200s; the "
		                 "setting is [%s] net",
		                 grant->net, grant->section);
	return granted == NET_OUTBOUND ? network_check_foreign(request->net, err) : 0;
}

int admit_packages(const struct strings *packages, struct error *err)
{
	for (size_t i = 0; i < packages->count; i++) {
		const char *spec = packages->items[i], *name = basename(spec);

		if (spec[0] != '@' && !strchr(spec, '\n') &&
		    (strcmp(name, "package.json") == 0 ||
		     fnmatch("*requirements*.txt", name, 0) == 0))
			return error_set(
				err, ERROR_INVALID,
				"'%.64s' names a file, which is not read here; list its packages",
				spec);
	}
	return 0;
}

static int admit_extras(const struct settings *settings, const struct grant *grant,
                        const struct request *request, struct error *err)
{
	if (request->profile && !grant->any_profile &&
	    strcmp(request->profile, settings->profile) != 0 &&
	    !strings_has(&grant->profiles, request->profile))
		return error_set(err, ERROR_REFUSED,
		                 "the profile '%.64s' is not among those of [%s] profiles",
		                 request->profile, grant->section);
	if (request->packages.count && !grant->packages)
		return error_set(err, ERROR_REFUSED, "the owner has set [%s] packages = no",
		                 grant->section);
	if (request->hops > CALL_MAX_HOPS)
		return error_set(err, ERROR_REFUSED,
		                 "the request has passed more than %d servers; their routes may "
		                 "form a loop",
		                 CALL_MAX_HOPS);
	return 0;
}

/* What its session remembers is checked as if the call had asked for it. */
static int inherit_options(struct arena *arena, const struct settings *settings, struct call *call,
                           struct error *err)
{
	struct request *request = &call->request, whole = *request;

	if (call->forgets_options)
		return 0;
	if (session_options_apply(arena, settings, OPEN_NOT, &whole, NULL, err) < 0)
		return -1;
	request->net = whole.net;
	request->profile = whole.profile;
	request->packages = whole.packages;
	for (int i = 0; i < LIMIT_COUNT; i++)
		if (whole.limits.value[i])
			call->defaults.value[i] = 0;
	return 0;
}

/* For a run on this host, the call's defaults become limits that it asks for. */
static int settle_defaults(struct arena *arena, const struct settings *settings, struct call *call,
                           struct error *err)
{
	struct request *request = &call->request;
	struct route_defaults own;
	struct route_choice choice;

	if (route_choose(settings, request, &choice, err) < 0 || choice.remote)
		return 0; /* the run fails with it, or the provider applies its own ceilings */
	/* The session may be opened with another while the call waits. */
	if (request->session && !request->profile)
		request->profile = settings->profile;
	if (request->duration_ms && !call->defaults.value[LIMIT_TIMEOUT]) {
		if (route_defaults(arena, settings, request, &own, err) < 0)
			return -1;
		call->defaults.value[LIMIT_TIMEOUT] = own.limits.value[LIMIT_TIMEOUT];
	}
	/* Or else a route would take a default timeout for the duration that is expected. */
	if (!request->duration_ms && !request->limits.value[LIMIT_TIMEOUT])
		request->duration_ms = 1;
	for (int i = 0; i < LIMIT_COUNT; i++)
		if (!request->limits.value[i])
			request->limits.value[i] =
				MIN(call->defaults.value[i], settings->ceilings.value[i]);
	return 0;
}

int admit_call(struct arena *arena, const struct settings *settings, const struct grant *grant,
               struct call *call, struct error *err)
{
	call->request.foreign = true;
	if (admit_tenant(arena, grant, &call->request, err) < 0 ||
	    admit_packages(&call->request.packages, err) < 0 ||
	    inherit_options(arena, settings, call, err) < 0 ||
	    admit_net(arena, grant, &call->request, err) < 0 ||
	    admit_extras(settings, grant, &call->request, err) < 0)
		return -1;
	return settle_defaults(arena, settings, call, err);
}

struct run admit_run(const struct settings *settings, struct call *call, const char *front)
{
	struct run run = { settings, &call->request, front, .streams = STREAMS_NONE };

	run.streams.input = call->input;
	run.streams.input_size = call->input_size;
	transfer_attach(&call->transfer, &run);
	return run;
}
