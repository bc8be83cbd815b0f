/* flag.h - a flag of the command line, and the field of a JSON document that it stands for. */
#pragma once

enum flag_kind {
	FLAG_SWITCH,
	FLAG_TEXT,
	FLAG_TEXTS,
	FLAG_INTEGER,
	FLAG_OPTIONAL, /* an integer whose absence differs from 0 */
	FLAG_SIZE,     /* bytes, from 512m */
	FLAG_CPUS,     /* billionths of a core, from 0.5 */
	FLAG_WORDS,    /* a list of texts, from one */
	FLAG_PAIRS,    /* an object of texts, from KEY=VALUE */
	FLAG_SET,      /* an object of empty objects */
	FLAG_FILTERS,  /* an object of lists, from KEY=VALUE */
	FLAG_PORTS,    /* an object of lists of objects, from [[ADDRESS:]HOSTPORT:]PORT */
	FLAG_MOUNTS,   /* this and the rest are lists of objects */
	FLAG_RATES,
	FLAG_ULIMITS,
	FLAG_DEVICES,
	FLAG_KIND_COUNT,
};

/* A table of these ends with a NULL path. */
struct flag {
	const char *name; /* NULL if only the Engine API has it */
	char letter;
	enum flag_kind kind;
	const char *path;
	const char *help; /* "" hides it. NULL: it is not supported, and must be left at zero */
	const char *only; /* the supported values, between spaces; NULL for any */
};
