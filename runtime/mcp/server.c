/* server.c - keeping the connection's session open with what each call needs. */
#include "mcp/server.h"

#include <string.h>

#include "contract/report.h"
#include "engine/route.h"
#include "engine/session_files.h"
#include "engine/session_open.h"

void server_list_languages(struct arena *arena, const struct mcp_server *server,
                           struct strings *names, struct strings *versions)
{
	const struct paths *paths = &server->settings->paths;
	struct languages languages = { 0 };
	struct error ignored;

	language_list(arena, paths, &languages, &ignored);
	for (size_t i = 0; i < languages.count; i++) {
		const struct language *language = &languages.items[i];
		struct image image = { 0 };
		const bool found =
			catalog_describe(arena, paths, language_image(arena, paths, language),
		                         &image, &ignored) == 0;

		/* What the owner's own image holds is not known. */
		if (!found && !language->command_elsewhere.count && !server->options->image)
			continue;
		strings_add(arena, names, language->name);
		strings_add(arena, versions,
		            image.version && !server->options->image
		                    ? arena_format(arena, "%s %s", language->name, image.version)
		                    : language->name);
	}
}

/* Python's image has the shell and its tools too, and is what most commands want. */
static const char *usual_image(struct arena *arena, const struct paths *paths)
{
	static const char *const names[] = { "python", "bash", "node", "ruby", "go",
		                             "cpp",    "c",    "rust", "java" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (catalog_describe(arena, paths, names[i], &(struct image){ 0 },
		                     &(struct error){ 0 }) == 0)
			return names[i];
	return names[0];
}

/* A session that the owner opened with a profile keeps it. */
static const char *profile_of(const struct mcp_server *server, const struct request *current)
{
	return current->profile && !server->options->profile ? current->profile
	                                                     : server->settings->profile;
}

static struct strings *packages_of(struct mcp_server *server, const char *image)
{
	for (size_t i = 0; i < server->earlier.count; i++)
		if (strcmp(server->earlier.items[i].image, image) == 0)
			return &server->earlier.items[i].names;

	struct image_packages *added = LIST_ADD(server->arena, &server->earlier);
	*added = (struct image_packages){ .image = arena_text(server->arena, image) };
	return &added->names;
}

/* Where the image changes, the session is opened afresh, with its other options as they were. */
static int reopen(struct arena *arena, struct mcp_server *server, const struct request *current,
                  struct request wanted, struct run run, struct error *err)
{
	const bool switches = current->image && strcmp(current->image, wanted.image) != 0;
	const uint64_t memory_bytes = wanted.limits.value[LIMIT_MEMORY];
	struct opened_session opened;

	if (switches) {
		struct strings *left = packages_of(server, current->image);

		*left = (struct strings){ 0 };
		for (size_t i = 0; i < current->packages.count; i++)
			strings_add(server->arena, left,
			            arena_text(server->arena, current->packages.items[i]));
		strings_extend(arena, &wanted.packages, packages_of(server, wanted.image));
		wanted.env = current->env;
		wanted.workdir = current->workdir;
		wanted.writable = current->writable;
		wanted.limits = current->limits;
		limits_override(&wanted.limits,
		                &(struct limits){ .value[LIMIT_MEMORY] = memory_bytes });
	}
	run.request = &wanted;
	if (session_open(&run, switches, &opened, err) < 0)
		return -1;
	notices_merge(run.notices, &opened.result.notices);
	return 0;
}

/* Returns 1 if the session has any. */
static int has_files(struct arena *arena, const char *session, struct run run, struct error *err)
{
	const struct request request = { .session = session };
	struct session_listing listing = { 0 };
	struct session_files files;

	run.request = &request;
	if (session_files_open(arena, &run, SESSION_MUST_EXIST, &files, err) < 0)
		return err->kind == ERROR_NOT_FOUND ? 0 : -1;
	if (session_files_close(&files, session_files_list(&files, ".", 1, &listing, err), err) < 0)
		return -1;
	return listing.entries.count > 0;
}

/* The owner's options may name files of the host, which no call of the model can. */
static int open_for_owner(struct arena *arena, struct mcp_server *server, struct request *current,
                          const struct run *run, struct error *err)
{
	const struct request *options = server->options;
	struct request wanted = { .session = server->session,
		                  .image = options->image ?: current->image,
		                  .profile = profile_of(server, current),
		                  .net = server->grant.net,
		                  .copies = options->copies };

	/* A client that restarts must not undo the model's work. */
	const int filled = options->copies.count ? has_files(arena, server->session, *run, err) : 0;

	if (filled < 0)
		return -1;
	if (filled) {
		report_line("the session has files already, so --copy is passed over; use `tuckbox "
		            "session put`");
		wanted.copies = (struct strings){ 0 };
	}
	wanted.image = wanted.image ?: usual_image(arena, &server->settings->paths);
	strings_extend(arena, &wanted.packages, &options->packages);
	if (wanted.copies.count || wanted.packages.count) {
		if (reopen(arena, server, current, wanted, *run, err) < 0)
			return -1;
		*current = (struct request){ .session = server->session, .foreign = true };
		if (session_options_apply(arena, server->settings, OPEN_NOT, current, NULL, err) <
		    0)
			return -1;
	}
	server->opened = true;
	return 0;
}

static bool adds_packages(const struct request *request, const struct request *current)
{
	for (size_t i = 0; i < request->packages.count; i++)
		if (!strings_has(&current->packages, request->packages.items[i]))
			return true;
	return false;
}

static int keep_open(struct arena *arena, struct mcp_server *server, struct request *request,
                     const struct request *current, const struct run *run, struct error *err)
{
	const uint64_t memory_bytes = request->limits.value[LIMIT_MEMORY];
	struct request wanted = { .session = server->session,
		                  .image = request->image,
		                  .profile = request->profile,
		                  .net = server->grant.net,
		                  .limits.value[LIMIT_MEMORY] = memory_bytes,
		                  .foreign = true };

	if (current->image && strcmp(current->image, request->image) == 0 &&
	    !adds_packages(request, current) &&
	    (!memory_bytes || memory_bytes == current->limits.value[LIMIT_MEMORY]))
		return 0;
	strings_extend(arena, &wanted.packages, &request->packages);
	return reopen(arena, server, current, wanted, *run, err);
}

static int check_call(const struct mcp_server *server, const struct request *request,
                      struct error *err)
{
	static const struct {
		enum limit limit;
		const char *name;
	} arguments[] = { { LIMIT_TIMEOUT, "timeout" }, { LIMIT_MEMORY, "memory_mb" } };

	if (request->packages.count && !server->settings->serve.mcp_packages)
		return error_set(err, ERROR_REFUSED, "the owner lets no packages be installed");
	for (size_t i = 0; i < ARRAY_SIZE(arguments); i++) {
		const enum limit limit = arguments[i].limit;
		const uint64_t ceiling = server->settings->ceilings.value[limit];

		if (request->limits.value[limit] > ceiling)
			return error_set(err, ERROR_REFUSED,
			                 "%s is above the owner's ceiling of %s; ask for less",
			                 arguments[i].name, limit_format(limit, ceiling).text);
	}
	return admit_packages(&request->packages, err);
}

int server_prepare(struct arena *arena, struct mcp_server *server, struct call *call,
                   struct run *run, struct error *err)
{
	const struct settings *settings = server->settings;
	struct request *request = &call->request;
	struct request current = { .session = server->session, .foreign = true };
	struct route_choice choice;

	request->session = server->session;
	request->lifecycle = "idle";
	request->net = server->grant.net;
	request->merge_output = true;
	call->transfer.arena = arena;
	if (check_call(server, request, err) < 0 ||
	    session_options_apply(arena, settings, OPEN_NOT, &current, NULL, err) < 0)
		return -1;
	request->profile = profile_of(server, &current);
	request->image = server->options->image ?: request->image ?: current.image ?: server->image;
	request->image = request->image ?: usual_image(arena, &settings->paths);
	if (route_choose(settings, request, &choice, err) < 0)
		return -1;
	server->used = true;
	if (choice.remote && server->options->copies.count)
		return error_set(err, ERROR_UNSUPPORTED,
		                 "the owner's files cannot be copied to the provider %s",
		                 choice.name);
	if (choice.remote)
		strings_extend(arena, &request->packages, &server->options->packages);
	else if ((!server->opened && open_for_owner(arena, server, &current, run, err) < 0) ||
	         keep_open(arena, server, request, &current, run, err) < 0)
		return -1;
	if (admit_call(arena, settings, &server->grant, call, err) < 0)
		return -1;
	if (!server->image || strcmp(server->image, request->image) != 0)
		server->image = arena_text(server->arena, request->image);
	run->request = request;
	run->streams.input = call->input;
	run->streams.input_size = call->input_size;
	transfer_attach(&call->transfer, run);
	return choice.remote != NULL;
}
