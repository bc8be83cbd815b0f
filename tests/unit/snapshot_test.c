/* snapshot_test.c - what a snapshot's reader refuses, and what its writer leaves alone. */
#include <stdio.h>
#include <sys/stat.h>

#include "../fuzz/memory_store.h"
#include "snapshot/reader.h"
#include "snapshot/writer.h"
#include "unit.h"

#define TOP                                                                                        \
	{                                                                                          \
		ENTRY_DIRECTORY, .place.name = ""                                                  \
	}
#define AT(level, text) .place = { .depth = (level), .name = (text) }
#define DATA(text) .data = (text), .data_size = sizeof(text) - 1
#define RUN(offset, length, text) offset "\0\0\0\0\0\0\0" length "\0\0\0" text

static struct error err;
static struct memory_objects memory;

static int open_objects(void **state)
{
	memory_objects_open(&memory);
	return 0;
}

static int close_objects(void **state)
{
	memory_objects_close(&memory);
	return 0;
}

/* The entries end with a zeroed one. */
static int verify(const struct entry *entries)
{
	AUTO_WRITER struct writer writer = { .objects = &memory.objects };
	struct revision revision;

	for (; entries->kind; entries++)
		assert_ok(writer_add(&writer, entries, &err));
	assert_ok(writer_finish(&writer, &revision, &err));
	return reader_verify(&memory.objects, &revision.snapshot, &err);
}

static void a_plain_tree_is_read(void **state)
{
	assert_ok(verify((struct entry[]){ TOP,
	                                   { ENTRY_FILE, AT(1, "a"), .linked = true, .size = 9,
	                                     DATA(RUN("\0", "\2", "hi") RUN("\7", "\2", "ho")) },
	                                   { ENTRY_DIRECTORY, AT(1, "b") },
	                                   { ENTRY_HARD_LINK, AT(2, "...") },
	                                   { ENTRY_SYMLINK, AT(1, "\xff"), DATA("/etc") },
	                                   { 0 } }));
}

static void what_is_no_tree_is_refused(void **state)
{
	static const struct {
		const char *cause;
		struct entry entries[5];
	} cases[] = {
		{ "impossible name", { TOP, { ENTRY_FILE, AT(1, "..") } } },
		{ "impossible name", { TOP, { ENTRY_FILE, AT(1, ".") } } },
		{ "impossible name", { TOP, { ENTRY_FILE, AT(1, "") } } },
		{ "impossible name", { TOP, { ENTRY_FILE, AT(1, "a/b") } } },
		{ "impossible name", { { ENTRY_SYMLINK, AT(0, ""), DATA("/") } } },
		{ "top directory", { { ENTRY_FILE, AT(1, "a") } } },
		{ "top directory", { TOP, TOP } },
		{ "no directory", { TOP, { ENTRY_FILE, AT(2, "a") } } },
		{ "no directory",
		  { TOP, { ENTRY_SYMLINK, AT(1, "a"), DATA("/") }, { ENTRY_FILE, AT(2, "b") } } },
		{ "repeated",
		  { TOP,
		    { ENTRY_SYMLINK, AT(1, "a"), DATA("/") },
		    { ENTRY_DIRECTORY, AT(1, "a") } } },
		{ "out of order",
		  { TOP,
		    { ENTRY_DIRECTORY, AT(1, "b") },
		    { ENTRY_FILE, AT(2, "c") },
		    { ENTRY_FILE, AT(1, "a") } } },
		{ "refers to nothing",
		  { TOP, { ENTRY_FILE, AT(1, "a") }, { ENTRY_HARD_LINK, AT(1, "b") } } },
		{ "impossible fields", { TOP, { ENTRY_DIRECTORY, AT(1, "a"), .linked = true } } },
		{ "impossible fields", { TOP, { 'c', AT(1, "device") } } },
		{ "impossible fields", { TOP, { ENTRY_FILE, AT(1, "a"), .mode = 0170000 } } },
		{ "impossible fields",
		  { TOP, { ENTRY_FILE, AT(1, "a"), .mtime.tv_nsec = UTIME_NOW } } },
		{ "impossible fields", { TOP, { ENTRY_FILE, AT(1, "a"), .size = UINT64_MAX } } },
		{ "impossible fields", { TOP, { ENTRY_SYMLINK, AT(1, "a"), DATA("x\0y") } } },
		{ "manifest lacks",
		  { TOP, { ENTRY_FILE, AT(1, "a"), .size = 1 << 20, .number = 1 } } },
		{ "outside its file",
		  { TOP, { ENTRY_FILE, AT(1, "a"), .size = 2, DATA(RUN("\1", "\2", "hi")) } } },
		{ "outside its file",
		  { TOP, { ENTRY_FILE, AT(1, "a"), .size = 9, DATA(RUN("\0", "\3", "hi")) } } },
		{ "outside its file",
		  { TOP,
		    { ENTRY_FILE, AT(1, "a"), .size = 9,
		      DATA(RUN("\4", "\2", "hi") RUN("\5", "\2", "ho")) } } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_fails(verify(cases[i].entries), cases[i].cause);
}

static void an_object_must_be_what_its_name_says(void **state)
{
	AUTO_BUFFER struct buffer bytes = { 0 }, packed = { 0 };
	struct digest one, two;

	assert_ok(object_store_put(&memory.objects, &(struct buffer){ .data = "one", .size = 3 },
	                           &one, &err));
	assert_ok(object_store_put(&memory.objects, &(struct buffer){ .data = "two", .size = 3 },
	                           &two, &err));
	assert_ok(object_store_get(&memory.objects, &one, &bytes, &err));
	assert_string_equal(bytes.data, "one");

	assert_ok(store_get(&memory.store, "", digest_hex(&two).text, &packed, &err));
	assert_ok(store_put(&memory.store, "", digest_hex(&one).text, &packed, &err));
	assert_fails(object_store_get(&memory.objects, &one, &bytes, &err), "fails its checksum");
}

static void an_object_cannot_unpack_past_the_limit(void **state)
{
	AUTO_FREE char *zeros = calloc(1, OBJECT_MAX_BYTES + 1);
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct digest name;

	assert_ok(object_store_put(&memory.objects,
	                           &(struct buffer){ .data = zeros, .size = OBJECT_MAX_BYTES },
	                           &name, &err));
	assert_ok(object_store_get(&memory.objects, &name, &bytes, &err));
	assert_ok(object_store_put(&memory.objects,
	                           &(struct buffer){ .data = zeros, .size = OBJECT_MAX_BYTES + 1 },
	                           &name, &err));
	assert_fails(object_store_get(&memory.objects, &name, &bytes, &err), "does not decompress");
}

static void write_files(int skipped, struct buffer *pages)
{
	static const char content[1000];
	AUTO_WRITER struct writer writer = { .objects = &memory.objects };
	char name[16];

	assert_ok(writer_add(&writer, &(struct entry)TOP, &err));
	for (int i = 0; i < 3000; i++) {
		struct entry file = { ENTRY_FILE, AT(1, name), .size = sizeof(content) };
		snprintf(name, sizeof(name), "%05d", i);
		assert_ok(writer_add_data(&writer, 0, content, sizeof(content), &err));
		assert_ok(writer_end_file(&writer, &file, &err));
		if (i != skipped)
			assert_ok(writer_add(&writer, &file, &err));
	}
	buffer_add(pages, writer.manifest.pages.data, writer.manifest.pages.size);
}

static void removing_a_file_changes_only_the_pages_near_it(void **state)
{
	AUTO_BUFFER struct buffer before = { 0 }, after = { 0 };
	size_t changed = 0;

	write_files(-1, &before);
	write_files(10, &after);
	for (size_t i = 0; i < digests_in(&after).count; i++)
		changed += !digests_contain(digests_in(&before), &digests_in(&after).items[i]);
	assert_in_range(digests_in(&after).count, 15, 60);
	assert_in_range(changed, 1, 2);
}

static void a_head_notices_every_changed_byte(void **state)
{
	struct revision revision = { 7, 1700000000000, 2, 4096, .note = "restore 3" };
	const struct head head = {
		.name = "a name", .family = sha256_of("", 0), .items = &revision, .count = 1
	};
	AUTO_BUFFER struct buffer text = { 0 };
	struct head read = { 0 };

	head_format(&head, &text);
	assert_ok(head_parse(&text, &read, &err));
	assert_string_equal(read.name, "a name");
	assert_memory_equal(read.items, &revision, sizeof(revision));
	head_free(&read);
	for (size_t i = 0; i < text.size; i++) {
		text.data[i] ^= 1;
		assert_fails(head_parse(&text, &read, &err), "damaged");
		text.data[i] ^= 1;
	}
}

static void a_newer_format_is_refused_by_name(void **state)
{
	static char head[] = "tuckbox-session 2\n", manifest[] = "tuckbox-snapshot 12\n";
	struct digest name;

	assert_fails(head_parse(&(struct buffer){ .data = head, .size = strlen(head) },
	                        &(struct head){ 0 }, &err),
	             "tuckbox-session 2 is a newer format");
	assert_ok(object_store_put(&memory.objects,
	                           &(struct buffer){ .data = manifest, .size = strlen(manifest) },
	                           &name, &err));
	assert_fails(reader_verify(&memory.objects, &name, &err),
	             "tuckbox-snapshot 12 is a newer format");
	assert_int_equal(err.kind, ERROR_UNSUPPORTED);
}

static void a_sweep_leaves_a_value_that_is_being_written(void **state)
{
	AUTO_STORE struct store writer = { 0 }, sweeper = { 0 };

	assert_ok(store_open_directory(".", &writer, &err));
	assert_ok(store_open_directory(".", &sweeper, &err));
	assert_ok(store_put(&writer, "heads", "live", &(struct buffer){ .data = "" }, &err));
	assert_ok(mknod("heads/dead.new", S_IFREG, 0));
	assert_ok(store_sweep(&sweeper, "heads", &err));
	assert_ok(store_sync(&writer, &err));
	assert_int_equal(access("heads/live", F_OK), 0);
	assert_int_equal(access("heads/dead.new", F_OK), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_plain_tree_is_read),
		cmocka_unit_test(what_is_no_tree_is_refused),
		cmocka_unit_test(an_object_must_be_what_its_name_says),
		cmocka_unit_test(an_object_cannot_unpack_past_the_limit),
		cmocka_unit_test(removing_a_file_changes_only_the_pages_near_it),
		cmocka_unit_test(a_head_notices_every_changed_byte),
		cmocka_unit_test(a_newer_format_is_refused_by_name),
		unit_test_in_scratch(a_sweep_leaves_a_value_that_is_being_written),
	};

	return cmocka_run_group_tests(tests, open_objects, close_objects);
}
