/* session_options.c - reading, merging and writing the options of an open session.
 *
 * tuckbox-snapshot(5) has the format. */
#include "engine/session_options.h"

#include <dirent.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "engine/monitor_client.h"
#include "sandbox/plan.h"
#include "settings/profile.h"

#define OPTIONS_DIR "session-options"
#define OPTIONS_HEADER "tuckbox session options 1"
#define DEFAULT_IMAGE "python"
#define FIELD(member) offsetof(struct stored, member)

enum { MAX_FILE_BYTES = 16 << 20, DEFAULT_LIMIT_BYTES = 1 << 30 };

struct stored {
	struct request request;
	bool any_image;   /* nobody chose the image, so it follows the calls' languages */
	bool host_values; /* a variable or a lasting process has a value of the owner's */
};

static const struct option_row rows[] = {
	{ "image", .kind = OPTION_TEXT, FIELD(request.image) },
	{ "profile", .kind = OPTION_TEXT, FIELD(request.profile) },
	{ "net", .kind = OPTION_TEXT, FIELD(request.net) },
	{ "workdir", .kind = OPTION_TEXT, FIELD(request.workdir) },
	{ "env", .kind = OPTION_LIST, FIELD(request.env) },
	{ "bind", .kind = OPTION_LIST, FIELD(request.binds) },
	{ "device", .kind = OPTION_LIST, FIELD(request.devices) },
	{ "pkg", .kind = OPTION_LIST, FIELD(request.packages) },
	{ "publish", .kind = OPTION_LIST, FIELD(request.publish) },
	{ "writable", .kind = OPTION_SWITCH, FIELD(request.writable) },
	{ "any-image", .kind = OPTION_SWITCH, FIELD(any_image) },
	{ "host-values", .kind = OPTION_SWITCH, FIELD(host_values) },
};

static const char *path_of(struct arena *arena, const struct paths *paths, const char *name)
{
	return arena_format(arena, "%s/" OPTIONS_DIR "/%s", paths->state, session_id(name).text);
}

static int parse_entry(struct arena *arena, char *entry, struct stored *out, struct error *err)
{
	const char *key = strsep(&entry, "=");
	int limit = limit_find(key);
	char *end;

	for (size_t i = 0; entry && i < ARRAY_SIZE(rows); i++)
		if (strcmp(rows[i].name, key) == 0)
			return options_set(arena, &rows[i], out, entry, err);
	if (entry && limit >= 0 && (out->request.limits.value[limit] = strtoull(entry, &end, 10)) &&
	    !*end)
		return 0;
	return error_set(err, ERROR_SYSTEM, "the entry '%.64s' is damaged", key);
}

static int parse(struct arena *arena, const struct buffer *bytes, struct stored *out,
                 struct error *err)
{
	if (!bytes->size || strcmp(bytes->data, OPTIONS_HEADER) != 0 ||
	    bytes->data[bytes->size - 1])
		return error_set(err, ERROR_UNSUPPORTED, "it is damaged, or of a later version");
	for (size_t at = sizeof(OPTIONS_HEADER); at < bytes->size;
	     at += strlen(bytes->data + at) + 1)
		if (parse_entry(arena, arena_text(arena, bytes->data + at), out, err) < 0)
			return -1;
	return 0;
}

/* Returns whether the session is open. */
static int load(struct arena *arena, const char *path, struct buffer *bytes, struct stored *out,
                struct error *err)
{
	if (file_read(AT_FDCWD, path, MAX_FILE_BYTES, bytes, err) < 0)
		return err->errnum == ENOENT ? 0 : -1;
	if (parse(arena, bytes, out, err) == 0)
		return 1;
	error_wrap(err, "%s", path);
	return error_remedy(err, "give the options again with `tuckbox session open --reset`");
}

static void add_entry(struct buffer *out, const char *key, const char *value)
{
	if (value)
		buffer_format(out, "%s=%s%c", key, value, '\0');
}

static void format(const struct stored *stored, struct buffer *out)
{
	buffer_add(out, OPTIONS_HEADER, sizeof(OPTIONS_HEADER));
	for (const struct option_row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		const void *field = (const char *)stored + row->offset;
		const struct strings *list = field;
		if (row->kind == OPTION_TEXT)
			add_entry(out, row->name, *(const char *const *)field);
		else if (row->kind == OPTION_SWITCH)
			add_entry(out, row->name, *(const bool *)field ? "true" : NULL);
		for (size_t i = 0; row->kind == OPTION_LIST && i < list->count; i++)
			add_entry(out, row->name, list->items[i]);
	}
	for (int i = 0; i < LIMIT_COUNT; i++)
		if (stored->request.limits.value[i])
			buffer_format(out, "%s=%" PRIu64 "%c", limit_rows[i].option,
			              stored->request.limits.value[i], '\0');
}

static void unite(struct arena *arena, const struct strings *earlier, struct strings *list)
{
	struct strings all = { 0 };

	strings_extend(arena, &all, earlier);
	for (size_t i = 0; i < list->count; i++)
		if (!strings_has(&all, list->items[i]))
			strings_add(arena, &all, list->items[i]);
	*list = all;
}

/* Later calls come from other directories. Links are left for the plan to judge. */
static const char *absolute(struct arena *arena, const char *path)
{
	AUTO_FREE char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);

	return here ? arena_format(arena, "%s/%s", here, path) : path;
}

static void make_paths_absolute(struct arena *arena, struct request *request)
{
	struct strings binds = { 0 };

	for (size_t i = 0; i < request->binds.count; i++)
		strings_add(arena, &binds, absolute(arena, request->binds.items[i]));
	request->binds = binds;
	if (request->profile && profile_names_file(request->profile))
		request->profile = absolute(arena, request->profile);
}

static void inherit(struct arena *arena, const struct settings *settings,
                    const struct request *stored, struct request *request)
{
	struct strings env = { 0 };

	request->profile = request->profile ?: stored->profile;
	request->net = request->net ?: stored->net;
	request->workdir = request->workdir ?: stored->workdir;
	request->writable |= stored->writable;
	request->lifecycle = request->lifecycle ?: lifecycle_names[LIFECYCLE_IDLE];
	strings_extend(arena, &env, &stored->env);
	for (size_t i = 0; i < request->env.count; i++)
		plan_set_variable(arena, &env, request->env.items[i]);
	request->env = env;
	if (request->binds.count == 0)
		request->binds = stored->binds;
	if (request->devices.count == 0)
		request->devices = stored->devices;
	unite(arena, &stored->packages, &request->packages);
	if (!request->foreign)
		unite(arena, &stored->publish, &request->publish);
	for (int i = 0; i < LIMIT_COUNT; i++)
		if (!request->limits.value[i])
			request->limits.value[i] =
				MIN(stored->limits.value[i], settings->ceilings.value[i]);
}

/* The image that the code needs, or NULL if any will do. The plan reports an unknown language. */
static const char *needed_image(struct arena *arena, const struct paths *paths,
                                const struct request *request, bool has_image)
{
	struct language language = { 0 };
	struct error ignored;

	if (request->language)
		language_find(arena, paths, request->language, &language, &ignored);
	else if (request->file_name)
		language_for_file(arena, paths, request->file_name, &language, &ignored);
	return has_image && language.command_elsewhere.count
	               ? NULL
	               : language_image(arena, paths, &language);
}

static void choose_image(struct arena *arena, const struct paths *paths, bool is_asked_to_open,
                         struct stored *stored, struct request *request)
{
	bool chosen = is_asked_to_open && request->image;

	if (!request->image && stored->any_image)
		request->image = needed_image(arena, paths, request, stored->request.image);
	request->image = request->image ?: stored->request.image ?: DEFAULT_IMAGE;
	if (stored->any_image || chosen)
		stored->request.image = request->image;
	/* The name of a package means something else to another language's installer. */
	stored->any_image &= !chosen && request->packages.count == 0;
}

static int add_default_limits(struct arena *arena, const struct settings *settings,
                              struct request *request, struct error *err)
{
	struct profile profile;

	if (profile_load(arena, &settings->paths, request->profile ?: settings->profile, &profile,
	                 err) < 0)
		return -1;
	for (int i = LIMIT_MEMORY; i <= LIMIT_DISK; i++)
		if (!request->limits.value[i] && !profile.limits.value[i])
			request->limits.value[i] =
				MIN(MAX(settings->defaults.value[i], DEFAULT_LIMIT_BYTES),
			            settings->ceilings.value[i]);
	return 0;
}

static bool takes_host_values(const struct strings *env)
{
	for (size_t i = 0; i < env->count; i++)
		if (!strchr(env->items[i], '=') && getenv(env->items[i]))
			return true;
	return false;
}

static void remember_variables(struct arena *arena, const struct strings *env,
                               struct stored *stored)
{
	for (size_t i = 0; i < env->count; i++) {
		const char *text = env->items[i], *value = strchr(text, '=') ? NULL : getenv(text);
		if (value)
			text = arena_format(arena, "%s=%s", text, value);
		if (strchr(text, '='))
			plan_set_variable(arena, &stored->request.env, text);
	}
}

/* A call that opens the session in passing leaves only what shapes the sandbox. */
static void remember(struct arena *arena, const struct request *request, bool is_asked_to_open,
                     struct stored *stored)
{
	struct request *kept = &stored->request;

	kept->profile = request->profile;
	kept->net = request->net;
	kept->binds = request->binds;
	kept->devices = request->devices;
	kept->publish = request->foreign ? kept->publish : request->publish;
	kept->writable = request->writable;
	for (int i = is_asked_to_open ? 0 : LIMIT_FIRST_OF_SANDBOX; i < LIMIT_COUNT; i++)
		kept->limits.value[i] = request->limits.value[i];
	if (!is_asked_to_open)
		return;
	kept->workdir = request->workdir;
	remember_variables(arena, &request->env, stored);
}

int session_options_apply(struct arena *arena, const struct settings *settings,
                          enum opening opening, struct request *request, struct buffer *changed,
                          struct error *err)
{
	AUTO_BUFFER struct buffer before = { 0 };
	struct stored stored = { 0 };
	bool is_asked_to_open = opening >= OPEN_AMEND;
	int is_open = 0;

	/* Opening afresh may keep the sandbox, with the processes that the owner has started. */
	if (request->session && (opening != OPEN_AFRESH || request->foreign))
		is_open = load(arena, path_of(arena, &settings->paths, request->session), &before,
		               &stored, err);
	if (is_open < 0)
		return session_blame(request->session, err);
	if (!is_open && opening == OPEN_NOT)
		return 0;
	if (request->foreign &&
	    (stored.host_values || stored.request.binds.count || stored.request.devices.count))
		return error_set(
			err, ERROR_REFUSED,
			"the owner opened this session with %s of the host, which a remote "
			"caller cannot have; use another session",
			stored.host_values           ? "variables"
			: stored.request.binds.count ? "files"
						     : "devices");
	if (opening == OPEN_AFRESH) {
		stored = (struct stored){ 0 };
		is_open = 0;
	}
	stored.any_image |= !is_open;
	stored.host_values |=
		opening != OPEN_NOT && !request->foreign && takes_host_values(&request->env);
	make_paths_absolute(arena, request);
	inherit(arena, settings, &stored.request, request);
	choose_image(arena, &settings->paths, is_asked_to_open, &stored, request);
	if (!is_open && add_default_limits(arena, settings, request, err) < 0)
		return -1;
	if (!is_open || is_asked_to_open)
		remember(arena, request, is_asked_to_open, &stored);
	if (strcmp(request->image, stored.request.image ?: "") == 0 && !request->discard_changes)
		stored.request.packages = request->packages;
	if (changed)
		format(&stored, changed);
	if (changed && buffer_equals(changed, &before))
		changed->size = 0;
	return 0;
}

bool session_options_are_private(const struct settings *settings, const struct request *given,
                                 const struct request *whole)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer bytes = { 0 };
	const char *name = whole->profile ?: settings->profile;
	struct stored stored = { 0 };
	struct profile profile;
	struct error ignored;

	if (whole->foreign)
		return false;
	if (given->env.count ||
	    profile_load(&arena, &settings->paths, name, &profile, &ignored) < 0)
		return true;
	if (profile.env.count && strcmp(name, settings->profile) != 0)
		return true;
	return whole->env.count && (load(&arena, path_of(&arena, &settings->paths, whole->session),
	                                 &bytes, &stored, &ignored) <= 0 ||
	                            stored.host_values);
}

int session_options_store(const struct paths *paths, const char *name, const struct buffer *changed,
                          struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };

	if (changed->size == 0)
		return 0;
	if (paths_make(arena_format(&arena, "%s/" OPTIONS_DIR, paths->state), err) < 0)
		return -1;
	return file_replace(path_of(&arena, paths, name), changed->data, changed->size, err);
}

/* Those of a writer that was killed. They may hold the values of variables. */
static void remove_drafts(struct arena *arena, const struct paths *paths, const char *name)
{
	const char *prefix = arena_format(arena, "%s.", session_id(name).text);
	DIR *dir = opendir(arena_format(arena, "%s/" OPTIONS_DIR, paths->state));

	if (!dir)
		return;
	for (const struct dirent *entry; (entry = readdir(dir));)
		if (strncmp(entry->d_name, prefix, strlen(prefix)) == 0)
			unlinkat(dirfd(dir), entry->d_name, 0);
	closedir(dir);
}

int session_options_remove(const struct paths *paths, const char *name, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *path = path_of(&arena, paths, name);

	remove_drafts(&arena, paths, name);
	return unlink(path) < 0 && errno != ENOENT ? error_errno(err, "remove %s", path) : 0;
}
