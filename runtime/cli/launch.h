/* launch.h - tuckbox run and tuckbox exec. Each takes the words after its name, and returns the
 * exit code. */
#pragma once

int command_run(char *const *argv);
int command_exec(char *const *argv);
int command_eval(char *const *argv);
