/* docker_arguments_fuzz.c - a docker command line, a word on each line, as far as a record. */
#include <stdio.h>

#include "docker/cli/cli.h"
#include "docker/container/fields.h"
#include "docker/container/logs.h"
#include "docker/container/mounts.h"
#include "docker/container/resources.h"
#include "docker/notation.h"
#include "fuzz.h"

static int parse_quietly(struct arena *arena, const struct strings *words, struct cli *cli)
{
	static FILE *nowhere;
	FILE *output = stdout, *errors = stderr;

	stdout = stderr = nowhere = nowhere ?: fopen("/dev/null", "we");
	int exit_code = cli_parse(arena, (char *const *)words->items, cli);
	stdout = output;
	stderr = errors;
	return exit_code;
}

/* A body that was completed once passes again unchanged. */
static void check_body(struct store *store, const json_t *body)
{
	struct error err;
	json_auto_t *record = fields_check(container_fields, body, &err);
	json_auto_t *again = record ? fields_check(container_fields, record, &err) : NULL;
	struct rlimit_settings rlimits = { 0 };
	struct limits limits;
	uint64_t log_bytes;

	if (!record)
		return;
	if (!json_equal(record, again))
		abort();

	AUTO_CONTAINER struct container container = { .store = store,
		                                      .path = "/nowhere",
		                                      .dir_fd = -1 };
	container_from_body(&store->arena, json_incref(record), &container);
	mounts_resolve(&container, &err);
	resources_resolve(&store->arena, &store->settings, &container.config, &limits, &rlimits,
	                  &err);
	resources_log_bytes(&store->settings, &container.config, &log_bytes, &err);

	/* What is stored reads back as the same container. */
	AUTO_CONTAINER struct container stored = CONTAINER_NONE;
	json_auto_t *first = container_to_record(&container);
	if (container_from_record(&store->arena, json_incref(first), &stored, &err) < 0)
		abort();
	json_auto_t *second = container_to_record(&stored);
	if (!json_equal(first, second))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_STORE struct store store = { 0 };
	json_auto_t *flags = json_object();
	struct cli cli = { .store = &store, .flags = flags };
	struct strings words = { 0 };
	struct error err;

	settings_read(&store.arena, (const char *[]){ NULL }, &store.settings, &err);
	store.settings.paths.state = store.settings.paths.config = "/nowhere";
	strings_split(&store.arena, &words, arena_copy(&store.arena, data, size), "\n");
	if (!words.count || parse_quietly(&store.arena, &words, &cli) >= 0)
		return 0;

	signal_parse(document_text(flags, "Signal"), &err);
	log_query_set(&(struct log_query){ 0 }, document_text(flags, "Tail"),
	              document_text(flags, "Since"), document_text(flags, "Until"), &err);
	if (cli.command != &cli_run && cli.command != &cli_create)
		return 0;

	/* The input must not name files to read. */
	json_object_del(json_object_get(flags, "Client"), "EnvFiles");
	json_object_del(json_object_get(flags, "Client"), "LabelFiles");
	json_auto_t *body = cli_create_body(&store.arena, &cli, &err);
	check_body(&store, body);
	return 0;
}
