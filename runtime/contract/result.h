/* result.h - the verdict on one command. It owns no memory and crosses a channel as it is. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/json_stream.h"
#include "contract/limits.h"
#include "contract/notice.h"

enum status {
	STATUS_OK,
	STATUS_EXIT,
	STATUS_SIGNAL,
	STATUS_TIMEOUT,
	STATUS_CPU_TIME,
	STATUS_MEMORY,
	STATUS_OUTPUT,
	STATUS_DISK, /* only where the root's writes lie on a host disk, which gives no ENOSPC */
	STATUS_CANCELLED,
	STATUS_COMPILE_ERROR,
	STATUS_COUNT,
};

enum enforcer { BY_NOTHING, BY_CGROUP, BY_WATCHDOG, BY_RLIMIT, BY_TMPFS, BY_SUPERVISOR };

enum { RESULT_MAX_DENIALS = 16, RESULT_MAX_COMPILER_OUTPUT = 8 << 10 };

struct denial {
	enum { DENIED_SYSCALL, DENIED_HOST } kind;
	uint32_t count;
	char name[264];  /* "mount", or "example.org:443" */
	char allow[296]; /* the profile line or the option that would allow it */
};

/* The compile step of a language that has one. */
struct compile_result {
	bool ran;
	enum status status;
	int exit_code;
	uint64_t duration_us, cpu_us;
	uint32_t output_size;
	char output[RESULT_MAX_COMPILER_OUTPUT]; /* the start of its stdout and stderr together */
};

struct result {
	enum status status;
	int exit_code;
	int signal; /* 0 unless the status is STATUS_SIGNAL */
	bool truncated;
	uint64_t duration_us, cpu_us, peak_memory_bytes;
	struct limits limits;
	enum enforcer by[LIMIT_COUNT]; /* BY_NOTHING where the limit is not in force */
	char provider[64];             /* where it ran; empty for this host */
	uint32_t denial_count;
	struct denial denials[RESULT_MAX_DENIALS];
	struct notices notices;
	struct compile_result compile;
};

const char *status_name(enum status status);
const char *enforcer_name(enum enforcer enforcer);

/* Sets the status, exit code and signal of a command that tuckbox ended. */
void result_end_by(struct result *result, enum status status);

/* The limit behind the status, or -1. */
int result_limit(const struct result *result);

/* Keeps what fits, and a line that tells of the rest. */
void result_set_compiler_output(struct result *result, const char *data, size_t size);

/* Counts a repeat, and drops what is past RESULT_MAX_DENIALS. */
void result_deny(struct result *result, const struct denial *denial);

/* Adds the contract's fields to an open JSON object. `output` is stdout and stderr, or NULL to
 * leave them out. */
void result_emit(struct json_stream *stream, const struct result *result,
                 const struct buffer output[2], enum notice_terms terms);

/* Only the field "notices". */
void result_emit_notices(struct buffer *json, const struct result *result, enum notice_terms terms);

/* Adds `output` and then `suffix` as text under `key`. If that text is not exactly the output, also
 * adds the output as base64 under `exact_key`. */
void result_emit_output(struct json_stream *json, const struct result *result, const char *key,
                        const char *exact_key, const struct buffer *output, const char *suffix);

/* Ends `text` with a line "tuckbox: MESSAGE" for each notice. */
void result_add_notice_lines(struct buffer *text, const struct result *result,
                             enum notice_terms terms);

/* Adds a whole {"error": {"kind": ..., "message": ...}}. */
void result_emit_error(struct buffer *json, const struct error *err);
