/* preview.c - what a request would get, without running it. */
#include "api/preview.h"

#include "api/call_json.h"
#include "base/json.h"
#include "sandbox/network.h"
#include "settings/profile.h"

static int preview_local(struct arena *arena, const struct settings *settings,
                         const struct request *request, struct preview *out, struct error *err)
{
	struct profile profile;
	struct language language;
	struct plan plan;

	if (profile_load(arena, &settings->paths, out->profile, &profile, err) < 0 ||
	    plan_limits(settings, &profile.limits, &request->limits, &out->limits, err) < 0 ||
	    (request->language &&
	     language_find(arena, &settings->paths, request->language, &language, err) < 0))
		return -1;
	if (!request->code && !request->image)
		return 0;
	if (plan_make(arena, settings, request, &plan, err) == 0)
		out->image = plan.image.name;
	else if (err->kind == ERROR_NOT_FOUND)
		out->warning = arena_text(arena, err->text);
	else
		return -1;
	return 0;
}

int preview_make(struct arena *arena, const struct settings *settings,
                 const struct request *request, struct preview *out, struct error *err)
{
	struct route_defaults defaults;
	enum network_mode mode;

	*out = (struct preview){ .profile = request->profile ?: settings->profile,
		                 .image = request->image };
	if (route_choose(settings, request, &out->choice, err) < 0 ||
	    route_defaults(arena, settings, request, &defaults, err) < 0 ||
	    network_parse(defaults.net, &mode, err) < 0)
		return -1;
	out->net = defaults.net;
	out->limits = defaults.limits;
	limits_override(&out->limits, &request->limits);
	return out->choice.remote ? 0 : preview_local(arena, settings, request, out, err);
}

void preview_emit(struct buffer *json, const struct preview *preview)
{
	emit_open(json, NULL, '{');
	emit_text(json, "provider", preview->choice.name);
	emit_text(json, "reason", preview->choice.reason);
	emit_text(json, "image", preview->image);
	emit_text(json, "net", preview->net);
	emit_text(json, "profile", preview->profile);
	call_emit_limits(json, &preview->limits);
	member_write_text(json, "warning", &preview->warning);
	emit_close(json, '}');
}
