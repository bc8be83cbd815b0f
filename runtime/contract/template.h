/* template.h - a started interpreter, saved at a fork so that many runs can be that fork's child.
 *
 * A template is a sealed memfd: TEMPLATE_LIBRARY, then what that library wrote to stdout when it
 * was preloaded into the interpreter. A command that is given one has it as TEMPLATE_FD, and the
 * image's loader runs the library from there. To the jail that is a command like any other. */
#pragma once

#include <stdint.h>

#define TEMPLATE_LIBRARY "tuckbox-template.so"

enum { TEMPLATE_FD = 5, TEMPLATE_LIBRARY_BYTES = 64 << 10 };

/* The jail adds one of these after all of the command's variables. */
#define TEMPLATE_SAVE_VARIABLE "LD_PRELOAD=/proc/self/fd/5"
#define TEMPLATE_RESUME_VARIABLE "LD_AUDIT=/proc/self/fd/5"

/* Follows either. The kernel would go on writing to the area that a process has registered for
 * rseq(2), and only the C library knows where that is. */
#define TEMPLATE_LAST_VARIABLE "GLIBC_TUNABLES=glibc.pthread.rseq=0"

/* For the interpreter's start-up hook; see tuckbox-language(5). The first names the modules to
 * import. A run that has the second prints its value and exits. */
#define TEMPLATE_MODULES_NAME "TUCKBOX_START_TEMPLATE"
#define TEMPLATE_TRIAL_NAME "TUCKBOX_START_TRIAL"

/* The keeper's answer when it has no template. With neither, the run starts cold. */
struct template_advice {
	uint64_t make_bytes; /* if not 0, the caller is to make one of at most this size */
	uint64_t ask_again;  /* another caller is making it */
};
