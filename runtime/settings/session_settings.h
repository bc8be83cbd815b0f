/* session_settings.h - the [sessions] section of the settings. */
#pragma once

#include <stdint.h>

#include "settings/inifile.h"

#define SESSION_PASSWORD_VARIABLE "TUCKBOX_STORE_PASSWORD"

enum { SESSION_MAX_HISTORY = 1000 };

enum lifecycle { LIFECYCLE_PER_CALL, LIFECYCLE_IDLE };

/* In the order of the enum, then NULL. */
extern const char *const lifecycle_names[];

enum store_kind { STORE_DIRECTORY, STORE_REDIS, STORE_MYSQL };

/* Holds no password. `user` stays out of `text`, since some write a Redis password there. */
struct store_address {
	enum store_kind kind;
	const char *text; /* the directory or the URL; NULL for the default directory */
	const char *user, *host, *database, *socket, *ca_file; /* each may be NULL */
	uint16_t port;
};

struct session_settings {
	enum lifecycle lifecycle;
	uint64_t idle_timeout_ms, max_cached, history;
	uint64_t wait_timeout_ms;  /* for a call's turn */
	uint64_t claim_timeout_ms; /* until a server drops the claim of a silent host */
	uint64_t keep_exited_ms;   /* or LIMIT_NONE */
	struct store_address store;
	const char *password_file;
};

extern const struct session_settings session_settings_standard;
extern const struct inifile_key session_settings_keys[];
