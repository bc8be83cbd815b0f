/* file_test.c - files and trees, with links in the way. */
#include <stdio.h>
#include <sys/resource.h>

#include "base/file.h"
#include "unit.h"

static void make(const char *dir, const char *file, const char *text)
{
	struct error err;

	assert_ok(file_make_dirs(AT_FDCWD, dir, 0700, &err));
	assert_ok(file_replace(file, text, strlen(text), &err));
}

static void assert_holds(int fd, const char *text)
{
	AUTO_BUFFER struct buffer content = { 0 };
	struct error err;

	assert_ok(file_read_fd(fd, 100, &content, &err));
	assert_string_equal(content.data, text);
	close(fd);
}

static void reading_is_bounded(void **state)
{
	AUTO_BUFFER struct buffer exact = { 0 };
	AUTO_BUFFER struct buffer endless = { 0 };
	struct error err;

	make(".", "file", "12345");
	assert_ok(file_read(AT_FDCWD, "file", 5, &exact, &err));
	assert_string_equal(exact.data, "12345");
	assert_fails(file_read(AT_FDCWD, "/dev/zero", 1 << 20, &endless, &err), "/dev/zero");
}

static void replacing_leaves_one_private_file(void **state)
{
	struct stat status;
	struct error err;

	make("dir", "dir/file", "old and long");
	make("dir", "dir/file", "new");
	assert_holds(open("dir/file", O_RDONLY), "new");
	assert_int_equal(stat("dir/file", &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);

	assert_int_equal(mkdir("dir/taken", 0700), 0);
	assert_fails(file_replace("dir/taken", "x", 1, &err), "dir/taken");
	assert_int_equal(unlink("dir/file") | rmdir("dir/taken") | rmdir("dir"), 0);
}

static void links_never_lead_out(void **state)
{
	make("root", "root/secret", "inside");
	make(".", "secret", "outside");
	assert_int_equal(symlink("../secret", "root/up") | symlink("/secret", "root/top"), 0);
	AUTO_CLOSE int root_fd = open("root", O_PATH);

	assert_holds(file_open_in_root(root_fd, "up", O_RDONLY, 0), "inside");
	assert_holds(file_open_in_root(root_fd, "top", O_RDONLY, 0), "inside");
	assert_holds(file_open_beneath(root_fd, "secret", O_RDONLY, 0), "inside");
	assert_int_equal(file_open_beneath(root_fd, "up", O_RDONLY, 0), -1);
	assert_int_equal(file_open_beneath(root_fd, "../secret", O_RDONLY, 0), -1);
}

static void fields_start_a_line(void **state)
{
	uint64_t value = 0;

	assert_int_equal(file_field("no_oom 1\noom 22\n", "oom ", &value), 0);
	assert_int_equal(value, 22);
	assert_int_equal(file_field("no_oom 1\n", "oom ", &value), -1);
	assert_int_equal(file_field("oom 2", "oom ", &value), -1);
	assert_int_equal(file_field("oom \n3\n", "oom ", &value), -1);
	assert_int_equal(file_field("max\n", "", &value), -1);
}

static int note_entry(void *context, const struct tree_entry *entry, struct error *err)
{
	buffer_format(context, "%zu:%s ", entry->depth, entry->name);
	return strcmp(entry->name, "skipped") == 0 ? TREE_SKIP : 0;
}

static int note_leave(void *context, const struct tree_entry *entry, struct error *err)
{
	buffer_format(context, "/%s ", entry->name);
	return 0;
}

static void a_walk_is_ordered_and_follows_no_link(void **state)
{
	AUTO_BUFFER struct buffer notes = { 0 };
	struct tree_visitor visitor = { .enter = note_entry,
		                        .leave = note_leave,
		                        .context = &notes };
	struct error err;

	make("top/b", "top/b/file", "");
	make("top/skipped", "top/skipped/file", "");
	assert_int_equal(symlink("b", "top/a"), 0);
	assert_ok(tree_walk(AT_FDCWD, "top", &visitor, &err));
	assert_string_equal(notes.data, "0:top 1:a 1:b 2:file /b 1:skipped /top ");
}

static int move_away(void *context, const struct tree_entry *entry, struct error *err)
{
	return entry->depth == 2 ? rename("top/inner", "moved") : 0;
}

static void a_walk_is_not_carried_out_of_its_tree(void **state)
{
	struct tree_visitor visitor = { .enter = move_away };
	struct error err;

	make("top/inner", "top/inner/file", "");
	assert_fails(tree_walk(AT_FDCWD, "top", &visitor, &err), "was moved");
}

static void any_depth_is_removed_with_few_descriptors(void **state)
{
	struct rlimit saved;
	struct error err;

	make("kept", "kept/file", "kept");
	for (int i = 0; i < 1000; i++)
		assert_int_equal(mkdir("deep", 0700) || chdir("deep"), 0);
	assert_int_equal(symlink(*state, "link") | mkdir("closed", 0), 0);
	assert_int_equal(chdir(*state), 0);

	getrlimit(RLIMIT_NOFILE, &saved);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 32, saved.rlim_max });
	assert_ok(tree_remove(AT_FDCWD, "deep", &err));
	setrlimit(RLIMIT_NOFILE, &saved);

	assert_int_equal(access("deep", F_OK), -1);
	assert_ok(tree_remove(AT_FDCWD, "deep", &err));
	assert_holds(open("kept/file", O_RDONLY), "kept");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		unit_test_in_scratch(reading_is_bounded),
		unit_test_in_scratch(replacing_leaves_one_private_file),
		unit_test_in_scratch(links_never_lead_out),
		unit_test_in_scratch(fields_start_a_line),
		unit_test_in_scratch(a_walk_is_ordered_and_follows_no_link),
		unit_test_in_scratch(a_walk_is_not_carried_out_of_its_tree),
		unit_test_in_scratch(any_depth_is_removed_with_few_descriptors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
