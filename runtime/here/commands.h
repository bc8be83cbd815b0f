/* commands.h - tuckbox here and tuckbox changes. Each takes the words after its name, and returns
 * the exit code. */
#pragma once

int command_here(char *const *argv);
int command_changes(char *const *argv);
