/* commands.h - what each subcommand of `tuckbox image` does. */
#pragma once

#include "image/dockerfile_build.h"

struct invocation {
	struct job job; /* `dir` is set only for the commands that make images */
	struct strings words;
	bool json;
	const char *arch, *name, *max_size, *to_fd;
	struct strings tags;
	bool from_host, no_layers;
	struct dockerfile_options dockerfile;
};

typedef int image_command(struct invocation *call, struct error *err);

image_command command_build, command_pull, command_import, command_derive, command_archive;
image_command command_export, command_tag, command_ls, command_rm, command_verify, command_prune;
