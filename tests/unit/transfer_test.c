/* transfer_test.c - files through memory: what is chosen, the bounds, and the JSON form. */
#include <stdio.h>
#include <sys/stat.h>

#include "api/content.h"
#include "base/json.h"
#include "unit.h"

static int put(const char *paths, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_CLOSE int dir_fd = open(".", O_PATH);
	struct strings names = { 0 };
	struct file_entries files = { 0 };

	strings_split(&arena, &names, paths, " ");
	for (size_t i = 0; i < names.count; i++)
		*LIST_ADD(&arena, &files) =
			(struct file_entry){ names.items[i], .size = 1, .data = "x" };
	return transfer_put(dir_fd, &files, NULL, err);
}

static void assert_collects(const char *wanted, uint32_t max_depth, const char *paths)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer found = { 0 };
	struct transfer transfer = { .arena = &arena, .max_depth = max_depth };
	struct error err;

	strings_split(&arena, &transfer.wanted, wanted, " ");
	assert_ok(transfer_collect(AT_FDCWD, ".", ".", &transfer, &err));
	for (size_t i = 0; i < transfer.out.count; i++)
		buffer_format(&found, "%s%s", i ? " " : "", transfer.out.items[i].path);
	assert_string_equal(found.data ?: "", paths);
}

static void paths_and_patterns_choose_files(void **state)
{
	struct error err;

	assert_ok(put("a/b/c.png a/d ab [x] z.png", &err));
	assert_collects("a", 0, "a a/b a/b/c.png a/d");
	assert_collects("a/d missing [x]", 0, "[x] a/d");
	assert_collects("*.png", 0, "a/b/c.png z.png");
	assert_collects(".", 1, "[x] a ab z.png");
}

static void a_failed_write_leaves_the_old_and_no_temporary_file(void **state)
{
	struct stat seen;
	struct error err;

	assert_ok(put("d/script", &err));
	assert_fails(put("d", &err), "write d: Is a directory");
	assert_collects(".", 0, "d d/script");
	assert_int_equal(chmod("d/script", 0750), 0);
	assert_ok(put("d/script", &err));
	assert_int_equal(stat("d/script", &seen), 0);
	assert_int_equal(seen.st_mode & 0777, 0750);
}

static void too_many_files_are_cut_and_said_to_be(void **state)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct transfer transfer = { .arena = &arena, .only_names = true };
	struct error err;

	assert_ok(put("f", &err));
	for (int i = 0; i < TRANSFER_MAX_FILES; i++)
		assert_int_equal(link("f", arena_format(&arena, "%d", i)), 0);
	strings_add(&arena, &transfer.wanted, ".");
	assert_ok(transfer_collect(AT_FDCWD, ".", ".", &transfer, &err));
	assert_int_equal(transfer.out.count, TRANSFER_MAX_FILES);
	assert_true(transfer.truncated);
}

static void any_bytes_survive_json(void **state)
{
	uint64_t seed = 8;
	struct error err;

	for (size_t size = 0; size < 300; size++) {
		AUTO_ARENA struct arena arena = { 0 };
		AUTO_BUFFER struct buffer json = { 0 };
		char *bytes = arena_alloc(&arena, size + 1);
		const char *read;
		size_t read_size;
		for (size_t i = 0; i < size; i++)
			bytes[i] = (char)random_below(&seed, size % 2 ? 256 : 128);
		content_write(&json, NULL, bytes, size);
		json_auto_t *value = document_parse(json.data, json.size, &err);
		assert_ok(content_read(&arena, value, &read, &read_size, &err));
		assert_int_equal(read_size, size);
		assert_memory_equal(read, bytes, size);
	}
}

static void base64_is_read_as_tools_write_it(void **state)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *data;
	size_t size;
	struct error err;

	assert_ok(content_decode_base64(&arena, "+/-_\r\nQQ\n", &data, &size, &err));
	assert_int_equal(size, 4);
	assert_memory_equal(data,
	                    "\xfb\xff\xbf"
	                    "A",
	                    4);
	assert_fails(content_decode_base64(&arena, "QQ==QQ==", &data, &size, &err), "character 3");
	assert_fails(content_decode_base64(&arena, "QUJDR", &data, &size, &err), "not base64");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		unit_test_in_scratch(paths_and_patterns_choose_files),
		unit_test_in_scratch(a_failed_write_leaves_the_old_and_no_temporary_file),
		unit_test_in_scratch(too_many_files_are_cut_and_said_to_be),
		cmocka_unit_test(any_bytes_survive_json),
		cmocka_unit_test(base64_is_read_as_tools_write_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
