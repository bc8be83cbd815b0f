/* settings_fuzz.c - any file gives usable settings, or an error. */
#include "ini.h"
#include "settings/settings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct settings settings;
	struct error err = { 0 };

	if (settings_read(&arena, (const char *[]){ file_of(data, size), NULL }, &settings, &err) <
	    0) {
		if (!err.text[0])
			abort();
		return 0;
	}
	for (int i = 0; i < LIMIT_COUNT; i++)
		if (!settings.defaults.value[i] ||
		    settings.defaults.value[i] > settings.ceilings.value[i])
			abort();
	if (!settings.profile || !settings.pool.root_uid)
		abort();
	return 0;
}
