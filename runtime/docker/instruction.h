/* instruction.h - the instructions of a Dockerfile that change only an image's configuration:
 * CMD, ENTRYPOINT, ENV, EXPOSE, LABEL, MAINTAINER, SHELL, STOPSIGNAL, USER, VOLUME and WORKDIR. */
#pragma once

#include "catalog/metadata.h"

/* What a series of instructions works on. Set `arena` and `image`. The image's lists must be empty
 * or made by strings_add. */
struct instruction_target {
	struct arena *arena;
	struct image *image;
	struct strings
		arguments; /* NAME=VALUE for substitution, where the image has no such name */
	bool has_set_cmd;  /* otherwise ENTRYPOINT drops the image's command */
};

/* `line` is one instruction, in any letter case, with continuations joined. Any but those above is
 * ERROR_UNSUPPORTED. */
int instruction_apply(struct instruction_target *target, const char *line, struct error *err);

/* A JSON list of strings as it is, and any other text as the shell's last argument. */
struct strings instruction_command(const struct instruction_target *target, const char *text);
struct strings instruction_shell_command(const struct instruction_target *target, const char *text);

/* Whether `text` is a JSON list of strings, which `out` then gets. */
bool instruction_read_list(struct arena *arena, const char *text, struct strings *out);

/* The arguments and the image's variables, for words_expand. */
struct strings instruction_variables(const struct instruction_target *target);

/* Resolves `path` from the image's working directory. */
const char *instruction_path(const struct instruction_target *target, const char *path);
