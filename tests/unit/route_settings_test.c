/* route_settings_test.c - mistakes in providers, routes and the server's settings. */
#include "base/file.h"
#include "settings/settings.h"
#include "unit.h"

static int load(const char *text, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct settings settings;

	if (file_replace("./config.ini", text, strlen(text), err) < 0)
		return -1;
	return settings_read(&arena, (const char *[]){ "config.ini", NULL }, &settings, err);
}

static void a_mistake_is_named_with_its_line(void **state)
{
	struct error err;

	assert_ok(load("[route]\nprovider = Far\n[provider far]\nurl = HTTPS://a/\n", &err));
	assert_fails(load("[provider far]\nurl = http://a\n[route r]\nprovider = fra\n", &err),
	             "config.ini:3: [route r]: unknown provider 'fra'; did you mean 'far'?");
	assert_fails(load("[route r]\ntenant = a\n", &err), "write provider = NAME");
	assert_fails(load("[route r]\ntenant =\n", &err), "at least one name");
	assert_fails(load("[provider far]\ngpu = yes\n", &err), "write url =");
	assert_fails(load("[provider far]\nurl = file:///etc\n", &err), "write http://");
	assert_fails(load("[provider local]\nurl = http://a\n", &err), "this host's sandbox");
	assert_fails(load("[token t]\ntenant =\n", &err), "write a value");
	assert_fails(load("[serve]\nmax_running = 0\n", &err), "not from 1 to");
}

static void a_secret_in_the_wrong_place_is_not_shown(void **state)
{
	struct error err;

	assert_fails(load("[provider p]\ntoken_env = sk-hunter\n", &err), "name of the variable");
	assert_null(strstr(err.text, "hunter"));
	assert_fails(load("[provider p]\nurl = https://me:hunter@a\n", &err), "token_env");
	assert_null(strstr(err.text, "hunter"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		unit_test_in_scratch(a_mistake_is_named_with_its_line),
		unit_test_in_scratch(a_secret_in_the_wrong_place_is_not_shown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
