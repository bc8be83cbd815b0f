/* plan_test.c - what a command line comes to, with the shipped languages and profiles. */
#include "base/file.h"
#include "contract/wire.h"
#include "files/inner_path.h"
#include "sandbox/plan.h"
#include "unit.h"

#define DIGEST "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define RUN(...) make_plan(request_take_code, (char *[]){ __VA_ARGS__, NULL })
#define EXEC(...) make_plan(request_take_command, (char *[]){ __VA_ARGS__, NULL })
#define plan_test(test) cmocka_unit_test_setup_teardown(test, enter_home, leave_home)

static char *project;
static struct arena arena;
static struct settings settings;
static struct request request;
static struct plan plan;
static struct error err;

static void write_file(const char *path, const char *text)
{
	assert_ok(file_replace(path, text, strlen(text), &err));
}

static void add_image(const char *name, const char *description)
{
	write_file(arena_format(&arena, "images/names/%s", name),
	           arena_format(&arena, "tuckbox-image 1\ndigest " DIGEST "\nsize 0\n%s",
	                        description));
}

static void configure(const char *text)
{
	struct paths paths;

	write_file("config.ini", text);
	assert_ok(paths_find(&arena, &paths, &err));
	assert_ok(settings_read(&arena, (const char *[]){ "config.ini", NULL }, &settings, &err));
	settings.paths = paths;
}

static int enter_home(void **state)
{
	if (scratch_enter(state) < 0 || setenv("TUCKBOX_HOME", *state, 1) < 0 ||
	    symlink(arena_format(&arena, "%s/rootfs", project), "rootfs") < 0 ||
	    symlink(arena_format(&arena, "%s/policy", project), "policy") < 0)
		return -1;
	assert_ok(file_make_dirs(AT_FDCWD, "images/names", 0700, &err));
	assert_ok(file_make_dirs(AT_FDCWD, "images/blobs", 0700, &err));
	write_file("images/blobs/" DIGEST ".sqsh", "");
	add_image("python", "language python\nrecipe python\n");
	add_image("node", "language node\nrecipe node\n");
	add_image("ruby", "language ruby\nrecipe ruby\n");
	add_image("pulled", "env PATH=/opt/bin\nenv HOME=/root\nenv LANG=C\nworkdir /app\n"
	                    "entrypoint start\ncmd now\n");
	configure("");
	return 0;
}

static int leave_home(void **state)
{
	arena_free(&arena);
	return scratch_leave(state);
}

static int make_plan(typeof(request_take_code) *take_words, char **argv)
{
	struct arguments arguments = { 0 };

	request = (struct request){ 0 };
	if (request_scan(&arena, argv, NULL, &request, &arguments, &err) < 0 ||
	    take_words(&arena, &arguments, &request, &err) < 0 ||
	    plan_make(&arena, &settings, &request, &plan, &err) < 0)
		return -1;
	return 0;
}

static const char *joined(const struct strings *list)
{
	const char *text = "";

	for (size_t i = 0; i < list->count; i++)
		text = arena_format(&arena, "%s|%s", text, list->items[i]);
	return arena_format(&arena, "%s|", text);
}

static const char *inner_text(const char *path)
{
	for (size_t i = 0; i < plan.spec.files.count; i++)
		if (strcmp(plan.spec.files.items[i].path, path) == 0)
			return plan.spec.files.items[i].text;
	return "";
}

static bool has_spec(const struct spec *other)
{
	AUTO_BUFFER struct buffer ours = { 0 }, theirs = { 0 };
	struct wire wires[] = { wire_writer(&ours), wire_writer(&theirs) };

	wire_spec(&wires[0], &plan.spec);
	wire_spec(&wires[1], (struct spec *)other);
	return ours.size == theirs.size && memcmp(ours.data, theirs.data, ours.size) == 0;
}

static void options_stand_anywhere_before_the_dashes(void **state)
{
	assert_ok(RUN("--memory=1.5g", "PY", "--timeout", "500ms", "-1", "-eA=b", "--", "--timeout",
	              "--"));
	assert_string_equal(request.code, "-1");
	assert_int_equal(plan.limits.value[LIMIT_MEMORY], 1536 << 20);
	assert_int_equal(plan.command.timeout_ms, 500);
	assert_string_equal(joined(&plan.command.argv),
	                    "|python3|/workspace/main.py|--timeout|--|");
	assert_contains(joined(&plan.command.env), "|A=b|");
}

static void code_that_begins_with_dashes_is_code(void **state)
{
	assert_ok(RUN("node", "--i; f(i)"));
	assert_string_equal(request.code, "--i; f(i)");
	assert_ok(RUN("python", "-abs(2)"));
	assert_string_equal(request.code, "-abs(2)");
}

static void mistakes_name_their_remedy(void **state)
{
	assert_fails(RUN("python", "1", "--timout", "1"), "did you mean '--timeout'");
	assert_fails(RUN("python", "1", "--timeout"), "--timeout needs a value");
	assert_fails(RUN("python", "1", "--tty=maybe"), "takes no value");
	assert_fails(RUN("python", "print", "1"), "quote the code");
	assert_fails(RUN("python"), "no code");
	assert_fails(RUN("python", "1", "--env", "=1"), "needs a name");
	assert_fails(RUN("python", "1", "--lifecycle", "idle"), "--session");
	assert_fails(EXEC("python", "ls"), "put -- before");
	assert_fails(EXEC("python"), "give one after --");
}

static void a_request_above_a_ceiling_is_refused_with_both_numbers(void **state)
{
	configure("[ceilings]\ntimeout = 20s\n");
	assert_ok(RUN("python", "1", "--timeout", "20"));
	assert_fails(RUN("python", "1", "--timeout", "21"), "21s is above the ceiling of 20s");
	assert_contains(err.text, "[ceilings] timeout");
	assert_int_equal(err.kind, ERROR_REFUSED);
	assert_fails(RUN("python", "1", "--timeout", "none"), "above the ceiling");
	write_file("slow.ini", "[profile]\ninherit = default\n[limits]\ntimeout = 60s\n");
	assert_ok(RUN("python", "1", "--profile", "slow.ini"));
	assert_int_equal(plan.command.timeout_ms, 20000);
}

static void a_file_keeps_its_name_if_the_runtime_would_take_it(void **state)
{
	static const char *const names[][2] = {
		{ "my tool.js", "my tool.js" }, { "tool.mjs", "tool.mjs" }, { "tool", "main.js" },
		{ "tool.txt", "main.js" },      { "-e.js", "main.js" },     { ".js", "main.js" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		char *path = arena_format(&arena, "./%s", names[i][0]);
		write_file(path, "1");
		assert_ok(RUN("node", "--file", path));
		assert_string_equal(plan.code_name, names[i][1]);
	}
}

static void the_spec_does_not_vary_with_the_code_or_its_own_limits(void **state)
{
	assert_ok(RUN("python", "1"));
	const struct spec first = plan.spec;
	assert_ok(RUN("py", "22", "--timeout", "3", "--output", "1", "--cpu-time", "1", "--copy",
	              "."));
	assert_true(has_spec(&first));
	assert_ok(RUN("python", "1", "--memory", "100", "--env", "A=1", "--workdir", "/tmp", "--",
	              "a"));
	assert_true(has_spec(&first) && plan.command.memory_bytes == 100 << 20);
	assert_ok(RUN("python", "1", "--pids", "100"));
	assert_false(has_spec(&first));
}

static void an_interpreter_starts_ahead_only_where_nothing_could_tell(void **state)
{
	static char *const cold[][2] = {
		{ "--env", "PYTHONPATH=." },
		{ "--env", "LD_PRELOAD=a.so" },
		{ "--tty" },
		{ "--copy", ".:/home/sandbox/.local" },
		{ "--image", "pulled" },
		{ "--bind", ".:/data" },
		{ "--image", "node" },
		{ "--writable", "--copy=." },
	};

	assert_ok(RUN("python", "1"));
	assert_string_equal(plan.spec.prestart.argv.items[1], "/workspace/main.py");
	for (size_t i = 0; i < ARRAY_SIZE(cold); i++) {
		assert_ok(RUN("python", "1", cold[i][0], cold[i][1]));
		assert_null(plan.spec.prestart.argv.items);
	}
	assert_ok(RUN("ruby", "#!/usr/bin/ruby -w\n"));
	assert_null(plan.spec.prestart.argv.items);
	assert_ok(EXEC("python", "--", "python3"));
	assert_null(plan.spec.prestart.argv.items);
}

static void runtimes_are_sized_from_the_limits(void **state)
{
	assert_ok(RUN("node", "1", "--memory", "96", "--cpus", "0.5"));
	assert_true(plan.spec.cores == 1 && plan.spec.memory_bytes == 96 << 20);
	assert_string_equal(inner_text("/sys/fs/cgroup/memory.max"), "100663296\n");
	assert_string_equal(inner_text("/sys/fs/cgroup/cpu.max"), "50000 100000\n");
	assert_string_equal(inner_text("/sys/devices/system/cpu/online"), "0\n");
	assert_ok(RUN("go", "1", "--image", "pulled"));
	assert_contains(joined(&plan.command.env), "|GOMEMLIMIT=224MiB|");
	assert_ok(RUN("node", "1", "--pids", "10"));
	assert_int_equal(plan.spec.cores, 1);
}

static void placeholders_in_the_users_text_stay_text(void **state)
{
	assert_ok(RUN("python", "1", "--env", "A={threads}", "--", "{file}"));
	assert_contains(joined(&plan.command.env), "|A={threads}|");
	assert_string_equal(plan.command.argv.items[2], "{file}");
}

static void an_image_sets_its_variables_but_not_the_home(void **state)
{
	assert_ok(EXEC("pulled", "--env", "LANG=de", "--", "ls"));
	assert_contains(joined(&plan.command.env), "|PATH=/opt/bin|LANG=de|HOME=/home/sandbox|");
	assert_string_equal(joined(&plan.command.argv), "|ls|");
	assert_string_equal(plan.command.workdir, "/workspace");
	assert_ok(EXEC("pulled"));
	assert_string_equal(joined(&plan.command.argv), "|start|now|");
	assert_string_equal(plan.command.workdir, "/app");
}

static void a_remote_request_names_nothing_of_the_host(void **state)
{
	static char *const options[] = { "--env=TUCKBOX_HOME", "--bind=.:/a", "--copy=.", "--out=.",
		                         "--device=/dev/null:/dev/ttyS0" };

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		assert_ok(RUN("python", "1", options[i]));
		request.foreign = true;
		assert_int_equal(plan_make(&arena, &settings, &request, &plan, &err), -1);
		assert_int_equal(err.kind, ERROR_REFUSED);
	}
}

static void a_bind_is_mounted_before_those_below_it(void **state)
{
	assert_int_equal(mkdir("a:b", 0700), 0);
	assert_ok(RUN("python", "1", "--bind", ".:/data/in/", "--bind", "a:b:/x/../data:ro"));
	const struct mount_point *last = &plan.spec.mounts.items[plan.spec.mounts.count - 1];
	assert_string_equal(last[-1].target, "/data");
	assert_contains(last[-1].source, "/a:b");
	assert_string_equal(last->target, "/data/in");
	assert_true(last->read_only);
	assert_fails(RUN("python", "1", "--bind", ".:data"), "absolute");
	assert_fails(RUN("python", "1", "--bind", ".:/data:rx"), "HOST:PATH:rw");
	assert_fails(RUN("python", "1", "--bind", ".:/tmp/../proc/1"), "belongs to the sandbox");
}

static void a_writable_bind_adds_rules(void **state)
{
	assert_ok(RUN("python", "1", "--bind", ".:/data"));
	size_t plain = plan.spec.rules.count;
	assert_ok(RUN("python", "1", "--bind", ".:/data:rw"));
	assert_true(plan.spec.rules.count > plain);
}

static bool has_rule(const char *part)
{
	for (size_t i = 0; i < plan.spec.rules.count; i++)
		if (strstr(plan.spec.rules.items[i].calls, part))
			return true;
	return false;
}

static void typed_mounts_are_ordered_and_guarded(void **state)
{
	struct mount_point mounts[] = {
		{ .kind = MOUNT_BIND, .source = ".", .target = "/a/b", .read_only = true },
		{ .kind = MOUNT_TMPFS, .target = "/a" },
	};

	request = (struct request){ .image = "pulled",
		                    .layout = LAYOUT_BARE,
		                    .mounts = { mounts, 2 } };
	assert_ok(plan_make(&arena, &settings, &request, &plan, &err));
	assert_int_equal(plan.spec.mounts.count, 2);
	assert_string_equal(plan.spec.mounts.items[0].target, "/a");
	assert_string_equal(plan.spec.mounts.items[1].source, *state);
	assert_false(has_rule("S_ISUID"));
	mounts[0].read_only = false;
	assert_ok(plan_make(&arena, &settings, &request, &plan, &err));
	assert_true(has_rule("S_ISUID"));
	request.foreign = true;
	assert_fails(plan_make(&arena, &settings, &request, &plan, &err), "host path");
}

static void a_bare_layout_leaves_the_image_as_it_is(void **state)
{
	request = (struct request){ .image = "pulled",
		                    .layout = LAYOUT_BARE,
		                    .user = &(struct user_ids){ 7, 8 },
		                    .limits.value[LIMIT_TIMEOUT] = LIMIT_NONE,
		                    .ignore_ceilings = true };
	strings_add(&arena, &request.hosts, "192.0.2.1 db");
	strings_add(&arena, &request.unset_env, "B");
	strings_split(&arena, &request.layer_env, "PATH=/layer A=b B=c", " ");
	assert_ok(plan_make(&arena, &settings, &request, &plan, &err));
	assert_string_equal(joined(&plan.command.env), "|PATH=/opt/bin|HOME=/root|LANG=C|A=b|");
	assert_string_equal(inner_text("/etc/passwd"), "");
	assert_contains(inner_text("/etc/hosts"), "\n192.0.2.1 db\n");
	assert_true(plan.command.uid == 7 && plan.spec.gid == 8 && plan.spec.hide_code);
	assert_true(plan.command.timeout_ms == LIMIT_NONE);
}

static void inner_paths_resolve_by_their_text(void **state)
{
	static const char *const paths[][2] = {
		{ "", "/workspace" }, { "a//b/./", "/workspace/a/b" }, { "../../../etc", "/etc" },
		{ "/..", "/" },       { "/a/.../b", "/a/.../b" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		assert_string_equal(inner_path_resolve(&arena, paths[i][0]), paths[i][1]);
	assert_false(inner_path_within("/codex", "/code"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		plan_test(options_stand_anywhere_before_the_dashes),
		plan_test(code_that_begins_with_dashes_is_code),
		plan_test(mistakes_name_their_remedy),
		plan_test(a_request_above_a_ceiling_is_refused_with_both_numbers),
		plan_test(a_file_keeps_its_name_if_the_runtime_would_take_it),
		plan_test(the_spec_does_not_vary_with_the_code_or_its_own_limits),
		plan_test(an_interpreter_starts_ahead_only_where_nothing_could_tell),
		plan_test(runtimes_are_sized_from_the_limits),
		plan_test(placeholders_in_the_users_text_stay_text),
		plan_test(an_image_sets_its_variables_but_not_the_home),
		plan_test(a_remote_request_names_nothing_of_the_host),
		plan_test(a_bind_is_mounted_before_those_below_it),
		plan_test(a_writable_bind_adds_rules),
		plan_test(typed_mounts_are_ordered_and_guarded),
		plan_test(a_bare_layout_leaves_the_image_as_it_is),
		plan_test(inner_paths_resolve_by_their_text),
	};

	project = get_current_dir_name();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
