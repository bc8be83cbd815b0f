/* copy_test.c - copying the trees that an untrusted program can make. */
#include <stdio.h>

#include "base/file.h"
#include "files/copy.h"
#include "unit.h"

static struct error err;

static int copy(uint64_t max_bytes)
{
	const struct copy_rules rules = { .max_bytes = max_bytes, .untrusted = true };
	AUTO_CLOSE int here = open(".", O_PATH | O_CLOEXEC);

	return copy_tree(here, "from", here, "to", &rules, &err);
}

static void make_file(const char *path, const char *text, mode_t mode)
{
	assert_ok(file_make_dirs(AT_FDCWD, "from", 0755, &err));
	assert_ok(file_make_dirs(AT_FDCWD, "to", 0755, &err));
	assert_ok(file_replace(path, text, strlen(text), &err));
	assert_int_equal(chmod(path, mode), 0);
}

static struct stat look_at(const char *path)
{
	struct stat seen;

	assert_int_equal(lstat(path, &seen), 0);
	return seen;
}

static void assert_holds(const char *path, const char *text)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	char found[64] = "";

	assert_true(read(fd, found, sizeof(found) - 1) >= 0);
	assert_string_equal(found, text);
}

static void nothing_is_written_through_a_link(void **state)
{
	make_file("precious", "kept", 0644);
	make_file("from/soft", "new", 0644);
	make_file("from/hard", "new", 0644);
	assert_int_equal(mkdir("from/dir", 0755), 0);
	make_file("from/dir/precious", "new", 0644);
	assert_int_equal(symlink("../precious", "to/soft") | link("precious", "to/hard") |
	                         symlink("..", "to/dir"),
	                 0);

	assert_ok(copy(100));
	assert_holds("precious", "kept");
	assert_holds("to/soft", "new");
	assert_holds("to/hard", "new");
	assert_holds("to/dir/precious", "new");
}

static void only_the_owner_gains_by_a_mode(void **state)
{
	make_file("from/tool", "x", 06777);
	make_file("from/locked", "y", 0);
	mode_t mask = umask(0);
	assert_ok(copy(100));
	umask(mask);
	assert_int_equal(look_at("to/tool").st_mode & ALLPERMS, 0755);
	assert_int_equal(look_at("to/locked").st_mode & ALLPERMS, 0400);
	assert_int_equal(look_at("from/locked").st_mode & ALLPERMS, 0);
}

static void holes_and_hard_links_cost_nothing(void **state)
{
	make_file("from/sparse", "start", 0644);
	assert_int_equal(truncate("from/sparse", 1LL << 36), 0);
	for (int i = 0; i < 100; i++) {
		char name[32];
		snprintf(name, sizeof(name), "from/link%d", i);
		assert_int_equal(link("from/sparse", name), 0);
	}
	assert_ok(copy(128 << 10));
	assert_int_equal(look_at("to/link7").st_size, 1LL << 36);
	assert_true(look_at("to/link7").st_blocks <= 256);
	assert_int_equal(look_at("to/link7").st_nlink, 101);
	assert_holds("to/link7", "start");
}

static void no_more_is_written_than_allowed(void **state)
{
	make_file("from/a", "123456", 0644);
	make_file("from/b", "123456", 0644);
	assert_ok(copy(12));
	assert_fails(copy(11), "copy b");
}

static void a_directory_in_the_way_is_kept_and_the_rest_is_copied(void **state)
{
	make_file("from/a", "1", 0644);
	make_file("from/b", "2", 0644);
	assert_int_equal(mkdir("to/a", 0755), 0);
	assert_fails(copy(100), "copy a: Is a directory");
	assert_holds("to/b", "2");
}

static void a_tree_may_be_deeper_than_any_path(void **state)
{
	enum { DEPTH = 3000 };

	assert_int_equal(mkdir("from", 0755) | chdir("from"), 0);
	for (int i = 0; i < DEPTH; i++)
		assert_int_equal(mkdir("deep", 0755) | chdir("deep"), 0);
	assert_int_equal(mkfifo("end", 0644) | chdir(*state), 0);
	assert_ok(copy(0));
	assert_int_equal(chdir("to"), 0);
	for (int i = 0; i < DEPTH; i++)
		assert_int_equal(chdir("deep"), 0);
	assert_true(S_ISFIFO(look_at("end").st_mode));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		unit_test_in_scratch(nothing_is_written_through_a_link),
		unit_test_in_scratch(only_the_owner_gains_by_a_mode),
		unit_test_in_scratch(holes_and_hard_links_cost_nothing),
		unit_test_in_scratch(no_more_is_written_than_allowed),
		unit_test_in_scratch(a_directory_in_the_way_is_kept_and_the_rest_is_copied),
		unit_test_in_scratch(a_tree_may_be_deeper_than_any_path),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
