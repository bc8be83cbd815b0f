/* image_test.c - names, descriptions, digests, recipes and the limits of an import. */
#include "unit.h"

#include <stdio.h>

#include "base/file.h"
#include "base/sha256.h"
#include "catalog/reference.h"
#include "image/archive/budget.h"
#include "image/debian.h"
#include "image/recipe.h"
#include "image/store.h"
#include "image/sweep.h"

#define DIGEST "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"

static void sha256_gives_the_published_digests(void **state)
{
	static const char two_blocks[] = "abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq";
	struct sha256 million = sha256_start();
	char piece[200];
	uint64_t seed = 1;

	assert_string_equal(sha256_of("abc", 3).text, DIGEST);
	assert_string_equal(sha256_of("", 0).text,
	                    "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
	assert_string_equal(sha256_of(two_blocks, 56).text,
	                    "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");

	memset(piece, 'a', sizeof(piece));
	for (size_t left = 1000000; left > 0;) {
		size_t size = (size_t)random_below(
			&seed, (left < sizeof(piece) ? left : sizeof(piece)) + 1);
		sha256_add(&million, piece, size);
		left -= size;
	}
	assert_string_equal(sha256_finish(&million).text,
	                    "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}

static void names_take_their_shortest_form(void **state)
{
	static const char *const pairs[][2] = {
		{ "python:3.11-slim", "python:3.11-slim" },
		{ "alpine:latest", "alpine" },
		{ "library/alpine", "alpine" },
		{ "docker.io/library/alpine:latest", "alpine" },
		{ "index.docker.io/team/app:1", "team/app:1" },
		{ "library/team/app", "library/team/app" },
		{ "registry.test:5000/library/app:latest", "registry.test:5000/library/app" },
		{ "app:5000", "app:5000" },
		{ "app:1@sha256:" DIGEST, "app@sha256:" DIGEST },
	};
	static const char *const bad[] = { "",     "..",  "a/../b", "/a",          "a/",
		                           "a//b", "-a",  ".a",     "a:",          "a:b:c",
		                           "a b",  "a+b", "a\n",    "a@sha256:12", "a:x/b" };
	AUTO_ARENA struct arena arena = { 0 };
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		assert_string_equal(reference_normalise(&arena, pairs[i][0], &err), pairs[i][1]);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_null(reference_normalise(&arena, bad[i], &err));
	assert_non_null(reference_normalise(&arena, arena_format(&arena, "%255.255d", 1), &err));
	assert_null(reference_normalise(&arena, arena_format(&arena, "%256.256d", 1), &err));
}

static void a_description_keeps_every_byte(void **state)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	struct image written = { .digest = DIGEST,
		                 .size_bytes = UINT64_C(5) << 32,
		                 .user = " a%41 " },
		     read;
	char bytes[256] = { 0 };
	struct error err;

	for (int i = 1; i < 256; i++)
		bytes[i - 1] = (char)i;
	strings_add(&arena, &written.cmd, "");
	strings_add(&arena, &written.cmd, bytes);
	metadata_format(&written, &text);
	assert_ok(metadata_parse(&arena, text.data, &read, &err));
	assert_int_equal(read.size_bytes, written.size_bytes);
	assert_string_equal(read.user, written.user);
	assert_int_equal(read.cmd.count, 2);
	assert_string_equal(read.cmd.items[0], "");
	assert_string_equal(read.cmd.items[1], bytes);
}

static void a_false_description_is_refused(void **state)
{
	static const char *const lines[] = { "digest abc\n",     "language ../x\n", "suite -o\n",
		                             "version %1b[2J\n", "env A=%00\n",     "env A=%4\n",
		                             "size -1\n",        "colour red\n",    "user cut" };
	AUTO_ARENA struct arena arena = { 0 };
	struct image image;
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		assert_fails(metadata_parse(&arena,
		                            arena_format(&arena, "tuckbox-image 1\n%s", lines[i]),
		                            &image, &err),
		             "damaged");
	assert_fails(metadata_parse(&arena, "tuckbox-image 3\ncolour red\n", &image, &err),
	             "format 3");
}

static void the_budget_grows_with_the_input_up_to_a_cap(void **state)
{
	struct unpack_budget budget = unpack_budget_start(0);
	struct error err;

	assert_fails(unpack_budget_spend(&budget, 600 << 20, &err), "512M");
	unpack_budget_earn(&budget, 1 << 20);
	assert_ok(unpack_budget_spend(&budget, 600 << 20, &err));
	unpack_budget_earn(&budget, UINT64_MAX);
	assert_fails(unpack_budget_spend(&budget, UINT64_MAX, &err), "32G");

	budget = unpack_budget_start(UINT64_MAX);
	while (unpack_budget_spend(&budget, 0, &err) == 0 && budget.entries < 5000000)
		continue;
	assert_contains(err.text, "4000000 entries");
}

static void a_package_is_never_an_option_a_path_or_a_pattern(void **state)
{
	static const char *const good[] = { "jq", "g++", "libstdc++6", "python3.11",
		                            "jq=1:1.6-2.1+deb12u1" };
	static const char *const bad[] = { "",       "-o",  "./x.deb", "?essential", "~i",  "jq-",
		                           "jq/sid", "jq=", "lib*",    "jq;id",      "jq x" };
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++)
		assert_ok(debian_check_package(good[i], &err));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_fails(debian_check_package(bad[i], &err), "not a Debian package");
}

static void put(const char *dir, const char *name, const char *text)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct error err;

	assert_ok(file_make_dirs(AT_FDCWD, dir, 0700, &err));
	assert_ok(file_replace(arena_format(&arena, "%s/%s", dir, name), text, strlen(text), &err));
}

static void a_recipe_adds_to_lists_and_overrides_the_rest(void **state)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct paths paths = { .config = *state };
	struct recipe recipe;
	struct error err;

	put("rootfs/base", "recipe.ini", "[recipe]\nsuite = old\npackages = aa\ncmd = sh\n");
	put("rootfs/parent", "recipe.ini",
	    "[recipe]\nlanguage = lua\npackages = bb\ncmd = lua -i\n");
	put(".", "child.ini", "[recipe]\nfrom = parent\nsuite = new\npackages = cc, dd\ncmd = x\n");
	assert_ok(recipe_load(&arena, &paths, "child.ini", &recipe, &err));
	assert_string_equal(recipe.image.recipe, "child");
	assert_string_equal(recipe.image.suite, "new");
	assert_string_equal(recipe.image.language, "lua");
	assert_int_equal(recipe.packages.count, 4);
	assert_int_equal(recipe.image.cmd.count, 1);
}

static void a_pin_keeps_an_image_while_its_holder_exists(void **state)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *home = *state, *name = "box", *holder = arena_format(&arena, "%s/holder", home);
	const struct paths paths = { .config = home,
		                     .cache = home,
		                     .images = arena_format(&arena, "%s/images", home) };
	struct image image = { .digest = DIGEST, .path = "./file", .size_bytes = 3 };
	struct strings removed = { 0 };
	struct error err;

	put(".", "file", "abc");
	put(".", "holder", "");
	assert_ok(image_store_add(&paths, &image, &(struct strings){ &name, 1 }, NULL, &err));
	assert_ok(catalog_find(&arena, &paths, "box:latest", &image, &err));
	assert_ok(catalog_pin(&paths, &image, holder, &err));
	assert_ok(image_store_remove(&arena, &paths, name, &removed, &err));
	assert_ok(catalog_find(&arena, &paths, "sha256:" DIGEST, &image, &err));

	unlink(holder);
	AUTO_CLOSE int store_fd = image_store_lock(&paths, LOCK_EX, &err);
	assert_ok(sweep_store(&paths, store_fd, "", &err));
	assert_fails(catalog_find(&arena, &paths, "sha256:" DIGEST, &image, &err), "no image");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sha256_gives_the_published_digests),
		cmocka_unit_test(names_take_their_shortest_form),
		cmocka_unit_test(a_description_keeps_every_byte),
		cmocka_unit_test(a_false_description_is_refused),
		cmocka_unit_test(the_budget_grows_with_the_input_up_to_a_cap),
		cmocka_unit_test(a_package_is_never_an_option_a_path_or_a_pattern),
		unit_test_in_scratch(a_recipe_adds_to_lists_and_overrides_the_rest),
		unit_test_in_scratch(a_pin_keeps_an_image_while_its_holder_exists),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
