/* pidns_call.h - making system calls from inside the sandbox's pid namespace, for the jail. */
#pragma once

/* For a function there that calls one which never returns: ASan knows no such stack, and warns. */
#define ON_PIDNS_STACK __attribute__((no_sanitize_address))

/* Runs `function` in a child that shares the jail's memory and descriptors, and waits for it.
 *
 * A program may kill that child at any moment, so the function must do no more than make system
 * calls and store their results. Returns 0 if it ran to its end and returned 0. */
int pidns_call_run(int (*function)(void *context), void *context);
