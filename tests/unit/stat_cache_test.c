/* memo_test.c - when a file counts as unchanged. */
#include "snapshot/stat_cache.h"
#include "unit.h"

static const struct digest chunk = { { 1 } };
static const struct stat file = {
	.st_ino = 5, .st_size = 1 << 20, .st_ctim = { 100, 0 }, .st_atim = { 90, 0 }
};

/* Notes `file`, lets the program go on at `sealed_s`, and then finds the file as `later`. */
static bool is_recalled(struct stat later, time_t sealed_s, bool unsteady, bool stored)
{
	AUTO_STAT_CACHE struct stat_cache cache = { .sealed.tv_sec = sealed_s };
	AUTO_STAMP struct stamp stamp = { .unsteady = unsteady };
	AUTO_DIGEST_MAP struct digest_map present = { 0 };
	struct digests found;

	if (stored)
		digest_map_add(&present, &chunk, 0);
	stamp_add_file(&stamp, -1, "", &file);
	stat_cache_add(&cache, &stamp, (struct digests){ &chunk, 1 });
	stamp_add_file(&stamp, -1, "", &later);
	return stat_cache_find(&cache, &stamp, &present, &found) &&
	       digest_equal(found.items, &chunk);
}

static void a_file_that_has_settled_is_recalled(void **state)
{
	assert_true(is_recalled(file, 101, false, true));
}

static void a_file_from_the_same_tick_is_not(void **state)
{
	assert_false(is_recalled(file, 100, false, true));
}

static void nor_one_that_is_open_for_writing_or_no_longer_stored(void **state)
{
	assert_false(is_recalled(file, 101, true, true));
	assert_false(is_recalled(file, 101, false, false));
}

static void nor_one_that_was_changed_mapped_or_replaced(void **state)
{
	struct stat changed = file, mapped = file, replaced = file;

	changed.st_ctim.tv_nsec++;
	mapped.st_atim.tv_nsec++;
	replaced.st_ino++;
	assert_false(is_recalled(changed, 101, false, true));
	assert_false(is_recalled(mapped, 101, false, true));
	assert_false(is_recalled(replaced, 101, false, true));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_that_has_settled_is_recalled),
		cmocka_unit_test(a_file_from_the_same_tick_is_not),
		cmocka_unit_test(nor_one_that_is_open_for_writing_or_no_longer_stored),
		cmocka_unit_test(nor_one_that_was_changed_mapped_or_replaced),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
