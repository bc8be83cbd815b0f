/* language.h - how to run code in one language: rootfs/NAME/language.ini. */
#pragma once

#include "contract/spec.h"
#include "settings/paths.h"

enum import_syntax { IMPORTS_UNKNOWN, IMPORTS_PYTHON, IMPORTS_RUBY };

/* Words of `command` and values of `env` may hold {file}, {memory_mb} and {threads}, and a number
 * may be divided: {memory_mb/16}. */
struct language {
	const char *name;        /* of its folder, and of its image */
	const char *dir;         /* that folder */
	struct strings aliases;  /* [language] aliases */
	struct strings suffixes; /* [language] suffixes, with the dot; the first is the usual one */
	struct strings command;  /* [language] command */
	struct strings compile;  /* [language] compile: comes first, in a sandbox of its own */
	struct strings other_images; /* [language] other_images: serve if its own is missing */
	/* [language] command_elsewhere: for an image that the language's recipe did not build */
	struct strings command_elsewhere;
	/* [language] search_path: NAME=DIRECTORY, for a script outside the working directory */
	const char *search_path;
	const char *loader;      /* [language] loader: runs a script that lies in SPEC_CODE_DIR */
	const char *interpreter; /* [language] interpreter: the path of the script for eval */
	struct strings overlays; /* [language] thaw: writable directories of its image */
	bool start_barrier;      /* [language] start_barrier: a start-up hook waits there */
	bool opens_script;       /* [language] opens_script: before it runs that hook */
	bool reads_memory_limit; /* [language] reads_memory_limit: likewise */
	struct strings cold_if;  /* [language] cold_if: code that holds one of these starts cold */
	struct strings cold_variables; /* [language] cold_variables: patterns; read at start-up */

	bool template;                    /* [language] template: that hook can also fork runs */
	enum import_syntax import_syntax; /* [language] import_syntax */
	struct strings preload;           /* [language] preload: what a template may import */
	struct strings preload_slow;      /* [language] preload_slow: more; in a session, all */

	struct strings env;       /* [environment], as NAME=VALUE */
	struct inner_files files; /* [files] PATH INSIDE = a file in `dir`, with its text read */
};

struct languages {
	struct language *items;
	size_t count;
};

/* By name or alias, in any letter case; the user's rootfs directory comes before the shipped one.
 * Finding one by its own name reads no other language. A miss is ERROR_NOT_FOUND. */
int language_find(struct arena *arena, const struct paths *paths, const char *name,
                  struct language *out, struct error *err);

/* By the suffix of a file's name. */
int language_for_file(struct arena *arena, const struct paths *paths, const char *file,
                      struct language *out, struct error *err);
int language_list(struct arena *arena, const struct paths *paths, struct languages *out,
                  struct error *err);
