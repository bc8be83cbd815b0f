/* wire_test.c - specs and commands cross a channel unchanged, or not at all. */
#include "contract/wire.h"
#include "unit.h"

static struct command sample_command(struct arena *arena)
{
	struct command command = {
		.workdir = "/workspace",
		.uid = 1000,
		.terminal = TERMINAL_PTY,
		.timeout_ms = LIMIT_NONE,
	};

	strings_split(arena, &command.argv, "python3 main.py", " ");
	strings_add(arena, &command.argv, "");
	strings_add(arena, &command.env, "LANG=C.UTF-8");
	return command;
}

static struct spec sample_spec(struct arena *arena)
{
	struct spec spec = {
		.hostname = "box",
		.limits.value[LIMIT_MEMORY] = 5ULL << 30,
		.prestart = { .argv = sample_command(arena).argv, .blank_file = "main.py" },
	};

	strings_add(arena, &spec.layers, "/images/python.sqsh");
	*LIST_ADD(arena, &spec.mounts) = (struct mount_point){
		.kind = MOUNT_BIND, .target = "/data", .source = "/srv", .read_only = true
	};
	*LIST_ADD(arena, &spec.files) = (struct inner_file){ .path = "/sys" };
	*LIST_ADD(arena, &spec.rules) = (struct rule){ RULE_ERRNO, EPERM, "mount", "a.ini:3" };
	return spec;
}

static void write_spec(struct buffer *out, struct spec spec)
{
	struct wire wire = wire_writer(out);

	wire_spec(&wire, &spec);
}

static int read_spec(struct arena *arena, struct buffer bytes, struct spec *out, struct error *err)
{
	struct wire wire = wire_reader(arena, &bytes);

	*out = (struct spec){ 0 };
	wire_spec(&wire, out);
	return wire_finish(&wire, err);
}

static void spec_arrives_unchanged(void **state)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct spec spec;
	struct error err;

	write_spec(&bytes, sample_spec(&arena));
	assert_ok(read_spec(&arena, bytes, &spec, &err));
	assert_string_equal(spec.layers.items[0], "/images/python.sqsh");
	assert_null(spec.upper_dir);
	assert_string_equal(spec.mounts.items[0].source, "/srv");
	assert_true(spec.mounts.items[0].read_only);
	assert_null(spec.files.items[0].text);
	assert_int_equal(spec.rules.items[0].errnum, EPERM);
	assert_int_equal(spec.limits.value[LIMIT_MEMORY], 5ULL << 30);
	assert_string_equal(spec.prestart.blank_file, "main.py");
	assert_string_equal(spec.prestart.argv.items[2], "");
	assert_null(spec.prestart.argv.items[3]);
}

static void cut_or_padded_spec_is_refused(void **state)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct spec spec;
	struct error err;

	write_spec(&bytes, sample_spec(&arena));
	for (struct buffer cut = { .data = bytes.data }; cut.size < bytes.size; cut.size++)
		assert_fails(read_spec(&arena, cut, &spec, &err), "malformed");
	buffer_add(&bytes, "", 1);
	assert_fails(read_spec(&arena, bytes, &spec, &err), "malformed");
}

static void text_with_a_nul_is_refused(void **state)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct spec spec;
	struct error err;

	write_spec(&bytes, sample_spec(&arena));
	*(char *)memmem(bytes.data, bytes.size, "python.sqsh", 11) = '\0';
	assert_fails(read_spec(&arena, bytes, &spec, &err), "malformed");
}

static void impossible_specs_are_refused(void **state)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct spec specs[3], spec;
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(specs); i++)
		specs[i] = sample_spec(&arena);
	specs[0].root_bind = (struct mount_point){ MOUNT_BIND, "/", .source = "/srv" };
	while (specs[1].layers.count <= SPEC_MAX_LAYERS)
		strings_add(&arena, &specs[1].layers, "/more.sqsh");
	specs[2].mounts.items[0].kind = MOUNT_KIND_COUNT;

	for (size_t i = 0; i < ARRAY_SIZE(specs); i++) {
		AUTO_BUFFER struct buffer bytes = { 0 };
		write_spec(&bytes, specs[i]);
		assert_fails(read_spec(&arena, bytes, &spec, &err), "malformed");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(spec_arrives_unchanged),
		cmocka_unit_test(cut_or_padded_spec_is_refused),
		cmocka_unit_test(text_with_a_nul_is_refused),
		cmocka_unit_test(impossible_specs_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
