/* escape_filter_fuzz.c - nothing forbidden reaches the terminal, however the reads are split. */
#include <regex.h>
#include <string.h>

#include "fuzz.h"
#include "sandbox/escape_filter.h"

/* Written apart from the filter's own lists. Each must be matched where an ESC stands. */
static const char whole[] =
	"^\033(\\[[ -?]*[@-~]|][^\a\033]*(\a|\033\\\\)|[ -/]*[0-Z\\\\^-~]|[ -/]+[][])";
static const char forbidden[] =
	"^\033([PX^_k%Z]|]0*(5[0-9]*|1337);|\\[0*2[01](;[0-9;]*)?t|\\[[ -?]*[iy])";

static void check_sequences(const struct buffer *shown)
{
	static regex_t patterns[2];
	static bool compiled;

	if (!compiled && (regcomp(&patterns[0], whole, REG_EXTENDED | REG_NOSUB) ||
	                  regcomp(&patterns[1], forbidden, REG_EXTENDED | REG_NOSUB)))
		abort();
	compiled = true;
	for (size_t i = 0; i < shown->size; i++) {
		const unsigned char *at = (const unsigned char *)shown->data + i;
		if (*at == 033 && (regexec(&patterns[0], shown->data + i, 0, NULL, 0) != 0 ||
		                   regexec(&patterns[1], shown->data + i, 0, NULL, 0) == 0))
			abort();
		/* A C1 control: alone, or in UTF-8. */
		if (*at >= 0x80 && *at < 0xa0 && (i == 0 || at[-1] < 0x80 || at[-1] == 0xc2))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_BUFFER struct buffer at_once = { 0 };
	AUTO_BUFFER struct buffer bytewise = { 0 };
	struct escape_filter filters[2] = { 0 };

	escape_filter_add(&filters[0], (const char *)data, size, &at_once);
	for (size_t i = 0; i < size; i++)
		escape_filter_add(&filters[1], (const char *)data + i, 1, &bytewise);
	if (!buffer_equals(&at_once, &bytewise))
		abort();
	check_sequences(&at_once);
	return 0;
}
