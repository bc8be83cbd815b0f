/* save.h - writing this process's memory to stdout. */
#pragma once

#include <stdint.h>

/* For machine_suspend, in a process of one thread. Exits with 0 once all is written, and with 1 if
 * the process has memory that no copy could have. */
_Noreturn void save_memory(uintptr_t stack_pointer);

/* Field `number` of /proc/self/stat, as proc(5) counts them. */
uint64_t save_stat_field(int number);
