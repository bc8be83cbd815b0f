/* cli.h - the commands of `tuckbox docker`. Each prints what Docker's client would. */
#pragma once

#include "docker/cli/flags.h"
#include "docker/cli/format.h"
#include "docker/container/store.h"

#define DAEMON_ERROR "Error response from daemon: "

/* It needs libarchive, whose loading would slow every other command. */
#define COPY_PROGRAM "tuckbox-docker-cp"

struct cli {
	struct store *store;
	const struct cli_command *command;
	const char *spelling; /* of the command, as it was typed */
	json_t *flags;
	struct strings words;
};

struct cli_command {
	const char *spellings; /* between commas */
	const char *operands;  /* the usage, which also says how many it takes */
	const char *help;
	bool takes_command; /* the flags end at the first operand */
	const struct flag *tables[FLAG_TABLES];
	int (*run)(struct cli *cli); /* returns the exit code */
};

extern const struct cli_command cli_run, cli_create, cli_start, cli_attach, cli_exec, cli_cp;
extern const struct cli_command cli_stop, cli_restart, cli_kill, cli_rm, cli_wait, cli_logs,
	cli_prune;
extern const struct cli_command cli_ps, cli_stats, cli_inspect, cli_inspect_container,
	cli_inspect_image;
extern const struct cli_command cli_images, cli_pull, cli_load, cli_tag, cli_rmi, cli_version,
	cli_info;
extern const struct cli_command cli_pause, cli_unpause, cli_rename, cli_port, cli_top, cli_diff;
extern const struct cli_command cli_commit, cli_save, cli_export, cli_build, cli_builder_prune;
extern const struct cli_command cli_volume_create, cli_volume_list, cli_volume_remove,
	cli_inspect_volume;

/* Fills `cli` from the words after "docker". Returns -1 if its command is to be run, and otherwise
 * the exit code, having printed help or a complaint. */
int cli_parse(struct arena *arena, char *const *argv, struct cli *cli);

/* The body of the create call that the flags and the operands stand for. */
json_t *cli_create_body(struct arena *arena, const struct cli *cli, struct error *err);

/* Folds --env-file into Env, and gives bare names this process's values. */
int cli_gather_env(struct arena *arena, const json_t *flags, json_t *body, struct error *err);

/* `tuckbox-docker containers list|remove|stop`, for `tuckbox status`, `cleanup` and `stop`. */
int cli_housekeep(struct store *store, char *const *argv);

/* Each prints on stderr and returns 1. The second is for what the engine has refused. */
int cli_complain(const char *fmt, ...) PRINTF_LIKE(1);
int cli_fail(const struct error *err);

/* Prints each text of a list as a line. */
void cli_print_lines(FILE *out, const json_t *lines);

/* KEY=VALUE, between commas. */
json_t *cli_shown_labels(struct arena *arena, const json_t *labels);

/* Prints `rows` by the command's --format, or by `standard`. Returns the exit code. */
int cli_print_rows(const struct cli *cli, const char *standard, const json_t *headings,
                   const json_t *rows);

#define FORMAT_FLAG(letter)                                                                        \
	{                                                                                          \
		"format", letter, FLAG_TEXT, "Format", "A Go template, json, or table TEMPLATE",   \
			NULL                                                                       \
	}

/* Flags of Docker's that are refused by name before the command runs. */
#define ABSENT(name)                                                                               \
	{                                                                                          \
		name, 0, FLAG_TEXT, "Absent." name, NULL, NULL                                     \
	}
#define ABSENT_SWITCH(name, letter)                                                                \
	{                                                                                          \
		name, letter, FLAG_SWITCH, "Absent." name, NULL, NULL                              \
	}
#define FLAGS(...) ((const struct flag[]){ __VA_ARGS__, { 0 } })
