/* sandbox_list.h - all of one user's sandboxes: plain runs, sessions and containers. */
#pragma once

#include "base/buffer.h"
#include "contract/record.h"
#include "settings/settings.h"

extern const char *const sandbox_state_names[];

/* Sets `spares` to their number, and lists none of them. */
int sandbox_list_load(struct arena *arena, const struct settings *settings, struct records *out,
                      size_t *spares, struct error *err);

/* Whether it has a sandbox now. */
bool record_is_up(const struct record *record);
uint64_t record_ms_since(uint64_t time_us);

/* Adds an array of the records to `json`. */
void sandbox_list_emit(struct buffer *json, const char *key, const struct records *list);
void sandbox_list_print(const struct records *list);

/* Starts `tuckbox-docker containers VERB [ID]` with its stdout on `output_fd`, and returns its pid.
 * Returns 0 if this user has never had a container. */
pid_t sandbox_list_start_docker(const struct paths *paths, const char *verb, const char *id,
                                int output_fd, struct error *err);

/* Takes what sandbox_list_start_docker returned. */
int sandbox_list_await_docker(pid_t pid, struct error *err);
