/* packages_test.c - package specs, the host's settings, and what an installer can ask for. */
#include <sys/stat.h>

#include "base/file.h"
#include "engine/packages.h"
#include "package/folder.h"
#include "package/links.h"
#include "package/page.h"
#include "unit.h"

#define RELAY "http://127.0.0.253:63128"

static struct arena arena;
static struct installer pip, npm, gem, go, apt;

static void forget_variables(const struct strings *names)
{
	for (size_t i = 0; i < names->count; i++)
		if (names->items[i][0] == '$')
			unsetenv(names->items[i] + 1);
}

static int load_installers(void **state)
{
	struct error err;

	assert_ok(installer_load(&arena, "rootfs/python", &pip, &err));
	assert_ok(installer_load(&arena, "rootfs/node", &npm, &err));
	assert_ok(installer_load(&arena, "rootfs/ruby", &gem, &err));
	assert_ok(installer_load(&arena, "rootfs/go", &go, &err));
	assert_ok(installer_load(&arena, "rootfs/base", &apt, &err));
	forget_variables(&pip.index);
	forget_variables(&pip.extra_index);
	forget_variables(&pip.no_index);
	forget_variables(&pip.folders);
	forget_variables(&pip.ca);
	forget_variables(&npm.index);
	forget_variables(&go.index);
	return 0;
}

static void specs_with_versions_are_taken(void **state)
{
	const struct {
		const struct installer *installer;
		const char *specs;
	} rows[] = {
		{ &pip, "Django#a.b-c_d==1.*#requests[socks, x]>=2,<3#x ~= 1.0#x; "
		        "python_version<'3.12'" },
		{ &npm, "lodash#JSONStream@1#@types/node@^20.1#x@>=1 <2 || 3.x#x@latest" },
		{ &gem, "rake#rake:13.2.1#net-http:~> 0.4, < 1" },
		{ &go,
		  "example.org/a#example.org/A/b.v2@v2.0.0-rc.1+incompatible#a.test/x@latest" },
		{ &apt, "jq#g++#libpython3.11-dev=3.11.2-6+deb12u1#x11=1:7.7*" },
	};
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct strings specs = { 0 };
		strings_split(&arena, &specs, rows[i].specs, "#");
		for (size_t j = 0; j < specs.count; j++)
			assert_ok(installer_check(rows[i].installer, specs.items[j], &err));
	}
}

static void a_spec_is_never_an_option_a_path_or_shell_text(void **state)
{
	static const char *const specs[] = {
		"",
		"-r",
		"--index-url=x",
		"/etc/passwd",
		"./x",
		"../x",
		".",
		"a/../../b",
		"https://a/b",
		"x @ file:/y",
		"x@file:..",
		"git+ssh://a/b",
		"$(true)",
		"a`true`",
		"a b",
		"a && b",
		"a.test/..",
	};
	const struct installer *all[] = { &pip, &npm, &gem, &go, &apt };
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(specs); j++)
			assert_fails(installer_check(all[i], specs[j], &err), "is not a package");
		assert_fails(installer_check(all[i], "install-packages\ntrue", &err),
		             "takes no list");
	}
}

static struct indexes indexes_of(const struct installer *installer, const char *text,
                                 const char *built_in)
{
	struct host_settings *settings = arena_alloc(&arena, sizeof(*settings));
	struct indexes indexes;
	struct error err;

	host_settings_parse(&arena, text, &installer->sections, settings);
	assert_ok(indexes_find(&arena, installer, settings, built_in, &indexes, &err));
	return indexes;
}

static void pip_settings_are_read_as_people_save_them(void **state)
{
	const char *text =
		"\xef\xbb\xbf[Global]\r\n  Index_URL: https://me:p%40ss@a.test/simple  \r\n\r\n"
		"# index-url = https://no.test\r\nextra-index-url =\r\n  http://b.test/x\r\n"
		"\thttps://c.test:8443/?k=v\r\ncert = /ca.pem\r\n[download]\r\n"
		"index-url = https://no.test\r\n";
	struct indexes indexes = indexes_of(&pip, text, "index https://default.test\n");

	assert_int_equal(indexes.count, 3);
	assert_string_equal(indexes.items[0].url, "https://a.test/simple/");
	assert_string_equal(indexes.items[0].password, "p@ss");
	assert_string_equal(indexes.items[2].origin, "https://c.test:8443");
	assert_null(indexes.items[1].user);
	assert_string_equal(indexes.ca, "/ca.pem");

	indexes = indexes_of(&pip, "[global]\n--index-url:http://a.test\nfind-links:\n /x=1\n", "");
	assert_string_equal(indexes.items[0].host, "a.test");
	assert_string_equal(indexes.items[1].url, "/x=1/");

	setenv("PIP_INDEX_URL", "http://variable.test", 1);
	assert_string_equal(indexes_of(&pip, text, "").items[0].host, "variable.test");
	unsetenv("PIP_INDEX_URL");
}

static void gem_and_go_settings_are_read(void **state)
{
	struct indexes indexes = indexes_of(
		&gem, "---\n:backtrace: false\n:sources:\n- https://a.test/\n- \"http://b.test\"\n",
		"");

	assert_int_equal(indexes.count, 2);
	assert_string_equal(indexes.items[1].url, "http://b.test/");
	indexes = indexes_of(&go, "GOPROXY=https://a.test|https://b.test,direct\n",
	                     "index https://default.test\nsumdb https://sum.test\n");
	assert_int_equal(indexes.count, 3);
	assert_string_equal(indexes.items[2].label, "sumdb");
}

static void an_image_can_name_only_an_https_index(void **state)
{
	struct host_settings none = { 0 };
	struct indexes indexes = indexes_of(&pip, "", "index https://default.test/simple\n");
	struct error err;

	assert_false(indexes.items[0].configured);
	assert_fails(indexes_find(&arena, &pip, &none, "index http://10.0.0.1/\n", &indexes, &err),
	             "PIP_INDEX_URL");
}

static void a_token_goes_only_to_its_own_place(void **state)
{
	setenv("TOKEN", "s3cret", 1);
	const struct indexes indexes = indexes_of(&npm,
	                                          "registry=https://a.test/\n"
	                                          "@corp:registry=https://b.test/npm/\n"
	                                          "//b.test/npm/:_authToken=${TOKEN}\n"
	                                          "//b.test:_auth=\"dXNlcg==\"\n",
	                                          "");

	assert_string_equal(indexes.items[1].label, "@corp:registry");
	assert_string_equal(indexes_authorization(&arena, &indexes, "https://b.test/npm/x"),
	                    "Authorization: Bearer s3cret");
	assert_string_equal(indexes_authorization(&arena, &indexes, "https://b.test/other"),
	                    "Authorization: Basic dXNlcg==");
	assert_null(indexes_authorization(&arena, &indexes, "https://a.test/npm/x"));
	assert_null(indexes_authorization(&arena, &indexes, "https://b.test.evil.test/npm/x"));
}

static void an_installer_reaches_an_index_and_its_links_alone(void **state)
{
	static const char *const refused[] = {
		"/index/0/../admin",  "/index/0/a/%2e%2E/b", "/index/0/%252e%252e/",
		"/index/0/..;/x",     "/index/1/x",          "/file/2/x",
		"http://other.test/", "/index//x",
	};
	const struct indexes indexes =
		indexes_of(&pip, "index-url = https://a.test/k3y/simple", "");
	struct links links = { &indexes, .lock = PTHREAD_MUTEX_INITIALIZER };
	AUTO_BUFFER struct buffer names = { 0 };
	const struct package_index *index;

	links_add(&links, "https://a.test/k3y/f/x-1.whl?s=1&t=2", "#sha256=ab", &names);
	links_add(&links, "https://cdn.test/y-2.zip", "", &names);
	assert_string_equal(names.data, RELAY "/file/0/x-1.whl#sha256=ab" RELAY "/file/1/y-2.zip");
	assert_string_equal(links_resolve(&arena, &links, "/file/0/x-1.whl.metadata", &index),
	                    "https://a.test/k3y/f/x-1.whl.metadata?s=1&t=2");
	assert_string_equal(links_resolve(&arena, &links, "/file/1/any?thing", &index),
	                    "https://cdn.test/y-2.zip");
	assert_string_equal(links_resolve(&arena, &links, "/index/0/@s%2fx/", &index),
	                    "https://a.test/k3y/simple/@s%2fx/");
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		assert_null(links_resolve(&arena, &links, refused[i], &index));
	arena_free(&links.arena);
}

static void bracket_link(void *unused, const char *url, const char *fragment, struct buffer *out)
{
	buffer_format(out, "(%s)%s", url, fragment);
}

static const char *rewritten(const struct installer *installer, const char *type, const char *text)
{
	const struct page_rewriter rewriter = { &installer->links, bracket_link, NULL };
	const struct buffer page = { .data = (char *)text, .size = strlen(text) };
	AUTO_BUFFER struct buffer out = { 0 };

	assert_true(page_has_links(&installer->links, type));
	page_rewrite(&rewriter, type, "https://a.test/simple/x/", &page, &out);
	return arena_text(&arena, out.data);
}

static void a_link_is_found_however_html_spells_it(void **state)
{
	static const char *const pages[] = {
		"<a href=\"../../f/x+1.whl#h=1\">x</a>",
		"<a href=/f/x+1.whl#h=1>x</a>",
		"\xef\xbb\xbf<A\r\nHREF = ' //a.test/f/x+1.whl#h=1\n'>x</A>",
		"<a href='https&#58;&#x2f;&#X2F;a.test/f/x&#043;1.whl&#35;h=1'>x",
		"<head><base href=/f/><base href=/no/></head><a href=x+1.whl#h=1>x</a>",
		"<a href=x+1.whl#h=1>x</a><base target=_top><base href='https://a.test/f/'>",
		"<!-- <a href=no> --><script>'<a href=no>'</script><a href=/f/x+1.whl#h=1>x</a>",
		"<html><body>\xe9 href=no</body></html><a href=/f/x+1.whl#h=1>x</a>",
	};

	for (size_t i = 0; i < ARRAY_SIZE(pages); i++)
		assert_string_equal(
			rewritten(&pip, "Text/HTML", pages[i]),
			"<!DOCTYPE html>\n<a href=\"(https://a.test/f/x+1.whl)#h=1\">x</a>\n");
	assert_contains(rewritten(&pip, "text/html",
	                          "<a href='a b?s=1&amp;t=2&u' data-yanked='' "
	                          "data-requires-python='&gt;=3'>"),
	                "href=\"(https://a.test/simple/x/a%20b?s=1&#38;t=2&#38;u)\" "
	                "data-yanked=\"\" data-requires-python=\"&#62;=3\"");
}

static void a_link_is_found_however_json_spells_it(void **state)
{
	static const char *const untouched[] = {
		"{\"dependencies\": {\"tarball\": \"^1\"}, \"dist\": {\"tarball\": null}}",
		"{\"readme\": \"\\ud83d {\\\"dist\\\": {\\\"tarball\\\": \\\"x\\\"}}\\\\\"}",
	};

	assert_string_equal(
		rewritten(&pip, "application/vnd.pypi.simple.v1+json",
	                  "{\"files\" : [{\"hashes\": {}, \"url\"\n:\t\"..\\/\\u0079.zip\"}]}"),
		"{\"files\" : [{\"hashes\": {}, \"url\"\n:\t\"(https://a.test/simple/y.zip)\"}]}");
	assert_contains(
		rewritten(&npm, "application/json", "{\"dist\":{\"t\\u0061rball\":\"/y\\\"\"}}"),
		":\"(https://a.test/y%22)\"}}");
	for (size_t i = 0; i < ARRAY_SIZE(untouched); i++)
		assert_string_equal(rewritten(&npm, "application/json", untouched[i]),
		                    untouched[i]);
}

static void npm_takes_a_username_and_password(void **state)
{
	const struct indexes indexes = indexes_of(&npm,
	                                          "registry=https://a.test/\n//a.test/"
	                                          ":username=me\n//a.test/:_password=\"czNjcjN0\"\n"
	                                          "//a.test/half/:username=you\n//a.test/both/"
	                                          ":_authToken=t\n//a.test/both/:_auth=eA==\n",
	                                          "");

	assert_string_equal(indexes_authorization(&arena, &indexes, "https://a.test/half/x"),
	                    "Authorization: Basic bWU6czNjcjN0");
	assert_string_equal(indexes_authorization(&arena, &indexes, "https://a.test/both/x"),
	                    "Authorization: Bearer t");
}

#define SAVE(path, bytes) assert_ok(file_replace(path, bytes, sizeof(bytes) - 1, &err))

static const char *pip_index(void)
{
	struct host_settings settings = { 0 };
	struct error err;

	assert_ok(host_settings_read(&arena, &pip, &settings, &err));
	return host_settings_get(&settings, "index-url") ?: "none";
}

static void pip_settings_override_each_other_as_in_pip(void **state)
{
	struct error err;

	setenv("HOME", *state, 1);
	unsetenv("PIP_CONFIG_FILE");
	unsetenv("XDG_CONFIG_HOME");
	assert_ok(file_make_dirs(AT_FDCWD, ".pip", 0700, &err));
	assert_ok(file_make_dirs(AT_FDCWD, ".config/pip", 0700, &err));
	SAVE(".pip/pip.conf", "[install]\nindex-url = install\n[global]\nindex-url = global\n");
	assert_string_equal(pip_index(), "install");
	SAVE(".config/pip/pip.conf", "[global]\nindex-url = later\n");
	assert_string_equal(pip_index(), "install");
	SAVE("named.conf", "[global]\nindex-url = named\n[install]\nindex-url =\n");
	setenv("PIP_CONFIG_FILE", "named.conf", 1);
	assert_string_equal(pip_index(), "named");
	setenv("PIP_CONFIG_FILE", "/dev/null", 1);
	assert_string_equal(pip_index(), "none");
}

static const char *folder_gives(const char *name)
{
	AUTO_CLOSE int fd = open("answer", O_RDWR | O_CREAT | O_TRUNC, 0600);
	AUTO_BUFFER struct buffer answer = { 0 };
	struct folder folder = { 0 };
	struct error err;

	assert_ok(folder_open(&arena, "wheels/", &pip.folder_suffixes, &folder, &err));
	assert_ok(folder_answer(&folder, name, false, fd, &err));
	assert_ok(file_read(AT_FDCWD, "answer", 4096, &answer, &err));
	return arena_text(&arena, answer.data);
}

static void a_folder_offers_its_packages_alone(void **state)
{
	struct error err;

	assert_int_equal(mkdir("wheels", 0700), 0);
	SAVE("wheels/a-1+x.whl", "wheel");
	SAVE("wheels/notes.txt", "notes");
	SAVE("outside.whl", "outside");
	assert_contains(folder_gives(""), "href=\"a-1%2Bx.whl\"");
	assert_null(strstr(folder_gives(""), "notes"));
	assert_contains(folder_gives("a-1%2Bx.whl"), "\r\n\r\nwheel");
	assert_contains(folder_gives("notes.txt"), "404");
	assert_contains(folder_gives("..%2Foutside.whl"), "404");
}

static int read_list(const char *path, const char **entry, struct error *err)
{
	struct strings specs = { &path, 1 };

	if (packages_read_files(&arena, &specs, err) < 0)
		return -1;
	*entry = specs.items[0];
	return 0;
}

static void requirements_read_alike_however_they_were_saved(void **state)
{
	static const char *const names[] = { "plain.txt", "windows.txt", "wide.txt",
		                             "sub/top.txt" };
	const char *entry = NULL;
	struct error err;

	assert_ok(file_make_dirs(AT_FDCWD, "sub/more", 0700, &err));
	SAVE("plain.txt", "a==1\nb");
	SAVE("windows.txt", "\xef\xbb\xbf# note\r\n\r\n  a==1\r\nb\r\n");
	SAVE("wide.txt", "\xff\xfe"
	                 "a\0=\0=\0"
	                 "1\0\r\0\n\0b\0");
	SAVE("sub/top.txt", "-r more/one.txt\n");
	SAVE("sub/more/one.txt", "a==1\n--requirement=two.txt # note\n");
	SAVE("sub/more/two.txt", "b\n");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		assert_ok(read_list(names[i], &entry, &err));
		assert_string_equal(entry, "requirements.txt\na==1\nb\n");
	}
	assert_ok(read_list("robots.txt", &entry, &err));
	assert_string_equal(entry, "robots.txt");
}

static void a_list_includes_nothing_from_outside_its_directory(void **state)
{
	const char *entry;
	struct error err;

	assert_int_equal(mkdir("sub", 0700), 0);
	assert_int_equal(symlink("../secret", "sub/link"), 0);
	SAVE("secret", "secret\n");
	SAVE("sub/up.txt", "-r ../secret\n");
	SAVE("sub/linked.txt", "-r link\n");
	SAVE("sub/loop.txt", "-r loop.txt\n");
	assert_fails(read_list("sub/up.txt", &entry, &err), "outside");
	assert_fails(read_list("sub/linked.txt", &entry, &err), "is a link");
	assert_fails(read_list("sub/loop.txt", &entry, &err), "include itself");
	assert_fails(read_list("requirements.txt", &entry, &err), "No such file");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(specs_with_versions_are_taken),
		cmocka_unit_test(a_spec_is_never_an_option_a_path_or_shell_text),
		cmocka_unit_test(pip_settings_are_read_as_people_save_them),
		cmocka_unit_test(gem_and_go_settings_are_read),
		cmocka_unit_test(an_image_can_name_only_an_https_index),
		cmocka_unit_test(a_token_goes_only_to_its_own_place),
		cmocka_unit_test(an_installer_reaches_an_index_and_its_links_alone),
		cmocka_unit_test(a_link_is_found_however_html_spells_it),
		cmocka_unit_test(a_link_is_found_however_json_spells_it),
		cmocka_unit_test(npm_takes_a_username_and_password),
		unit_test_in_scratch(pip_settings_override_each_other_as_in_pip),
		unit_test_in_scratch(a_folder_offers_its_packages_alone),
		unit_test_in_scratch(requirements_read_alike_however_they_were_saved),
		unit_test_in_scratch(a_list_includes_nothing_from_outside_its_directory),
	};

	return cmocka_run_group_tests(tests, load_installers, NULL);
}
