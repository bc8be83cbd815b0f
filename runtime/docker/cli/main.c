/* main.c - tuckbox-docker: `tuckbox docker ARG...`, and tuckbox under the name docker. */
#include <stdio.h>
#include <string.h>

#include "docker/cli/cli.h"

int main(int argc, char **argv)
{
	AUTO_STORE struct store store = { 0 };
	json_auto_t *flags = json_object();
	struct cli cli = { .store = &store, .flags = flags };
	bool housekeeping = argc > 2 && strcmp(argv[1], "containers") == 0;
	struct error err;

	int exit_code =
		housekeeping ? -1 : cli_parse(&store.arena, argv + (argc < 2 ? argc : 2), &cli);
	if (exit_code < 0 && container_store_open(&store, &err) < 0) {
		cli_complain("docker: %s", err.text);
		return 125;
	}
	if (exit_code < 0)
		exit_code = housekeeping ? cli_housekeep(&store, argv + 2) : cli.command->run(&cli);
	if (fflush(stdout) != 0)
		return cli_complain("write /dev/stdout: %s", strerror(errno));
	return exit_code;
}
