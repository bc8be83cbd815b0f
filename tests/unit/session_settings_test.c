/* session_settings_test.c - the address of a store. */
#include "settings/session_settings.h"
#include "unit.h"

static struct arena arena;
static struct error err;
static struct session_settings settings;

static int parse(const char *line)
{
	static const struct inifile_section sections[] = {
		{ .name = "sessions", .keys = session_settings_keys }, { 0 }
	};
	const char *text = arena_format(&arena, "[sessions]\n%s\n", line);

	settings = session_settings_standard;
	return inifile_parse(&arena, "/etc/x/config.ini", text, strlen(text), sections, &settings,
	                     &err);
}

static void addresses_are_taken_apart(void **state)
{
	const struct store_address *store = &settings.store;

	assert_ok(parse("store = saved"));
	assert_string_equal(store->text, "/etc/x/saved");

	assert_ok(parse("store = REDIS://[::1]"));
	assert_int_equal(store->kind, STORE_REDIS);
	assert_string_equal(store->host, "::1");
	assert_int_equal(store->port, 6379);
	assert_null(store->user);

	assert_ok(parse("store = redis://hunter2@host/3"));
	assert_string_equal(store->text, "redis://host/3");

	assert_ok(parse("store = mariadb://box@db.example:3307/work?ssl-ca=/ca.pem&socket=/s"));
	assert_int_equal(store->kind, STORE_MYSQL);
	assert_string_equal(store->user, "box");
	assert_string_equal(store->host, "db.example");
	assert_int_equal(store->port, 3307);
	assert_string_equal(store->database, "work");
	assert_string_equal(store->ca_file, "/ca.pem");
	assert_string_equal(store->socket, "/s");
}

static void mistakes_are_named(void **state)
{
	assert_fails(parse("store = mysql://box@host"), "name a database");
	assert_fails(parse("store = redis://host/zero"), "is a number");
	assert_fails(parse("store = redis://host:65536"), "from 1 to 65535");
	assert_fails(parse("store = redis://host?ssl-ca=/ca.pem"), "for MySQL");
	assert_fails(parse("store = rediss://host"), "a store is a directory");
	assert_fails(parse("history = 0"), "from 1 to 1000");
	assert_fails(parse("lifecycle = forever"), "per-call or idle");
}

static void a_password_is_refused_and_never_quoted(void **state)
{
	static const char *const lines[] = {
		"store = redis://:hunter2@host",
		"store = mysql://box:a/b?c@hunter2@host/db",
		"store = redis://host?password=hunter2",
		"store = redis://box:hunter2",
		"store = postgres://box:hunter2@host",
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		assert_fails(parse(lines[i]), "store");
		assert_null(strstr(err.text, "hunter2"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(addresses_are_taken_apart),
		cmocka_unit_test(mistakes_are_named),
		cmocka_unit_test(a_password_is_refused_and_never_quoted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
