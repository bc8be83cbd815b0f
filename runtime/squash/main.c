/* main.c - tuckbox-squash, which serves, unpacks or checks an image. See contract/squash.h. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/channel.h"
#include "base/confine.h"
#include "base/units.h"
#include "contract/squash.h"
#include "squash/node.h"
#include "squash/serve.h"
#include "squash/unpack.h"

enum { NOBODY = 65534 };

static struct volume volume;

static int open_confined(uid_t uid, gid_t gid, unsigned allowed, struct error *err)
{
	const struct confinement confinement = {
		.uid = uid, .gid = gid, .allowed = allowed, .directory_fd = SQUASH_TARGET_FD
	};
	struct node root;

	if (volume_validate(SQUASH_IMAGE_FD, err) < 0 || confine_self(&confinement, err) < 0 ||
	    volume_open(SQUASH_IMAGE_FD, &volume, err) < 0)
		return -1;
	return node_get_root(&volume, &root, err);
}

static int serve(uid_t uid, gid_t gid, struct error *err)
{
	if (serve_attach(SQUASH_TARGET_FD, uid, gid, err) < 0 ||
	    open_confined(uid, gid, CONFINE_THREADS, err) < 0)
		return -1;
	return serve_run(&volume, SQUASH_CHANNEL_FD, err);
}

static int unpack(uid_t uid, gid_t gid, struct error *err)
{
	umask(077);
	if (geteuid() == 0 && fchown(SQUASH_TARGET_FD, uid, gid) < 0)
		return error_errno(err, "hand over the directory to unpack into");
	if (open_confined(uid, gid, CONFINE_DIRECTORY, err) < 0)
		return -1;
	return unpack_into(&volume, SQUASH_TARGET_FD, err);
}

static int check(struct error *err)
{
	return open_confined(NOBODY, NOBODY, CONFINE_THREADS, err) < 0 ? -1
	                                                               : unpack_check(&volume, err);
}

static int run(int argc, char **argv, struct error *err)
{
	uint64_t uid, gid;

	if (argc == 2 && strcmp(argv[1], "check") == 0)
		return check(err);
	if (argc == 4 && units_parse(UNIT_COUNT, argv[2], &uid, err) == 0 &&
	    units_parse(UNIT_COUNT, argv[3], &gid, err) == 0) {
		if (strcmp(argv[1], "serve") == 0)
			return serve((uid_t)uid, (gid_t)gid, err);
		if (strcmp(argv[1], "unpack") == 0)
			return unpack((uid_t)uid, (gid_t)gid, err);
	}
	fputs(SQUASH_PROGRAM " is started by tuckbox; see `tuckbox --help`\n", stderr);
	return error_set(err, ERROR_INVALID, SQUASH_PROGRAM " was given unknown arguments");
}

int main(int argc, char **argv)
{
	struct error err;

	signal(SIGXFSZ, SIG_IGN);
	if (run(argc, argv, &err) == 0)
		_exit(0); /* with no handlers, since other threads may be at work */
	channel_send_error(SQUASH_CHANNEL_FD, &err);
	_exit(1);
}
