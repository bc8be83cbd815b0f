/* run.c - running a template's tree over a document. Every value is a new reference. */
#include <ctype.h>
#include <string.h>

#include "docker/container/fields.h"
#include "docker/template/tree.h"

/* Docker's structs have these, but its JSON leaves them out when they are empty. */
#define OPTIONAL_FIELDS "Health Healthcheck ExposedPorts NetworkDisabled StopSignal StopTimeout"

enum { STEP_COST = 64 };

struct runner {
	json_t *variables; /* a stack of [name, value] */
	bool heading;
	size_t work;
	struct buffer *out;
	struct error *err;
};

static int spend(struct runner *runner, size_t bytes)
{
	runner->work += STEP_COST + bytes;
	if (runner->work > TEMPLATE_MAX_WORK)
		return error_set(runner->err, ERROR_INVALID,
		                 "template: it takes too long or prints too much");
	return 0;
}

/* About the size of its text, which a function may have to make. */
static size_t weight_of(json_t *value)
{
	size_t weight = 1 + json_string_length(value), i;
	const char *key;
	json_t *member;

	json_array_foreach (value, i, member)
		weight += STEP_COST + weight_of(member);
	json_object_foreach (value, key, member)
		weight += strlen(key) + weight_of(member);
	return weight;
}

static json_t *find_variable(struct runner *runner, const char *name)
{
	for (size_t i = json_array_size(runner->variables); i-- && spend(runner, 0) == 0;) {
		json_t *pair = json_array_get(runner->variables, i);
		if (strcmp(json_string_value(json_array_get(pair, 0)), name) == 0)
			return pair;
	}
	if (spend(runner, 0) == 0)
		error_set(runner->err, ERROR_INVALID, "template: undefined variable \"%.64s\"",
		          name);
	return NULL;
}

static int bind(struct runner *runner, const struct template_node *pipeline, size_t which,
                json_t *value)
{
	const char *name = pipeline->declared.items[which];

	if (pipeline->assigns)
		return json_array_set(find_variable(runner, name), 1, value);
	return json_array_append_new(runner->variables, json_pack("[sO]", name, value));
}

static json_t *field_of(struct runner *runner, const json_t *value, const char *name)
{
	json_t *member = json_object_get(value, name);

	if (!member && strcmp(name, "ID") == 0)
		member = json_object_get(value, "Id");
	if (!member && strcmp(name, "APIVersion") == 0)
		member = json_object_get(value, "ApiVersion");
	if (member)
		return member;
	/* No field of a struct starts in lower case, so that is a key of a map. */
	if (!isupper((unsigned char)*name) || words_have(OPTIONAL_FIELDS, name))
		return json_null();
	error_set(runner->err, ERROR_INVALID,
	          "template: at <.%.64s>: map has no entry for key \"%.64s\"", name, name);
	return NULL;
}

static json_t *evaluate(struct runner *runner, const struct template_node *node, json_t *dot,
                        json_t *piped);

static json_t *call(struct runner *runner, const struct template_node *node, json_t *dot,
                    json_t *piped)
{
	const struct template_function *function = node->function;
	json_auto_t *arguments = json_array();

	for (size_t i = 0; i < node->children.count; i++)
		if (json_array_append_new(arguments,
		                          evaluate(runner, node->children.items[i], dot, NULL)) < 0)
			return NULL;
	json_array_append(arguments, piped);

	size_t count = json_array_size(arguments);
	if (count < function->min_args || count > function->max_args) {
		error_set(runner->err, ERROR_INVALID, "template: wrong number of args for %s",
		          function->name);
		return NULL;
	}
	if (runner->heading && count)
		return json_incref(json_array_get(
			arguments, *function->name == '.' || strcmp(function->name, "printf") == 0
					   ? count - 1
					   : 0));
	if (spend(runner, weight_of(arguments)) < 0)
		return NULL;

	json_auto_t *value = function->call(function->name, arguments, runner->err);
	return value && spend(runner, weight_of(value)) == 0 ? json_incref(value) : NULL;
}

static json_t *run_pipeline(struct runner *runner, const struct template_node *node, json_t *dot)
{
	json_t *value = NULL;

	for (size_t i = 0; i < node->children.count && (i == 0 || value); i++) {
		json_auto_t *piped = value;
		value = evaluate(runner, node->children.items[i], dot, piped);
	}
	return value;
}

static json_t *evaluate_head(struct runner *runner, const struct template_node *node, json_t *dot,
                             json_t *piped)
{
	switch (node->kind) {
	case NODE_PIPELINE:
		return run_pipeline(runner, node, dot);
	case NODE_CALL:
		return call(runner, node, dot, piped);
	case NODE_VARIABLE:
		return json_incref(json_array_get(find_variable(runner, node->text ?: ""), 1));
	case NODE_STRING:
		return document_string(node->text);
	case NODE_LITERAL:
		return json_loads(node->text, JSON_DECODE_ANY, NULL);
	default:
		return json_incref(dot);
	}
}

static json_t *evaluate(struct runner *runner, const struct template_node *node, json_t *dot,
                        json_t *piped)
{
	size_t cost = node->fields.count * STEP_COST + (node->text ? strlen(node->text) : 0);
	json_auto_t *head =
		spend(runner, cost) < 0 ? NULL : evaluate_head(runner, node, dot, piped);
	json_t *value = head;

	for (size_t i = 0; value && i < node->fields.count; i++)
		value = field_of(runner, value, node->fields.items[i]);
	return json_incref(value);
}

static int run(struct runner *runner, const struct template_node *node, json_t *dot);

static void forget_variables(struct runner *runner, size_t kept)
{
	for (size_t count = json_array_size(runner->variables); count > kept; count--)
		json_array_remove(runner->variables, count - 1);
}

static int run_round(struct runner *runner, const struct template_node *range, json_t *key,
                     json_t *item)
{
	const struct template_node *pipeline = range->children.items[0];
	size_t declared = pipeline->declared.count, kept = json_array_size(runner->variables);
	json_auto_t *owned_key = key;

	if ((declared == 2 && bind(runner, pipeline, 0, owned_key) < 0) ||
	    (declared && bind(runner, pipeline, declared - 1, item) < 0) ||
	    run(runner, range->children.items[1], item) < 0)
		return -1;
	forget_variables(runner, kept);
	return 0;
}

static int run_range(struct runner *runner, const struct template_node *node, json_t *value)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct strings keys = document_keys(&arena, value);

	if (!json_is_array(value) && !json_is_object(value))
		return error_set(runner->err, ERROR_INVALID,
		                 "template: range can't iterate over that");
	for (size_t i = 0; i < json_array_size(value); i++)
		if (run_round(runner, node, json_integer((json_int_t)i), json_array_get(value, i)) <
		    0)
			return -1;
	for (size_t i = 0; i < keys.count; i++)
		if (run_round(runner, node, json_string(keys.items[i]),
		              json_object_get(value, keys.items[i])) < 0)
			return -1;
	return 0;
}

static int run_block(struct runner *runner, const struct template_node *node, json_t *value,
                     json_t *dot)
{
	if (document_is_zero(value))
		return node->children.count == 3 ? run(runner, node->children.items[2], dot) : 0;
	if (node->kind == NODE_RANGE)
		return run_range(runner, node, value);
	return run(runner, node->children.items[1], node->kind == NODE_WITH ? value : dot);
}

static int run_action(struct runner *runner, const struct template_node *node, json_t *dot)
{
	const struct template_node *pipeline = node->children.items[0];
	json_auto_t *value = evaluate(runner, pipeline, dot, NULL);
	size_t kept = json_array_size(runner->variables);

	if (!value || (pipeline->declared.count && node->kind != NODE_RANGE &&
	               bind(runner, pipeline, 0, value) < 0))
		return -1;
	if (node->kind != NODE_PRINT) {
		int status = run_block(runner, node, value, dot);
		forget_variables(runner, kept);
		return status;
	}
	if (!pipeline->declared.count)
		template_print(runner->out, value);
	return spend(runner, weight_of(value));
}

static int run(struct runner *runner, const struct template_node *node, json_t *dot)
{
	if (node->kind == NODE_TEXT) {
		buffer_add_text(runner->out, node->text);
		return spend(runner, strlen(node->text));
	}
	if (node->kind != NODE_LIST)
		return run_action(runner, node, dot);
	for (size_t i = 0; i < node->children.count; i++)
		if (run(runner, node->children.items[i], dot) < 0)
			return -1;
	return spend(runner, 0);
}

int template_run(const struct template_node *template, const json_t *data, bool heading,
                 struct buffer *out, struct error *err)
{
	json_auto_t *variables = json_pack("[[sO]]", "$", data);
	struct runner runner = {
		.variables = variables, .heading = heading, .out = out, .err = err
	};

	return run(&runner, template, (json_t *)data);
}
