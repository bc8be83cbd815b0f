/* tree.h - a parsed template. Private to the template_*.c files. */
#pragma once

#include "docker/template/template.h"

enum node_kind {
	/* Statements. `children` of the last three are a pipeline, a body and perhaps an else. */
	NODE_LIST,
	NODE_TEXT,
	NODE_PRINT,
	NODE_IF,
	NODE_WITH,
	NODE_RANGE,
	/* Values. Each may be followed by `fields`. */
	NODE_PIPELINE, /* each child's value is the last argument of the next */
	NODE_CALL,
	NODE_DOT,
	NODE_VARIABLE,
	NODE_STRING,
	NODE_LITERAL, /* in JSON's spelling */
};

struct template_node {
	enum node_kind kind;
	const char *text;
	const struct template_function *function; /* NODE_CALL */
	struct strings fields;
	struct strings declared; /* NODE_PIPELINE: the variables before := */
	bool assigns;            /* they stand before = */
	struct {
		struct template_node **items;
		size_t count;
	} children;
};

/* What is missing is JSON's null. */
struct template_function {
	const char *name;
	size_t min_args, max_args;
	/* Returns a new reference, or NULL on failure. */
	json_t *(*call)(const char *name, const json_t *arguments, struct error *err);
};

const struct template_function *template_function_find(const char *name);

/* As Go's %v. */
void template_print(struct buffer *out, const json_t *value);
