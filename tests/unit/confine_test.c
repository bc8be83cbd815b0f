/* confine_test.c - what a confined process can and cannot do. */
#include "unit.h"

#include <netdb.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/channel.h"
#include "base/confine.h"
#include "base/file.h"
#include "base/userns.h"

#define EXPECT(condition)                                                                          \
	if (!(condition))                                                                          \
	return error_errno(err, "%s", #condition)

struct scene {
	const char *secret, *shown;
	int kept_fd, other_fd;
};

static int check_common(const struct scene *scene, struct error *err)
{
	char byte;

	EXPECT(read(scene->kept_fd, &byte, 1) == 1);
	EXPECT(read(scene->other_fd, &byte, 1) < 0 && errno == EBADF);
	EXPECT(open(scene->secret, O_RDONLY) < 0);
	EXPECT(open("../secret", O_RDONLY) < 0);
	EXPECT(socket(AF_UNIX, SOCK_STREAM, 0) < 0);
	EXPECT(kill(1, 0) < 0 && errno == ENOSYS);
	EXPECT(execl("/usr/bin/true", "true", NULL) < 0 && errno == ENOSYS);
	return 0;
}

static int check_bare(void *scene, int channel, struct error *err)
{
	EXPECT(open("/etc/passwd", O_RDONLY) < 0);
	EXPECT(socket(AF_INET, SOCK_STREAM, 0) < 0);
	return check_common(scene, err);
}

static int check_directory(void *scene, int channel, struct error *err)
{
	EXPECT(open("/made", O_WRONLY | O_CREAT, 0600) >= 0);
	return check_bare(scene, channel, err);
}

static int check_network(void *context, int channel, struct error *err)
{
	const struct scene *scene = context;
	struct addrinfo *addresses;

	EXPECT(getaddrinfo("localhost", NULL, NULL, &addresses) == 0);
	EXPECT(socket(AF_INET, SOCK_STREAM, 0) >= 0);
	EXPECT(open(scene->shown, O_RDONLY) >= 0 && open("/copy", O_RDONLY) >= 0);
	EXPECT(open(scene->shown, O_WRONLY) < 0 && errno == EROFS);
	EXPECT(open("/made", O_WRONLY | O_CREAT, 0600) < 0);
	return check_common(scene, err);
}

static int run_confined(const char *scratch, unsigned allowed,
                        int (*run)(void *, int, struct error *), struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct scene scene = { .secret = arena_format(&arena, "%s/secret", scratch),
		               .shown = arena_format(&arena, "%s/shown", scratch) };
	struct confinement confinement = { .allowed = allowed };
	struct confined_child child;

	if (file_replace(scene.secret, "s", 1, err) < 0 ||
	    file_replace(scene.shown, "s", 1, err) < 0 ||
	    file_make_dirs(AT_FDCWD, "root", 0700, err) < 0)
		return -1;

	AUTO_CLOSE int kept = scene.kept_fd = open(scene.shown, O_RDONLY);
	AUTO_CLOSE int other = scene.other_fd = open(scene.secret, O_RDONLY);
	AUTO_CLOSE int root = confinement.directory_fd = open("root", O_RDONLY);
	struct confined_path readable[] = { { scene.shown, scene.shown, false },
		                            { scene.shown, "/copy", true },
		                            { "/no/such/file", "/missing", false } };
	const struct confined_task task = {
		.run = run, .context = &scene, .fds = &kept, .fd_count = 1
	};

	confinement.readable = (struct confined_paths){ readable, ARRAY_SIZE(readable) };
	if (confine_start(&confinement, &task, &child, err) < 0)
		return -1;
	return confine_wait(&child, err);
}

static void by_default_only_descriptors_work(void **state)
{
	struct error err;

	assert_ok(run_confined(*state, 0, check_bare, &err));
	assert_fails(run_confined(*state, 0, check_directory, &err), "/made");
}

static void a_directory_becomes_the_root(void **state)
{
	struct error err;

	assert_ok(run_confined(*state, CONFINE_DIRECTORY, check_directory, &err));
	assert_int_equal(access("root/made", F_OK), 0);
}

static void the_network_comes_with_a_read_only_view(void **state)
{
	struct error err;

	assert_ok(run_confined(*state, CONFINE_NETWORK, check_network, &err));
}

/* As under systemd-resolved. */
static int link_resolv_conf(void *scratch, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };

	if (userns_enter(AT_FDCWD, 1, 1, err) < 0)
		return -1;
	EXPECT(unshare(CLONE_NEWNS) == 0 && mount("etc", "/etc", "tmpfs", 0, NULL) == 0);
	EXPECT(symlink(arena_format(&arena, "..%s/run/stub", (char *)scratch),
	               "/etc/resolv.conf") == 0);
	return 0;
}

static int read_resolv_conf_twice(void *scratch, int channel, struct error *err)
{
	AUTO_MESSAGE struct message replaced = { 0 };
	char text[8];

	EXPECT(file_peek(AT_FDCWD, "/etc/resolv.conf", text, sizeof(text)) == 3);
	EXPECT(channel_send(channel, 1, NULL, 0, err) == 0);
	EXPECT(channel_receive(channel, &replaced, err) == 0);
	EXPECT(file_peek(AT_FDCWD, "/etc/resolv.conf", text, sizeof(text)) == 5);
	return 0;
}

static void a_linked_resolv_conf_is_followed_when_it_is_replaced(void **state)
{
	const struct confined_task task = { .prepare = link_resolv_conf,
		                            .run = read_resolv_conf_twice,
		                            .context = *state };
	AUTO_MESSAGE struct message was_read = { 0 };
	struct confined_child child;
	struct error err;

	assert_int_equal(mkdir("run", 0700), 0);
	assert_ok(file_replace("run/stub", "old", 3, &err));
	assert_ok(confine_start(&(struct confinement){ .allowed = CONFINE_NETWORK }, &task, &child,
	                        &err));
	assert_ok(channel_expect(child.channel, 1, 0, &was_read, &err));
	assert_ok(file_replace("run/stub", "newer", 5, &err));
	assert_ok(channel_send(child.channel, 1, NULL, 0, &err));
	assert_ok(confine_wait(&child, &err));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		unit_test_in_scratch(by_default_only_descriptors_work),
		unit_test_in_scratch(a_directory_becomes_the_root),
		unit_test_in_scratch(the_network_comes_with_a_read_only_view),
		unit_test_in_scratch(a_linked_resolv_conf_is_followed_when_it_is_replaced),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
