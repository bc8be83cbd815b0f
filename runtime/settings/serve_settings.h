/* serve_settings.h - the [serve], [token NAME], [mcp] and [log] sections of the settings. */
#pragma once

#include <stdint.h>

#include "settings/inifile.h"

/* The secret itself is in a variable or a file, and only the server reads it. */
struct token_setting {
	const char *name, *origin;
	const char *variable, *file;
	const char *tenant; /* NULL: the holder may act as any */
};

struct serve_settings {
	const char *listen;
	struct strings hosts; /* accepted in Host, beside the loopback names */
	const char *net;      /* the most that a request may ask for */
	const char *image;    /* of the exec endpoint; NULL is bash's own */
	struct strings profiles;
	bool packages;
	uint64_t max_body_bytes, max_connections, max_queue;
	uint64_t max_running;     /* 0 follows the number of cores */
	uint64_t runs_per_minute; /* of each tenant; 0 is no limit */
	struct {
		struct token_setting *items;
		size_t count;
	} tokens;

	const char *mcp_net;
	bool mcp_packages;

	uint64_t log_max_bytes; /* 0 keeps no log */
	bool log_commands;
};

extern const struct serve_settings serve_settings_standard;
extern const struct inifile_key serve_settings_keys[], token_settings_keys[], mcp_settings_keys[],
	log_settings_keys[];

/* `field` is the struct serve_settings. */
void *token_settings_open(const struct inifile_entry *heading, void *field, struct error *err);
