/* docker_test.c - Docker's flags, notations and templates. */
#include <signal.h>

#include "base/detach_keys.h"
#include "docker/cli/cli.h"
#include "docker/container/fields.h"
#include "docker/instruction.h"
#include "docker/notation.h"
#include "docker/port_notation.h"
#include "unit.h"

static json_t *scan(struct arena *arena, const char *line, struct strings *words, struct error *err)
{
	json_auto_t *flags = json_object();
	struct strings argv = { 0 };

	strings_split(arena, &argv, line, " ");
	if (flags_scan(arena, cli_run.tables, (char *const *)argv.items, false, flags, words, err) <
	    0)
		return NULL;
	return json_incref(flags);
}

static void every_spelling_means_the_same(void **state)
{
	static const char *const lines[] = {
		"--interactive --tty --memory 1g --network none image -i",
		"-it -m1024m --net=none image -i",
		"-itm 1GiB --network=none -- image -i",
		"-t=true --interactive=1 -m=1073741824 --network host --network none image -i",
	};
	json_auto_t *wanted = json_pack("{sb sb s{sI ss}}", "OpenStdin", 1, "Tty", 1, "HostConfig",
	                                "Memory", (json_int_t)1 << 30, "NetworkMode", "none");
	AUTO_ARENA struct arena arena = { 0 };
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		struct strings words = { 0 };
		json_auto_t *flags = scan(&arena, lines[i], &words, &err);

		assert_true(json_equal(flags, wanted));
		assert_int_equal(words.count, 2);
		assert_string_equal(words.items[1], "-i");
	}
}

static void a_bad_flag_is_named(void **state)
{
	static const char *const cases[][2] = {
		{ "-iZ", "unknown shorthand flag: 'Z' in -Z" },
		{ "--name", "flag needs an argument: --name" },
		{ "-m -1", "for \"-m, --memory\" flag: invalid size" },
		{ "-m 99999999p", "invalid size" },
		{ "--cpus nan", "rational number" },
		{ "--ulimit nofile", "NAME=SOFT" },
		{ "--mount type=bind,volume-opt=a", "'volume-opt' is not supported" },
	};
	AUTO_ARENA struct arena arena = { 0 };
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_null(scan(&arena, cases[i][0], &(struct strings){ 0 }, &err));
		assert_contains(err.text, cases[i][1]);
	}
}

static void no_unsupported_field_passes(void **state)
{
	struct error err;

	for (const struct flag *field = container_fields; field->path; field++) {
		json_auto_t *body = json_object();

		document_set(body, field->path, json_string("something"));
		if (field->help && !field->only)
			continue;

		json_auto_t *config = fields_check(container_fields, body, &err);
		assert_null(config);
		assert_contains(err.text, field->path);
	}
}

static void times_and_signals_read_in_each_form(void **state)
{
	static const char *const forms[] = { "2024-05-01T12:00:00.5Z",
		                             "2024-05-01T14:00:00.500+02:00", "1714564800.5" };
	struct error err;
	int64_t time_ns;

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		assert_ok(time_parse(forms[i], &time_ns, &err));
		assert_string_equal(time_format(time_ns).text, "2024-05-01T12:00:00.500000000Z");
	}
	assert_ok(time_parse("1h30m", &time_ns, &err));
	assert_string_equal(time_since(time_ns).text, "2 hours");
	assert_fails(time_parse("5 parsecs", &time_ns, &err), "time or duration");
	assert_int_equal(time_of(TIME_NEVER), 0);

	assert_int_equal(signal_parse("sigterm", &err), SIGTERM);
	assert_int_equal(signal_parse("9", &err), SIGKILL);
	assert_int_equal(signal_parse("RTMIN+3", &err), SIGRTMIN + 3);
	assert_fails(signal_parse("0", &err), "invalid signal");
}

static int render(const char *text, struct buffer *out, struct error *err)
{
	AUTO_ARENA struct arena arena = { 0 };
	json_auto_t *rows = json_loads(
		"[{\"Id\": \"abcdef\", \"Args\": [\"-c\", \"\xc3\xa9\"], \"State\": {\"Pid\": 7},"
		" \"Labels\": {\"z\": \"1\", \"a.b\": \"\"}}]",
		0, NULL);
	json_auto_t *headings = json_pack("{ss ss}", "ID", "CONTAINER ID", "Args", "ARGS");
	struct format format;

	out->size = 0;
	return format_parse(&arena, text, "", &format, err) < 0
	               ? -1
	               : format_rows(&format, headings, rows, out, err);
}

static void templates_print_as_go_does(void **state)
{
	static const char *const cases[][2] = {
		{ "{{.ID}} {{ .State.Pid }} {{.Args}} {{.Labels}}",
		  "abcdef 7 [-c \xc3\xa9] map[a.b: z:1]\n" },
		{ "{{json .Args}}{{.Id | json | len}}", "[\"-c\",\"\xc3\xa9\"]8\n" },
		{ "{{range $k, $v := .Labels}}{{$k}}={{or $v `none`}} {{- \",\" -}} {{end}}",
		  "a.b=none,z=1,\n" },
		{ "{{if gt .State.Pid 7}}a{{else if .State.Health}}b{{else}}c{{end}}", "c\n" },
		{ "{{with .State}}{{.Pid}}{{(index $.Args 0) | printf \"%4s|\"}}{{end}}",
		  "7  -c|\n" },
		{ "{{join (split .Id \"cd\") \"}}\" | title}}", "Ab}}Ef\n" },
		{ "table {{truncate .ID 3}}\\t{{.Args}}\\t.",
		  "CONTAINER ID   ARGS      .\nabc            [-c \xc3\xa9]    .\n" },
	};
	AUTO_BUFFER struct buffer out = { 0 };
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_ok(render(cases[i][0], &out, &err));
		assert_string_equal(out.data, cases[i][1]);
	}
}

static void bad_and_endless_templates_fail(void **state)
{
	AUTO_BUFFER struct buffer out = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	struct error err;

	assert_fails(render("{{.Id", &out, &err), "unclosed action");
	assert_fails(render("{{if .Id}}", &out, &err), "unexpected EOF");
	assert_fails(render("{{.Missing}}", &out, &err), "no entry for key \"Missing\"");
	assert_fails(render("{{$x}}", &out, &err), "undefined variable");
	for (int i = 0; i < 2 * 40; i++)
		buffer_add_text(&text, i < 40 ? "{{range $.Args}}" : "{{end}}");
	assert_fails(render(text.data, &out, &err), "takes too long");
	text.size = 0;
	for (int i = 0; i < 1000; i++)
		buffer_add_text(&text, i ? "(" : "{{");
	assert_fails(render(text.data, &out, &err), "nested too deeply");
}

static void instructions_follow_dockers_quoting(void **state)
{
	static const char *const rows[][2] = {
		{ "ENV A=\"x $V\"'$V'\\ \\$", "A=x 1$V $" },
		{ "env A  two  words ", "A=two  words" },
		{ "ENV V=2 A=$V", "A=1" },
		{ "ENV A=${NO:-${V}b}${V:+c}${NO+d}$", "A=1bc$" },
		{ "ENV A=${W#f*b},${W##f*b},${W%b*},${W%%b*}", "A=arbaz,az,foobar,foo" },
		{ "ENV A=${W/ba/fo},${W//ba/$V},${W//?a/},${W/o*a/\\/}",
		  "A=fooforbaz,foo1r1z,foorz,f/z" },
		{ "ENV A=${W#x},${W##\\*},${W#[f]},${NO%x}${W%%*}",
		  "A=foobarbaz,foobarbaz,foobarbaz," },
	};
	static const char *const bad[] = { "ENV",      "ENV A",      "ENV =1",       "ENV A=\"",
		                           "ENV A=${", "EXPOSE 9-1", "STOPSIGNAL X", "RUN true" };
	AUTO_ARENA struct arena arena = { 0 };
	struct error err;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct image image = { 0 };
		strings_add(&arena, &image.env, "V=1");
		strings_add(&arena, &image.env, "W=foobarbaz");
		assert_int_equal(
			instruction_apply(&(struct instruction_target){ &arena, .image = &image },
		                          rows[i][0], &err),
			0);
		assert_string_equal(image.env.items[2], rows[i][1]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(instruction_apply(
					 &(struct instruction_target){
						 &arena, .image = &(struct image){ 0 } },
					 bad[i], &err),
		                 -1);
}

static void any_range_can_be_exposed(void **state)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct image image = { 0 };
	struct error err;

	(void)state;
	assert_int_equal(instruction_apply(&(struct instruction_target){ &arena, .image = &image },
	                                   "EXPOSE 8080:80 1000-1999/UDP", &err),
	                 0);
	assert_int_equal(image.ports.count, 1001);
	assert_string_equal(image.ports.items[0], "80/tcp");
}

static void ports_are_listed_in_dockers_order_and_ranges(void **state)
{
	AUTO_ARENA struct arena arena = { 0 };
	json_auto_t *exposed = json_pack("{sn sn sn sn}", "100/tcp", "99/tcp", "99/udp", "7/tcp");
	struct port_mapping items[] = { { .address = "::1", .host_port = 81, .port = 81 },
		                        { .address = "::1", .host_port = 80, .port = 80 },
		                        { .address = "0.0.0.0", .host_port = 9, .port = 8 } };
	json_auto_t *map = port_map_encode(exposed, &(struct port_mappings){ items, 3 });

	(void)state;
	assert_string_equal(port_map_to_text(&arena, map),
	                    "7/tcp, 99-100/tcp, [::1]:80-81->80-81/tcp, 99/udp, 0.0.0.0:9->8/tcp");
}

static void detach_keys_are_held_back_only_while_they_match(void **state)
{
	static const char *const reads[][2] = { { "a", "" }, { "x", "ax" }, { "xab", "xab" },
		                                { "a", "" }, { "a", "a" },  { "b", "" } };
	struct detach_keys keys;
	struct error err;

	(void)state;
	assert_int_equal(detach_keys_parse("a,b", &keys, &err), 0);
	for (size_t i = 0; i < ARRAY_SIZE(reads); i++) {
		char data[8 + DETACH_KEYS_MAX];
		assert_false(detach_keys_are_typed(&keys));
		data[detach_keys_filter(&keys, strcpy(data, reads[i][0]), strlen(reads[i][0]))] =
			'\0';
		assert_string_equal(data, reads[i][1]);
	}
	assert_true(detach_keys_are_typed(&keys));
	assert_fails(detach_keys_parse("a,", &keys, &err), "Invalid detach keys");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_spelling_means_the_same),
		cmocka_unit_test(a_bad_flag_is_named),
		cmocka_unit_test(no_unsupported_field_passes),
		cmocka_unit_test(times_and_signals_read_in_each_form),
		cmocka_unit_test(templates_print_as_go_does),
		cmocka_unit_test(bad_and_endless_templates_fail),
		cmocka_unit_test(instructions_follow_dockers_quoting),
		cmocka_unit_test(any_range_can_be_exposed),
		cmocka_unit_test(ports_are_listed_in_dockers_order_and_ranges),
		cmocka_unit_test(detach_keys_are_held_back_only_while_they_match),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
