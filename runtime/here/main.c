/* main.c - tuckbox-here: `tuckbox here`, `tuckbox changes`, and a project's monitor. */
#include <string.h>

#include "contract/report.h"
#include "here/commands.h"
#include "here/monitor.h"

int main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "";
	struct error err;

	if (strcmp(name, "here") == 0)
		return command_here(argv + 2);
	if (strcmp(name, "changes") == 0)
		return command_changes(argv + 2);
	if (strcmp(name, "monitor") == 0)
		return project_monitor_run();
	error_set(&err, ERROR_INVALID, "tuckbox starts this program itself");
	return report_failure(&err, false);
}
