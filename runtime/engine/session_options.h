/* session_options.h - the options that an open session remembers, in a file on this host. */
#pragma once

#include "base/buffer.h"
#include "sandbox/request.h"
#include "settings/settings.h"

/* What a call does to the options of its session. */
enum opening {
	OPEN_NOT,       /* uses them, if there are any */
	OPEN_IF_NEEDED, /* the same; if there are none, those of its sandbox are remembered */
	OPEN_AMEND,     /* its options are remembered, with the earlier ones that it omits */
	OPEN_AFRESH,    /* its options alone are remembered */
};

/* Fills in what `request` omits. Packages add up. If what the session remembers is to change,
 * `changed`, which may be NULL, gets the bytes for session_options_store.
 *
 * A foreign request is refused if the session has binds, devices or values from the owner's
 * environment. Whether it may have the network, the profile and the packages is for admit_call to
 * check. */
int session_options_apply(struct arena *arena, const struct settings *settings,
                          enum opening opening, struct request *request, struct buffer *changed,
                          struct error *err);

/* Whether the owner's call has variables that a remote caller of its session might not get.
 * `given` and `whole` are the request before and after session_options_apply. */
bool session_options_are_private(const struct settings *settings, const struct request *given,
                                 const struct request *whole);

/* In the session's turn, once its sandbox is known to work. */
int session_options_store(const struct paths *paths, const char *name, const struct buffer *changed,
                          struct error *err);
int session_options_remove(const struct paths *paths, const char *name, struct error *err);
