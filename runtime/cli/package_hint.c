/* package_hint.c - pointing a run that lacked a module or a command to --pkg. */
#include "cli/package_hint.h"

#include <fnmatch.h>
#include <string.h>

#include "base/scope.h"
#include "contract/report.h"
#include "sandbox/pump_output.h"

#define MODULE "module, add --pkg NAME"
#define COMMAND "command, add --pkg apt:PACKAGE"

enum { EXIT_NO_COMMAND = 127 };

/* Shell patterns for the program's last output, or the compiler's. No package provides a path,
 * which starts with . or / */
static const struct {
	const char *complaint, *remedy;
	int exit_code; /* 0 for any */
} hints[] = {
	{ "*No module named *", MODULE, 0 },
	{ "*Cannot find module '[!./]*", MODULE, 0 },
	{ "*Cannot find package '*", MODULE, 0 },
	{ "*cannot load such file -- [!./]*", MODULE, 0 },
	{ "*no required module provides package *", MODULE, 0 },
	{ "*fatal error: *: No such file or directory\n*#*include*<*",
	  "header, add --pkg apt:PACKAGE-dev", 0 },
	{ "*: command not found*", COMMAND, 0 },
	{ "*sh: [0-9]*: [!./]*: not found\n*", COMMAND, 0 },
	{ "*: not found\n", COMMAND, EXIT_NO_COMMAND },
	/* env, timeout and xargs; Python; Node; Ruby; Go; Java */
	{ "*\xe2\x80\x98[!./]*: No such file or directory\n", COMMAND, EXIT_NO_COMMAND },
	{ "*xargs: [!./]*: No such file or directory\n", COMMAND, EXIT_NO_COMMAND },
	{ "*in _execute_child\n*No such file or directory: '[!./]*", COMMAND, 0 },
	{ "*code: 'ENOENT',\n  syscall: 'spawn*path: '[!./]*", COMMAND, 0 },
	{ "*in ?`': No such file or directory - [!./]*", COMMAND, 0 },
	{ "*system': No such file or directory - [!./]*", COMMAND, 0 },
	{ "*: executable file not found in $PATH*", COMMAND, 0 },
	{ "*Cannot run program \"[!./]*error=2,*", COMMAND, 0 },
};

void package_hint_report(const struct request *request, const struct result *result)
{
	AUTO_FREE char *compiled = strndup(result->compile.output, result->compile.output_size);
	const char *text =
		compiled && result->status == STATUS_COMPILE_ERROR
			? compiled
			: pump_output_tail(request->merge_output || request->tty ? 0 : 1);

	for (size_t i = 0; i < ARRAY_SIZE(hints) && result->status != STATUS_OK; i++) {
		if ((hints[i].exit_code && hints[i].exit_code != result->exit_code) ||
		    fnmatch(hints[i].complaint, text, 0) != 0)
			continue;
		report_line("to install a missing %s", hints[i].remedy);
		return;
	}
}
