/* page.c - finding and replacing the links in a page of a package index. */
#include "package/page.h"

#include <curl/curl.h>
#include <jansson.h>
#include <libxml/HTMLparser.h>
#include <string.h>

#define SPACES " \t\r\n\f"

enum { LINK_MAX_BYTES = 8192, JSON_MAX_DEPTH = 64 };

/* As a browser does: drops the spaces around a link, and percent-encodes what a URL cannot hold. */
static void add_encoded(struct buffer *out, const char *link)
{
	size_t length = strlen(link += strspn(link, SPACES));

	while (length > 0 && strchr(SPACES, link[length - 1]))
		length--;
	buffer_add_text(out, "");
	for (size_t i = 0; i < length; i++) {
		const unsigned char byte = (unsigned char)link[i];
		if (byte <= ' ' || byte > '~' || strchr("\"<>\\", byte))
			buffer_format(out, "%%%02X", byte);
		else
			buffer_add(out, &byte, 1);
	}
}

static void replace_link(const struct page_rewriter *rewriter, CURLU *base, const char *link,
                         struct buffer *out)
{
	AUTO_BUFFER struct buffer encoded = { 0 }, fragment = { 0 };
	CURLU *parts = curl_url_dup(base);
	char *url = NULL;

	add_encoded(&encoded, link);

	char *end = strchrnul(encoded.data, '#');
	buffer_add_text(&fragment, end);
	*end = '\0';
	if (encoded.data[0] && encoded.size < LINK_MAX_BYTES &&
	    curl_url_set(parts, CURLUPART_URL, encoded.data, 0) == CURLUE_OK &&
	    curl_url_get(parts, CURLUPART_URL, &url, 0) == CURLUE_OK)
		rewriter->replace(rewriter->context, url, fragment.data, out);
	curl_url_cleanup(parts);
	curl_free(url);
}

/* In document order. */
static xmlNode *next_node(xmlNode *node)
{
	if (node->type == XML_ELEMENT_NODE && node->children)
		return node->children;
	while (node && !node->next)
		node = node->parent;
	return node ? node->next : NULL;
}

static bool is_element(const xmlNode *node, const char *name)
{
	return node->type == XML_ELEMENT_NODE && strcmp((const char *)node->name, name) == 0;
}

/* NULL for an attribute that has no value. */
static const char *value_of(const xmlAttr *attribute)
{
	return attribute && attribute->children ? (const char *)attribute->children->content : NULL;
}

static void add_escaped(struct buffer *out, const char *text)
{
	for (; *text; text++)
		if (strchr("&\"<>", *text))
			buffer_format(out, "&#%d;", *text);
		else
			buffer_add(out, text, 1);
}

static void add_element(const struct page_rewriter *rewriter, CURLU *base, const xmlNode *node,
                        struct buffer *out)
{
	buffer_format(out, "<%s", node->name);
	for (const xmlAttr *attribute = node->properties; attribute; attribute = attribute->next) {
		AUTO_BUFFER struct buffer link = { 0 };
		const char *value = value_of(attribute);

		buffer_format(out, " %s", attribute->name);
		if (!value)
			continue;
		if (strcmp((const char *)attribute->name, "href") == 0) {
			replace_link(rewriter, base, value, &link);
			value = link.data ? link.data : "";
		}
		buffer_add_text(out, "=\"");
		add_escaped(out, value);
		buffer_add_text(out, "\"");
	}
	buffer_add_text(out, ">");
	if (is_element(node, "a") && node->children && node->children->type == XML_TEXT_NODE)
		add_escaped(out, (const char *)node->children->content);
	buffer_add_text(out, is_element(node, "a") ? "</a>\n" : "\n");
}

static void rewrite_html(const struct page_rewriter *rewriter, CURLU *base,
                         const struct buffer *page, struct buffer *out)
{
	xmlDoc *document =
		htmlReadMemory(page->data, (int)page->size, NULL, "UTF-8",
	                       HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING | HTML_PARSE_NONET |
	                               HTML_PARSE_IGNORE_ENC | HTML_PARSE_COMPACT | XML_PARSE_HUGE);
	xmlNode *first = document ? document->children : NULL;
	AUTO_BUFFER struct buffer base_link = { 0 };

	/* The first <base href> holds for every link, also for those before it. */
	for (xmlNode *node = first; node && !base_link.data; node = next_node(node)) {
		const char *link = is_element(node, "base")
		                           ? value_of(xmlHasProp(node, (const xmlChar *)"href"))
		                           : NULL;
		if (link)
			add_encoded(&base_link, link);
	}
	if (base_link.size > 0)
		curl_url_set(base, CURLUPART_URL, base_link.data, 0);
	buffer_add_text(out, "<!DOCTYPE html>\n");
	for (xmlNode *node = first; node; node = next_node(node))
		if (is_element(node, "a") || is_element(node, "meta"))
			add_element(rewriter, base, node, out);
	xmlFreeDoc(document);
}

/* A JSON string as it stands in the page, with its quotes. */
struct token {
	const char *start;
	size_t size;
};

static struct token string_at(const char *start, const char *end)
{
	const char *at = start + 1;

	while (at < end && *at != '"')
		at += *at == '\\' ? 2 : 1;
	return (struct token){ start, (size_t)((at < end ? at + 1 : end) - start) };
}

static bool token_equals(struct token token, const char *text, size_t length)
{
	if (!token.start)
		return false;
	if (!memchr(token.start, '\\', token.size))
		return token.size == length + 2 && memcmp(token.start + 1, text, length) == 0;

	json_auto_t *decoded = json_loadb(token.start, token.size, JSON_DECODE_ANY, NULL);
	return decoded && json_string_length(decoded) == length &&
	       memcmp(json_string_value(decoded), text, length) == 0;
}

static bool is_link_place(const struct strings *places, struct token parent, struct token key)
{
	for (size_t i = 0; i < places->count; i++) {
		const char *place = places->items[i], *dot = strchr(place, '.');
		if (dot && token_equals(key, dot + 1, strlen(dot + 1)) &&
		    token_equals(parent, place, (size_t)(dot - place)))
			return true;
	}
	return false;
}

/* Jansson decodes single strings only. A whole document would cost ten times its size, and would
 * be refused for half a surrogate pair in a description, which the installers accept. */
static void rewrite_json(const struct page_rewriter *rewriter, CURLU *base,
                         const struct buffer *page, struct buffer *out)
{
	const char *copied = page->data, *end = page->data + page->size;
	struct token keys[JSON_MAX_DEPTH] = { 0 }; /* the latest key of each open object */
	size_t depth = 0;

	for (const char *at = copied; at < end; at++) {
		depth += *at == '{';
		depth -= *at == '}' && depth > 0;
		if (*at != '"')
			continue;

		const struct token string = string_at(at, end);
		const char *after = at + string.size;
		at = after - 1;
		if (depth == 0 || depth >= JSON_MAX_DEPTH)
			continue;
		if (after[strspn(after, SPACES)] == ':') {
			keys[depth] = string;
		} else if (is_link_place(rewriter->places, keys[depth - 1], keys[depth])) {
			json_auto_t *link =
				json_loadb(string.start, string.size, JSON_DECODE_ANY, NULL);

			buffer_add(out, copied, (size_t)(string.start + 1 - copied));
			replace_link(rewriter, base, link ? json_string_value(link) : "", out);
			buffer_add_text(out, "\"");
			copied = after;
		}
	}
	buffer_add(out, copied, (size_t)(end - copied));
}

static bool is_html(const struct strings *places, const char *type)
{
	return strcasestr(type, "html") && strings_has(places, PAGE_HTML_LINKS);
}

bool page_has_links(const struct strings *places, const char *type)
{
	return type && places->count > 0 && (is_html(places, type) || strcasestr(type, "json"));
}

void page_rewrite(const struct page_rewriter *rewriter, const char *type, const char *url,
                  const struct buffer *page, struct buffer *out)
{
	CURLU *base = curl_url();

	curl_url_set(base, CURLUPART_URL, url, 0);
	if (is_html(rewriter->places, type))
		rewrite_html(rewriter, base, page, out);
	else
		rewrite_json(rewriter, base, page, out);
	curl_url_cleanup(base);
}
