/* package_hint.c - pointing a run that lacked a module or a command to --pkg. */
#include "cli/package_hint.h"

#include <string.h>

#include "base/scope.h"
#include "contract/report.h"
#include "sandbox/pump_output.h"

static const struct {
	const char *complaint, *what, *spec;
} hints[] = {
	{ "No module named ", "module", "NAME" },
	{ "Cannot find module ", "module", "NAME" },
	{ "Cannot find package ", "module", "NAME" },
	{ "cannot load such file -- ", "module", "NAME" },
	{ "no required module provides package ", "module", "NAME" },
	{ ": command not found", "command", "apt:PACKAGE" },
	{ ": not found\n", "command", "apt:PACKAGE" },
};

void package_hint_report(const struct request *request, const struct result *result)
{
	const char *tail = pump_output_tail(request->merge_output || request->tty ? 0 : 1);

	for (size_t i = 0; i < ARRAY_SIZE(hints) && result->status != STATUS_OK; i++) {
		const char *found = strstr(tail, hints[i].complaint);
		/* No package provides a path. */
		if (!found || strspn(found + strlen(hints[i].complaint), "'./") > 1)
			continue;
		report_line("to install a missing %s, add --pkg %s", hints[i].what, hints[i].spec);
		return;
	}
}
