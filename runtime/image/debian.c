/* debian.c - fetching Debian's packages, by way of rootfs/base/download.sh. */
#include "image/debian.h"

#include <string.h>

#include "catalog/metadata.h"
#include "image/sweep.h"
#include "image/tool.h"

#define NAME_START "abcdefghijklmnopqrstuvwxyz0123456789"

int debian_check_package(const char *spec, struct error *err)
{
	size_t name_size = strspn(spec, NAME_START) ? strspn(spec, NAME_START "+.-") : 0;
	const char *end = spec + name_size;

	if (*end == '=' && end[1])
		end += 1 + strspn(end + 1, NAME_START "ABCDEFGHIJKLMNOPQRSTUVWXYZ+.-:~*");
	/* To apt, NAME- asks for a removal. */
	if (name_size < 2 || *end || end[-1] == '-' || end - spec > 255)
		return error_set(
			err, ERROR_INVALID,
			"'%.300s' is not a Debian package; write NAME or NAME=VERSION, with the "
			"name in lower case",
			spec);
	return 0;
}

int debian_download(const struct paths *paths, const struct debian_order *order, const char *dir,
                    struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct strings argv = { 0 };

	if (!metadata_is_word(order->suite) || !metadata_is_word(order->arch))
		return error_set(err, ERROR_INVALID, "'%s' for '%s' is not a Debian release",
		                 order->suite, order->arch);
	for (size_t i = 0; i < order->packages.count; i++)
		if (debian_check_package(order->packages.items[i], err) < 0)
			return -1;

	const char *lists =
		arena_format(&arena, "%s/apt/%s-%s", paths->cache, order->suite, order->arch);
	if (paths_make(lists, err) < 0)
		return -1;

	const char *fixed[] = { "/bin/sh",    spawn_sibling(&arena, "rootfs/base/download.sh"),
		                order->suite, order->arch,
		                lists,        order->installed ? order->installed : "",
		                dir };
	strings_extend(&arena, &argv, &(struct strings){ fixed, ARRAY_SIZE(fixed) });
	strings_extend(&arena, &argv, &order->packages);
	if (tool_run((struct spawn){ .argv = argv.items }, TOOL_FLEETING, NULL, err) < 0)
		return error_wrap(err, "fetch packages of Debian %s", order->suite);
	return 0;
}

int debian_forget_lists(const struct paths *paths, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };

	return sweep_unlocked(arena_format(&arena, "%s/apt", paths->cache), err);
}
