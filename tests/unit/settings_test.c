/* settings_test.c - settings files as people save them, their mistakes, and where they live. */
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "settings/settings.h"
#include "unit.h"

#define MIB(count) ((uint64_t)(count) << 20)

static struct arena arena;
static struct settings settings;
static struct error err;

static int read_bytes(const char *text, size_t size)
{
	assert_ok(file_replace("user.ini", text, size, &err));
	return settings_read(&arena, (const char *[]){ "etc.ini", "user.ini", NULL }, &settings,
	                     &err);
}

static int read_text(const char *text)
{
	return read_bytes(text, strlen(text));
}

static void untidy_files_read_like_a_clean_one(void **state)
{
	static const char *const forms[] = {
		"[defaults]\nmemory = 64\ncpu_time = 5\n",
		"\xef\xbb\xbf[defaults]\r\nmemory = 64\r\ncpu_time = 5",
		"[defaults]\n\xc2\xa0memory\xc2\xa0=\xc2\xa0\"64\"\ncpu_time = 5\xc2\xa0\n",
		"[defaults]\rmemory = 64\rcpu_time = 5\r",
		"  [ Defaults ]\n    MEMORY=64\n\n\t\tCpu-Time\t=\t5  \n",
		"[defaults] # it's ]\nmemory = \"64M\" ; \"why\"\ncpu_time = '5 s'\t# don't\n",
		"# Größe, 大小\n; \xe9t\xe9\n[defaults]\nmemory = 64\ncpu_time = 5\n",
		"[defaults]\nmemory: 1\nmemory = 64\n[defaults]\ncpu_time = 5\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		assert_ok(read_text(forms[i]));
		assert_int_equal(settings.defaults.value[LIMIT_MEMORY], MIB(64));
		assert_int_equal(settings.defaults.value[LIMIT_CPU_TIME], 5000);
	}
}

static void long_lines_are_whole_or_refused(void **state)
{
	assert_ok(read_text(
		arena_format(&arena, "#%0500000d\n[keeper]\ncgroup = /%090000d\n", 0, 0)));
	assert_int_equal(strlen(settings.pool.cgroup), 90001);
	assert_fails(read_text(arena_format(&arena, "[keeper]\ncgroup = /%0200000d\n", 0)),
	             "user.ini:2: the line is longer than");
}

static void quotes_protect_comment_signs(void **state)
{
	assert_ok(read_text("[keeper]\ncgroup = \"/a #b ;c\" # d\n"));
	assert_string_equal(settings.pool.cgroup, "/a #b ;c");
	assert_ok(read_text("[defaults]\nprofile = #fff # d\n"));
	assert_string_equal(settings.profile, "#fff");
	assert_ok(read_text("[keeper]\ncgroup = /a#b;c'd # e'\n"));
	assert_string_equal(settings.pool.cgroup, "/a#b;c'd");
}

static void mistakes_give_file_line_and_remedy(void **state)
{
	static const char *const mistakes[][2] = {
		{ "\n[resourses]\n",
		  "user.ini:2: unknown section [resourses]; did you mean [resources]?" },
		{ "[resources]\r\n\r\nmax_memory = 1",
		  "user.ini:3: unknown key 'max_memory' in [resources]; did you mean "
		  "'max_memory_mb'?" },
		{ "[defaults]\nmax_memory_mb = 1",
		  "user.ini:2: 'max_memory_mb' belongs under [resources]" },
		{ "what = 1", "user.ini:1: 'what' needs a heading" },
		{ "[defaults\n", "user.ini:1: write a heading as [NAME]" },
		{ "[defaults] memory = 1\n", "alone on its line" },
		{ "[defaults big]\n", "takes no name" },
		{ "[defaults]\nmemory 64\n", "user.ini:2: expected KEY = VALUE" },
		{ "[defaults]\nmemory = \"64\n", "closing \" is missing" },
		{ "[defaults]\nmemory =\n", "user.ini:2: memory: '' is not a size" },
		{ "[defaults]\nmemory = -1\n", "user.ini:2: memory: '-1' is negative" },
		{ "[ceilings]\npids = 99999999999999999999\n",
		  "user.ini:2: pids: '99999999999999999999' is too large" },
		{ "[resources]\nmax_runs_per_hour = 0\n", "or none for no cap" },
		{ "[keeper]\nroot_uid = 0\n", "write a uid from 1" },
		{ "[keeper]\nroot_uid = 4294967296\n", "write a uid from 1" },
		{ "[keeper]\ncgroup = here\n", "not auto, none or" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++)
		assert_fails(read_text(mistakes[i][0]), mistakes[i][1]);
	assert_fails(read_bytes("\xff\xfe[\0k\0", 6), "UTF-16");
	assert_fails(read_bytes("[\0k\0", 4), "UTF-16");
	assert_fails(read_bytes("[keeper]\n\0oops", 14), "NUL");
}

static void resources_set_ceilings_and_lower_defaults(void **state)
{
	assert_ok(read_text(
		"[resources]\nmax_memory_mb = 512\nmax_cpu_percent = 50%\n"
		"max_memory_per_command_mb = 128\nmax_cpu_time_seconds = 60\n"
		"max_log_size_mb = 100\nmax_temp_storage_mb = 500\nmax_subprocesses = 10\n"
		"max_open_files = 100\nmax_runs_per_hour = 20\n"));
	assert_int_equal(settings.pool.memory_bytes, MIB(512));
	assert_int_equal(settings.pool.millicores, 500);
	assert_int_equal(settings.pool.runs_per_hour, 20);
	assert_int_equal(settings.defaults.value[LIMIT_MEMORY], MIB(128));
	assert_int_equal(settings.defaults.value[LIMIT_CPU_TIME], 60000);
	assert_int_equal(settings.defaults.value[LIMIT_OUTPUT], MIB(16));
	assert_int_equal(settings.ceilings.value[LIMIT_OUTPUT], MIB(100));
	assert_int_equal(settings.ceilings.value[LIMIT_DISK], MIB(500));
	assert_int_equal(settings.defaults.value[LIMIT_PIDS], 10);
	assert_int_equal(settings.defaults.value[LIMIT_OPEN_FILES], 100);
	assert_string_equal(settings.ceiling_keys[LIMIT_PIDS], "[resources] max_subprocesses");
	assert_string_equal(settings.ceiling_keys[LIMIT_TIMEOUT], "[ceilings] timeout");
	assert_ok(read_text("[resources]\nmax_memory_mb = 100\n"));
	assert_int_equal(settings.defaults.value[LIMIT_MEMORY], MIB(100));
}

static void a_later_file_overrides_only_what_it_says(void **state)
{
	static const char system[] = "[ceilings]\nmemory = 32\ntimeout = 5\n";

	assert_ok(file_replace("etc.ini", system, strlen(system), &err));
	assert_ok(read_text("[ceilings]\nmemory = none\n"));
	assert_int_equal(settings.defaults.value[LIMIT_MEMORY], MIB(256));
	assert_int_equal(settings.defaults.value[LIMIT_TIMEOUT], 5000);
}

static void a_broken_link_is_not_an_absent_file(void **state)
{
	assert_int_equal(symlink("gone.ini", "etc.ini"), 0);
	assert_fails(read_text(""), "etc.ini");
}

static void no_xdg_variable_moves_the_runtime_directory(void **state)
{
	struct paths bare, dressed;

	unsetenv("TUCKBOX_HOME");
	unsetenv("XDG_RUNTIME_DIR");
	unsetenv("XDG_STATE_HOME");
	setenv("HOME", *state, 1);
	assert_ok(paths_find(&arena, &bare, &err));
	setenv("XDG_RUNTIME_DIR", "/run/user/7", 1);
	setenv("XDG_STATE_HOME", "/nonexistent/state", 1);
	setenv("XDG_CONFIG_HOME", "relative", 1);
	assert_ok(paths_find(&arena, &dressed, &err));
	assert_string_equal(dressed.runtime, bare.runtime);
	assert_contains(bare.runtime, *state);
	assert_string_equal(dressed.state, "/nonexistent/state/tuckbox");
	assert_string_equal(dressed.config,
	                    arena_format(&arena, "%s/.config/tuckbox", (char *)*state));
}

static void a_relative_home_reaches_helpers_as_an_absolute_one(void **state)
{
	struct paths paths;

	setenv("TUCKBOX_HOME", "box", 1);
	assert_ok(paths_find(&arena, &paths, &err));
	assert_string_equal(paths.config, arena_format(&arena, "%s/box", (char *)*state));
	assert_string_equal(getenv("TUCKBOX_HOME"), paths.config);
}

static void directories_are_closed_to_others(void **state)
{
	struct stat info;

	assert_int_equal(mkdir("open", 0755), 0);
	assert_ok(paths_make("open", &err));
	assert_int_equal(stat("open", &info), 0);
	assert_int_equal(info.st_mode & 0777, 0700);
	assert_int_equal(mkdir("tmp", 01700), 0);
	assert_fails(paths_make("tmp", &err), "shared by all users");
	if (geteuid() == 0)
		assert_int_equal(chown("open", 1, 1), 0);
	assert_fails(paths_make(geteuid() == 0 ? "open" : "/usr", &err), "not to you");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		unit_test_in_scratch(untidy_files_read_like_a_clean_one),
		unit_test_in_scratch(long_lines_are_whole_or_refused),
		unit_test_in_scratch(quotes_protect_comment_signs),
		unit_test_in_scratch(mistakes_give_file_line_and_remedy),
		unit_test_in_scratch(resources_set_ceilings_and_lower_defaults),
		unit_test_in_scratch(a_later_file_overrides_only_what_it_says),
		unit_test_in_scratch(a_broken_link_is_not_an_absent_file),
		unit_test_in_scratch(no_xdg_variable_moves_the_runtime_directory),
		unit_test_in_scratch(a_relative_home_reaches_helpers_as_an_absolute_one),
		unit_test_in_scratch(directories_are_closed_to_others),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
