/* parse.c - the text of a template to its tree. */
#include <ctype.h>
#include <string.h>

#include "docker/template/tree.h"

#define SPACES " \t\r\n"

struct parser {
	struct arena *arena;
	const char *at;
	size_t depth;
	struct error *err;
};

static void *fail(struct parser *parser, const char *what, const char *name)
{
	error_set(parser->err, ERROR_INVALID, "template: :1: %s%.64s", what, name);
	return NULL;
}

static void *unexpected(struct parser *parser)
{
	return *parser->at ? fail(parser, "unexpected ", parser->at)
	                   : fail(parser, "unclosed action", "");
}

static struct template_node *new_node(struct parser *parser, enum node_kind kind, const char *text)
{
	struct template_node *node = arena_alloc(parser->arena, sizeof(*node));

	*node = (struct template_node){ .kind = kind, .text = text };
	return node;
}

/* Passes a failure on. */
static bool adopt(struct parser *parser, struct template_node *parent, struct template_node *child)
{
	if (child)
		*LIST_ADD(parser->arena, &parent->children) = child;
	return child;
}

static size_t word_size(const char *text)
{
	size_t size = 0;

	while (isalnum((unsigned char)text[size]) || text[size] == '_')
		size++;
	return size;
}

static const char *take(struct parser *parser, size_t size)
{
	parser->at += size;
	return arena_copy(parser->arena, parser->at - size, size);
}

static bool accept(struct parser *parser, const char *token)
{
	size_t size = strlen(token);

	parser->at += strspn(parser->at, SPACES);
	if (strncmp(parser->at, token, size) != 0 ||
	    (word_size(token) && word_size(parser->at) != size))
		return false;
	parser->at += size;
	return true;
}

static bool accept_close(struct parser *parser)
{
	if (!accept(parser, "-}}"))
		return accept(parser, "}}");
	parser->at += strspn(parser->at, SPACES);
	return true;
}

static bool at_operand(struct parser *parser)
{
	parser->at += strspn(parser->at, SPACES);
	return *parser->at && !strchr("|)}", *parser->at) && strncmp(parser->at, "-}}", 3) != 0;
}

static struct template_node *parse_string(struct parser *parser)
{
	char quote = *parser->at;
	size_t size = 1;

	while (parser->at[size] && parser->at[size] != quote)
		size += quote == '"' && parser->at[size] == '\\' && parser->at[size + 1] ? 2 : 1;
	if (!parser->at[size])
		return fail(parser, "unterminated quoted string", "");

	const char *quoted = take(parser, size + 1);
	if (quote == '`')
		return new_node(parser, NODE_STRING,
		                arena_copy(parser->arena, quoted + 1, size - 1));

	json_auto_t *string = json_loads(quoted, JSON_DECODE_ANY, NULL);
	if (!string)
		return fail(parser, "invalid syntax: ", quoted);
	return new_node(parser, NODE_STRING, arena_text(parser->arena, json_string_value(string)));
}

static struct template_node *parse_word(struct parser *parser)
{
	size_t sign = *parser->at == '-';
	const char *word = take(parser, sign + word_size(parser->at + sign));
	const char *spelt = strcmp(word, "nil") == 0 ? "null" : word;
	json_auto_t *literal = json_loads(spelt, JSON_DECODE_ANY, NULL);
	struct template_node *node = new_node(parser, literal ? NODE_LITERAL : NODE_CALL, spelt);

	if (!*word)
		return unexpected(parser);
	if (!literal && !(node->function = template_function_find(word)))
		return fail(parser, arena_format(parser->arena, "function \"%.64s\"", word),
		            " not defined");
	return node;
}

static struct template_node *parse_pipeline(struct parser *parser);

static struct template_node *parse_operand(struct parser *parser)
{
	struct template_node *node;

	if (*parser->at == '"' || *parser->at == '`')
		return parse_string(parser);
	if (*parser->at == '.') {
		node = new_node(parser, NODE_DOT, ".");
		parser->at += !word_size(parser->at + 1);
	} else if (*parser->at == '$') {
		node = new_node(parser, NODE_VARIABLE, take(parser, 1 + word_size(parser->at + 1)));
	} else if (!accept(parser, "(")) {
		return parse_word(parser);
	} else if ((node = parse_pipeline(parser)) && !accept(parser, ")")) {
		return unexpected(parser);
	}
	while (node && *parser->at == '.' && word_size(parser->at + 1)) {
		parser->at++;
		strings_add(parser->arena, &node->fields, take(parser, word_size(parser->at)));
	}
	return node;
}

/* `.Label "name"` is the one method with an argument that Docker's rows have. */
static struct template_node *as_method(struct parser *parser, struct template_node *first)
{
	if (first->kind != NODE_DOT || first->fields.count != 1 ||
	    strcmp(first->fields.items[0], "Label") != 0)
		return first;

	struct template_node *call = new_node(parser, NODE_CALL, ".Label");
	call->function = template_function_find(call->text);
	adopt(parser, call, new_node(parser, NODE_DOT, "."));
	return call;
}

static struct template_node *parse_command(struct parser *parser, bool is_piped)
{
	struct template_node *node = at_operand(parser) ? parse_operand(parser)
	                             : *parser->at ? fail(parser, "missing value for command", "")
	                                           : unexpected(parser);

	if (!node)
		return NULL;
	node = as_method(parser, node);
	if (node->kind != NODE_CALL && (is_piped || at_operand(parser)))
		return fail(parser, "can't give argument to non-function", "");
	while (at_operand(parser))
		if (!adopt(parser, node, parse_operand(parser)))
			return NULL;
	return node;
}

static void parse_declaration(struct parser *parser, struct template_node *pipeline)
{
	const char *start = parser->at;

	do {
		if (!at_operand(parser) || *parser->at != '$')
			break;
		strings_add(parser->arena, &pipeline->declared,
		            take(parser, 1 + word_size(parser->at + 1)));
	} while (pipeline->declared.count < 2 && accept(parser, ","));
	if (pipeline->declared.count &&
	    (accept(parser, ":=") || (pipeline->assigns = accept(parser, "="))))
		return;
	pipeline->declared = (struct strings){ 0 };
	parser->at = start;
}

static struct template_node *parse_pipeline(struct parser *parser)
{
	struct template_node *node = new_node(parser, NODE_PIPELINE, NULL);

	if (++parser->depth > TEMPLATE_MAX_DEPTH)
		return fail(parser, "nested too deeply", "");
	parse_declaration(parser, node);
	do {
		if (!adopt(parser, node, parse_command(parser, node->children.count)))
			return NULL;
	} while (accept(parser, "|"));
	parser->depth--;
	return node;
}

static struct template_node *parse_list(struct parser *parser, const char **ender);

/* From after its keyword to after its {{end}}. */
static struct template_node *parse_block(struct parser *parser, enum node_kind kind)
{
	struct template_node *node = new_node(parser, kind, NULL);
	const char *ender = NULL;

	if (++parser->depth > TEMPLATE_MAX_DEPTH)
		return fail(parser, "nested too deeply", "");
	if (!adopt(parser, node, parse_pipeline(parser)))
		return NULL;
	if (!accept_close(parser))
		return unexpected(parser);
	if (!adopt(parser, node, parse_list(parser, &ender)))
		return NULL;
	if (ender && strcmp(ender, "else") == 0) {
		if (accept(parser, "if"))
			return adopt(parser, node, parse_block(parser, NODE_IF))
			               ? (parser->depth--, node)
			               : NULL;
		if (!accept_close(parser))
			return unexpected(parser);
		if (!adopt(parser, node, parse_list(parser, &ender)))
			return NULL;
	}
	if (!ender || strcmp(ender, "end") != 0)
		return fail(parser, "unexpected ", ender ?: "EOF");
	parser->depth--;
	return accept_close(parser) ? node : unexpected(parser);
}

static struct template_node *parse_action(struct parser *parser)
{
	struct template_node *node = new_node(parser, NODE_PRINT, NULL);

	if (accept(parser, "if"))
		return parse_block(parser, NODE_IF);
	if (accept(parser, "with"))
		return parse_block(parser, NODE_WITH);
	if (accept(parser, "range"))
		return parse_block(parser, NODE_RANGE);
	if (accept(parser, "/*")) {
		const char *end = strstr(parser->at, "*/");
		if (!end)
			return fail(parser, "unclosed comment", "");
		parser->at = end + 2;
		node->kind = NODE_LIST;
	} else if (!adopt(parser, node, parse_pipeline(parser))) {
		return NULL;
	}
	return accept_close(parser) ? node : unexpected(parser);
}

/* Takes the text before the next action, and its opening. Returns whether there is one. */
static bool parse_text(struct parser *parser, struct template_node *list)
{
	const char *open = strstr(parser->at, "{{");
	size_t size = open ? (size_t)(open - parser->at) : strlen(parser->at);
	bool trims = open && open[2] == '-' && isspace((unsigned char)open[3]);

	while (trims && size && isspace((unsigned char)parser->at[size - 1]))
		size--;
	adopt(parser, list, new_node(parser, NODE_TEXT, take(parser, size)));
	if (open)
		parser->at = open + 2 + trims;
	return open;
}

/* `ender` becomes "else" or "end", with the parser just past that word, or NULL at the end. */
static struct template_node *parse_list(struct parser *parser, const char **ender)
{
	struct template_node *list = new_node(parser, NODE_LIST, NULL);

	for (*ender = NULL; parse_text(parser, list);) {
		*ender = accept(parser, "end") ? "end" : accept(parser, "else") ? "else" : NULL;
		if (*ender)
			break;
		if (!adopt(parser, list, parse_action(parser)))
			return NULL;
	}
	return list;
}

const struct template_node *template_parse(struct arena *arena, const char *text, struct error *err)
{
	struct parser parser = { .arena = arena, .at = text, .err = err };
	const char *ender;
	struct template_node *list = parse_list(&parser, &ender);

	return list && ender ? fail(&parser, "unexpected ", ender) : list;
}
