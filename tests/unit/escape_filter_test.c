/* escape_filter_test.c - what a terminal gets to see, however the output is split into reads. */
#include "sandbox/escape_filter.h"
#include "unit.h"

static void assert_shown(const char *written, const char *wanted)
{
	size_t size = strlen(written);

	for (size_t split = 0; split <= size; split++) {
		AUTO_BUFFER struct buffer shown = { 0 };
		struct escape_filter filter = { 0 };
		escape_filter_add(&filter, written, split, &shown);
		escape_filter_add(&filter, written + split, size - split, &shown);
		assert_string_equal(shown.data ?: "", wanted);
	}
}

static void drawing_passes_unchanged(void **state)
{
	static const char *const kept[] = {
		"plain\r\n\t\b\a\016\017",
		"\u201d \u00dc \u271d \U0001f61b", /* their bytes include those of OSC, ST and CSI
		                                    */
		"caf\xe9 in Latin-1",
		"\033[1;31m\033[38:2::1:2:3m\033[m",
		"\033[?1049h\033[22;0;0t\033[H\033[2J\033[?25l\033[2 q\033[23;0;0t\033[?1049l",
		"\033[6n\033[c\033[>0q\033[18t\033[?2026$p",
		"\0337\0338\033(0lqk\033(B\033=\033M\033c\033#8",
		"\033]0;a title \u201d\a\033]2;another\033\\",
		"\033]8;;https://example.test/\033\\link\033]8;;\033\\",
		"\033]11;?\a\033]4;1;rgb:ff/00/00\033\\\033]104\a",
	};

	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		assert_shown(kept[i], kept[i]);
}

static void the_rest_is_dropped(void **state)
{
	static const char *const dropped[] = {
		/* the clipboard */
		"\033]52;c;aGk=\a",
		"\033]52;c;?\033\\",
		"\033]052;c;aGk=\a",
		"\033]5\r2;c;aG\nk=\a",
		"\2352;?\234\23552;c;aGk=\234",
		"\302\23552;c;aGk=\302\234",
		"\033]0;x\302\23552;c;aGk=\a",
		"\033]5522;type=write\033\\",
		/* wrapped for tmux, and for screen */
		"\033Ptmux;\033\033]52;c;aGk=\a\033\\",
		"\033P\033]52;c;aGk=\a\033\\",
		/* files */
		"\033]1337;File=name=eA==:aGk=\a",
		"\033]5113;ac=send;id=1\033\\",
		"\033_Gt=f;L2V0Yw==\033\\",
		"\033[5i\033[?5i\030",
		/* answers that hold the program's text */
		"\033[21t\033[20t\033[021t\033[21;0t\23321t\302\23321t",
		"\033P$qrm -rf\033\\\220+q6869\234",
		"\033]50;?\a\033]2;?\a\033kname\033\\",
		"\033[1;1;1;1;1;1*y\005\033Z",
		"\033%@",
	};

	for (size_t i = 0; i < ARRAY_SIZE(dropped); i++) {
		AUTO_BUFFER struct buffer written = { 0 };
		buffer_format(&written, "a%sz", dropped[i]);
		assert_shown(written.data, "az");
	}
}

static void dropping_joins_no_new_sequence(void **state)
{
	assert_shown("\033\033[21t]52;c;aGk=\a", "]52;c;aGk=\a");
	assert_shown("\033[2\0051t", "");
	assert_shown("\033[2\n1t", "\n");
	assert_shown("\302\005\23521t\n", "\302\n");
	assert_shown("\342\235x", "\342x");
	assert_shown("ends in \033]52;c;", "ends in ");
	assert_shown("\23331m", "\033[31m");
	assert_shown("stray \236 byte\nnext", "stray \nnext");
}

static void a_long_sequence_is_dropped_whole(void **state)
{
	AUTO_BUFFER struct buffer written = { 0 };

	buffer_format(&written, "\033]0;%*s\a!", ESCAPE_MAX_BYTES, "");
	assert_shown(written.data, "!");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(drawing_passes_unchanged),
		cmocka_unit_test(the_rest_is_dropped),
		cmocka_unit_test(dropping_joins_no_new_sequence),
		cmocka_unit_test(a_long_sequence_is_dropped_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
