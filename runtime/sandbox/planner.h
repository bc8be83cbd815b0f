/* planner.h - what the steps of plan_make share. Private to the plan_*.c files. */
#pragma once

#include "sandbox/plan.h"
#include "settings/profile.h"

#define PLAN_USER "sandbox"
#define PLAN_HOME "/home/" PLAN_USER
#define PLAN_HOSTNAME "tuckbox"

enum { PLAN_UID = 1000, PLAN_GID = 1000 };

struct planner {
	struct arena *arena;
	const struct settings *settings;
	const struct request *request;
	struct profile profile;
	struct plan *plan;
	bool own_image; /* the recipe of the plan's language built it */
	/* What runtimes are told that they have. */
	uint64_t memory_bytes, threads;
};

void planner_files(const struct planner *planner);
void planner_prestart(const struct planner *planner);
int planner_mounts(const struct planner *planner, struct error *err);
int planner_command(const struct planner *planner, struct error *err);
int planner_network(const struct planner *planner, struct error *err);

/* Appends to the generated file at `path`, which is added if the plan has none. */
void planner_append_to_file(const struct planner *planner, const char *path, const char *text);
