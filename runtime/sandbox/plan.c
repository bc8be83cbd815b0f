/* plan.c - the steps from a request to a plan, and the choice of language, image and limits. */
#include "sandbox/plan.h"

#include <string.h>
#include <sys/param.h>

#include "base/script.h"
#include "sandbox/planner.h"
#include "settings/cores.h"

/* A runtime that starts one worker for each core must still fit within the limits. */
enum { MEMORY_PER_THREAD = 32 << 20, PIDS_PER_THREAD = 8 };

static bool has_image(const struct request *request)
{
	return !request->root_dir && request->layout != LAYOUT_HOST;
}

static int check_request(const struct request *request, struct error *err)
{
	if (request->foreign && (request->binds.count || request->copies.count ||
	                         request->out_dir || request->learn_file || request->mounts.count ||
	                         request->root_dir || request->upper_dir))
		return error_set(err, ERROR_REFUSED, "a remote request cannot name a host path");
	if (request->learn_file && request->session)
		return error_set(err, ERROR_INVALID,
		                 "--learn needs a sandbox of its own; leave out --session");
	if (request->lifecycle && !request->session)
		return error_set(err, ERROR_INVALID, "--lifecycle needs --session NAME");
	if (request->code ? !request->language && !request->file_name
	                  : !request->image && has_image(request))
		return error_set(err, ERROR_INVALID,
		                 "name a language for code, or an image for a command");
	return request->code ? script_check(request->code, request->code_size, err) : 0;
}

/* A session's calls must agree on its sandbox, whose files and packages follow the language. So a
 * language that runs in any image, as bash does, brings only its command to another's. */
static int join_image_language(const struct planner *planner, struct error *err)
{
	struct plan *plan = planner->plan;
	const struct language guest = plan->language;
	struct language host;

	if (!planner->request->session || !guest.command_elsewhere.count || !plan->image.language ||
	    strcmp(plan->image.language, guest.name) == 0)
		return 0;
	if (language_find(planner->arena, &planner->settings->paths, plan->image.language, &host,
	                  err) < 0)
		return err->kind == ERROR_NOT_FOUND ? 0 : -1;
	plan->language.name = host.name;
	plan->language.dir = host.dir;
	plan->language.files = host.files;
	plan->language.overlays = host.overlays;
	plan->has_program_dir = host.compile.count;
	plan->language.command = guest.command_elsewhere;
	plan->language.env = host.env;
	strings_extend(planner->arena, &plan->language.env, &guest.env);
	return 0;
}

static int find_for_code(const struct planner *planner, struct error *err)
{
	const struct request *request = planner->request;
	const struct paths *paths = &planner->settings->paths;
	struct plan *plan = planner->plan;
	int status = request->language
	                     ? language_find(planner->arena, paths, request->language,
	                                     &plan->language, err)
	                     : language_for_file(planner->arena, paths, request->file_name,
	                                         &plan->language, err);

	if (status < 0)
		return -1;
	if (catalog_find(planner->arena, paths,
	                 request->image ?: language_image(planner->arena, paths, &plan->language),
	                 &plan->image, err) < 0)
		return -1;
	return join_image_language(planner, err);
}

static int find_for_command(const struct planner *planner, struct error *err)
{
	const struct paths *paths = &planner->settings->paths;
	struct plan *plan = planner->plan;

	if (!has_image(planner->request)) {
		plan->image.name = "(directory)";
		return 0;
	}
	if (catalog_find(planner->arena, paths, planner->request->image, &plan->image, err) < 0)
		return -1;
	if (!plan->image.language ||
	    language_find(planner->arena, paths, plan->image.language, &plan->language, err) == 0)
		return 0;
	/* An imported image may be of a language that this host has no file for. */
	plan->language = (struct language){ 0 };
	return err->kind == ERROR_NOT_FOUND ? 0 : -1;
}

int plan_limits(const struct settings *settings, const struct limits *profile,
                const struct limits *asked, struct limits *out, struct error *err)
{
	*out = settings->defaults;
	limits_override(out, profile);
	for (int i = 0; i < LIMIT_COUNT; i++) {
		out->value[i] = asked->value[i] ? asked->value[i]
		                                : MIN(out->value[i], settings->ceilings.value[i]);
		if (out->value[i] <= settings->ceilings.value[i])
			continue;
		error_set(err, ERROR_REFUSED, "--%s %s is above the ceiling of %s",
		          limit_rows[i].option, limit_format(i, out->value[i]).text,
		          limit_format(i, settings->ceilings.value[i]).text);
		return error_remedy(err, "ask for less, or raise %s in %s/config.ini",
		                    settings->ceiling_keys[i], settings->paths.config);
	}
	return 0;
}

static int resolve_limits(const struct planner *planner, struct error *err)
{
	const struct request *request = planner->request;
	struct settings settings = *planner->settings;

	for (int i = 0; i < LIMIT_COUNT && request->ignore_ceilings; i++)
		settings.ceilings.value[i] = LIMIT_NONE;
	return plan_limits(&settings, &planner->profile.limits, &request->limits,
	                   &planner->plan->limits, err);
}

static uint64_t within_pool(uint64_t limit, uint64_t cap)
{
	return cap ? MIN(limit, cap) : limit;
}

static void size_runtimes(struct planner *planner)
{
	const uint64_t *limits = planner->plan->limits.value;
	const struct pool *pool = &planner->settings->pool;
	uint64_t millicores = within_pool(limits[LIMIT_CPUS], pool->millicores);
	uint64_t threads = cores_allowed();

	planner->memory_bytes = within_pool(limits[LIMIT_MEMORY], pool->memory_bytes);
	if (!limit_in_force(planner->memory_bytes))
		planner->memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
	threads = MIN(threads, (millicores - 1) / 1000 + 1);
	threads = MIN(threads, planner->memory_bytes / MEMORY_PER_THREAD);
	threads = MIN(threads, limits[LIMIT_PIDS] / PIDS_PER_THREAD);
	planner->threads = MAX(threads, 1);
}

static void begin_spec(const struct planner *planner)
{
	struct plan *plan = planner->plan;
	const struct request *request = planner->request;
	bool bare = request->layout == LAYOUT_BARE;
	struct user_ids user =
		bare ? (struct user_ids){ 0 } : (struct user_ids){ PLAN_UID, PLAN_GID };

	if (request->user)
		user = *request->user;
	plan->hostname = request->hostname;
	plan->spec = (struct spec){ .writable = request->writable,
		                    .upper_dir = request->upper_dir,
		                    .hostname = PLAN_HOSTNAME,
		                    .uid = user.uid,
		                    .gid = user.gid,
		                    .hide_code = request->layout != LAYOUT_WORKSPACE,
		                    .memory_ends_process = request->memory_ends_process,
		                    .records_calls = request->learn_file,
		                    .rlimits = request->rlimits,
		                    .rules = planner->profile.rules };
	strings_extend(planner->arena, &plan->spec.layers, &request->layers);
	if (request->layers.count == 0 && has_image(request))
		strings_add(planner->arena, &plan->spec.layers, plan->image.path);
	for (int i = LIMIT_FIRST_OF_SANDBOX; i < LIMIT_COUNT; i++)
		plan->spec.limits.value[i] = plan->limits.value[i];
	plan->net = request->net ? request->net : planner->profile.net;
	if (!plan->net)
		plan->net = "none";
}

static bool has_writable_bind(const struct spec *spec)
{
	for (size_t i = 0; i < spec->mounts.count; i++)
		if (spec->mounts.items[i].kind == MOUNT_BIND && !spec->mounts.items[i].read_only)
			return true;
	return spec->root_bind.source && !spec->root_bind.read_only;
}

/* The rules that follow from the rest of the plan. No profile can override them. */
static void add_guards(const struct planner *planner)
{
	struct spec *spec = &planner->plan->spec;

	spec->capabilities = SPEC_ROOT_CAPABILITIES & ~planner->request->dropped_capabilities;
	if (has_writable_bind(spec) || spec->upper_dir ||
	    spec_has_mount(spec, MOUNT_HOST_OVERLAY)) {
		/* A file's capabilities are as good as a setuid bit. */
		spec->capabilities &= ~(1ULL << CAP_SETFCAP);
		if (planner->request->layout != LAYOUT_WORKSPACE)
			profile_drop_setid_bits(planner->arena, &spec->rules);
		profile_guard_host_files(planner->arena, &spec->rules);
	}
	if (planner->request->session) {
		profile_notice_timeless_files(planner->arena, &spec->rules);
		profile_notice_ipc_objects(planner->arena, &spec->rules);
	}
}

int plan_make(struct arena *arena, const struct settings *settings, const struct request *request,
              struct plan *out, struct error *err)
{
	struct planner planner = {
		.arena = arena, .settings = settings, .request = request, .plan = out
	};
	const char *profile = request->profile ? request->profile : settings->profile;

	*out = (struct plan){ 0 };
	if (check_request(request, err) < 0 ||
	    profile_load(arena, &settings->paths, profile, &planner.profile, err) < 0 ||
	    resolve_limits(&planner, err) < 0 ||
	    (request->code ? find_for_code : find_for_command)(&planner, err) < 0)
		return -1;
	planner.own_image = out->language.name && out->image.recipe &&
	                    strcmp(out->image.recipe, out->language.name) == 0;
	if (request->image_label)
		out->image.name = request->image_label;
	size_runtimes(&planner);
	begin_spec(&planner);
	if (planner_mounts(&planner, err) < 0 || planner_command(&planner, err) < 0)
		return -1;
	planner_files(&planner);
	if (planner_network(&planner, err) < 0)
		return -1;
	add_guards(&planner);
	planner_prestart(&planner);
	return 0;
}
