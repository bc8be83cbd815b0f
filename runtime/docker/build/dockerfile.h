/* dockerfile.h - the syntax of a Dockerfile. No variable is replaced here. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum { DOCKERFILE_MAX_BYTES = 1 << 20, DOCKERFILE_MAX_STEPS = 2000 };

struct heredoc {
	const char *marker; /* as it stands in the instruction, such as <<-"EOF" */
	const char *name;   /* EOF */
	const char *body;
	bool is_quoted;
};

/* One instruction. */
struct step {
	unsigned line;
	const char *keyword;   /* in upper case */
	const char *text;      /* all of it, with continuations joined */
	const char *arguments; /* what follows the keyword and the flags; never empty */
	struct strings flags;  /* NAME=VALUE or NAME, without the dashes */
	struct {
		struct heredoc *items;
		size_t count;
	} heredocs;
};

struct dockerfile {
	struct step *items;
	size_t count;
};

/* Refuses, by name and line, each instruction and flag that a build could not carry out. The result
 * has a FROM, and only ARG comes before the first. */
int dockerfile_parse(struct arena *arena, const char *data, size_t size, struct dockerfile *out,
                     struct error *err);

bool step_is(const struct step *step, const char *keyword);

/* The value of --NAME=VALUE, or NULL. */
const char *step_flag(const struct step *step, const char *name);

/* The lines of a Dockerfile or a .dockerignore, without a byte order mark and line ends. */
int dockerfile_lines(struct arena *arena, const char *data, size_t size, struct strings *out,
                     struct error *err);
