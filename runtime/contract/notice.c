/* notice.c - collecting notices, and wording their remedies. */
#include "contract/notice.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A limit that is missing here can be set only by the owner, in tuckbox.ini. */
static const char *const mcp_arguments[LIMIT_COUNT] = {
	[LIMIT_TIMEOUT] = "timeout",
	[LIMIT_MEMORY] = "memory_mb",
};

static const char *const docker_flags[LIMIT_COUNT] = {
	[LIMIT_MEMORY] = "--memory",
	[LIMIT_DISK] = "--storage-opt size",
	[LIMIT_PIDS] = "--pids-limit",
	[LIMIT_OPEN_FILES] = "--ulimit nofile",
};

const char *notice_kind_name(enum notice_kind kind)
{
	static const char *const names[NOTICE_KIND_COUNT] = {
		[NOTICE_DISK] = "disk",
		[NOTICE_PIDS] = "pids",
		[NOTICE_PROCESS_ENDED] = "process_ended",
		[NOTICE_RESTARTED] = "restarted",
		[NOTICE_NETWORK] = "network",
		[NOTICE_CONFLICT] = "conflict",
		[NOTICE_LOGOUT] = "logout",
	};

	return names[kind];
}

void notices_add(struct notices *notices, enum notice_kind kind, int limit, const char *fmt, ...)
{
	struct notice notice = { .kind = kind, .limit = limit };
	unsigned kinds = 1U << kind;
	va_list args;

	va_start(args, fmt);
	vsnprintf(notice.text, sizeof(notice.text), fmt, args);
	va_end(args);
	for (char *at = notice.text; *at; at++) /* it may hold a name that the program chose */
		if ((unsigned char)*at < ' ' || *at == '\x7f')
			*at = '?';

	for (uint32_t i = 0; i < notices->count; i++) {
		const struct notice *known = &notices->items[i];
		if (known->kind == kind && strcmp(known->text, notice.text) == 0)
			return;
		kinds |= 1U << known->kind;
	}
	uint32_t reserved = NOTICE_KIND_COUNT - (uint32_t)__builtin_popcount(kinds);
	if (notices->count + reserved < NOTICES_MAX)
		notices->items[notices->count++] = notice;
}

void notices_merge(struct notices *notices, const struct notices *more)
{
	for (uint32_t i = 0; i < more->count && i < NOTICES_MAX; i++) {
		const struct notice *notice = &more->items[i];
		if ((unsigned)notice->kind < NOTICE_KIND_COUNT &&
		    notice->limit >= NOTICE_NO_LIMIT && notice->limit < LIMIT_COUNT)
			notices_add(notices, notice->kind, notice->limit, "%.*s",
			            (int)sizeof(notice->text) - 1, notice->text);
	}
}

static void name_limit(enum limit limit, enum notice_terms terms, char *out, size_t size)
{
	if (terms == TERMS_OPTION)
		snprintf(out, size, "--%s", limit_rows[limit].option);
	else if (terms == TERMS_JSON)
		snprintf(out, size, "limits.%s", limit_rows[limit].field);
	else if (terms == TERMS_MCP && mcp_arguments[limit])
		snprintf(out, size, "the argument %s", mcp_arguments[limit]);
	else if (terms == TERMS_DOCKER && docker_flags[limit])
		snprintf(out, size, "%s", docker_flags[limit]);
	else
		snprintf(out, size, "the owner's setting [defaults] %s", limit_rows[limit].key);
}

struct notice_message notice_message(const struct notice *notice, const struct limits *limits,
                                     enum notice_terms terms)
{
	struct notice_message message;
	char name[64];

	if (notice->limit == NOTICE_NO_LIMIT) {
		snprintf(message.text, sizeof(message.text), "%s", notice->text);
		return message;
	}
	uint64_t value = limits->value[notice->limit];
	name_limit(notice->limit, terms, name, sizeof(name));
	snprintf(message.text, sizeof(message.text), "%s" NOTICE_REMEDY_START "%s%s%s",
	         notice->text, name, limit_in_force(value) ? " above " : "",
	         limit_in_force(value) ? limit_format(notice->limit, value).text : "");
	return message;
}
