/* plan.h - from a request to a spec and a command. Reads files, and starts and changes nothing. */
#pragma once

#include "catalog/catalog.h"
#include "catalog/language.h"
#include "contract/ports.h"
#include "sandbox/request.h"
#include "settings/settings.h"

/* Where a language's compile step leaves what its command needs. */
#define PLAN_PROGRAM_PARENT "/run"
#define PLAN_PROGRAM_NAME "program"
#define PLAN_PROGRAM_DIR PLAN_PROGRAM_PARENT "/" PLAN_PROGRAM_NAME

/* What a command's interpreter may be forked from; see contract/template.h. */
struct template_plan {
	const char *family; /* names the runs that may share it; NULL if there is to be none */
	struct prestart start;
	const char *modules; /* to import, with spaces between */
};

struct plan {
	struct spec spec;
	struct command command;
	struct template_plan template;
	struct limits limits; /* all of them, resolved */
	struct image image;
	struct language language;   /* of the code or the image; name is NULL if neither has one */
	const char *code_name;      /* the code's file under SPEC_CODE_DIR; NULL for exec */
	const char *net;            /* as --net takes it; never NULL */
	const char *hostname;       /* or NULL. Not in the spec, so that any spare can serve */
	struct port_mappings ports; /* to publish; not in the spec either */

	bool has_program_dir;        /* PLAN_PROGRAM_DIR, even if the language compiles nothing */
	struct strings compile_argv; /* empty unless there is code to compile */
	const struct plan *compile;  /* of the compiler's sandbox; see engine/compile.h */
};

/* The plan is final: it has the network's files and variables, and every system call rule that its
 * mounts and its user call for. To get another sandbox, change the request and plan again. */
int plan_make(struct arena *arena, const struct settings *settings, const struct request *request,
              struct plan *out, struct error *err);

/* Defaults, then `profile`, then `asked`. What is asked above a ceiling is refused, and the
 * rest is lowered to it. */
int plan_limits(const struct settings *settings, const struct limits *profile,
                const struct limits *asked, struct limits *out, struct error *err);

/* Sets NAME=VALUE in `env`, in place of an earlier value. */
void plan_set_variable(struct arena *arena, struct strings *env, const char *assignment);
