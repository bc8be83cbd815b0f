/* logout.c - whether this user's background processes end at logout. */
#include "sandbox/logout.h"

#include <pwd.h>

#include "base/arena.h"

/* The keeper runs under the user's service manager, which logind stops at the last logout. Root's
 * keeper runs under the system's. */
bool logout_ends_daemons(void)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct passwd entry, *user = NULL;
	char strings[4096];

	if (geteuid() == 0 ||
	    access(arena_format(&arena, "/run/systemd/users/%u", geteuid()), F_OK) < 0)
		return false;
	getpwuid_r(geteuid(), &entry, strings, sizeof(strings), &user);
	return !user ||
	       access(arena_format(&arena, "/var/lib/systemd/linger/%s", user->pw_name), F_OK) < 0;
}
