/* machine.h - system calls and registers, for code that has no C library. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

/* Returns the negative of an error number on failure. Missing arguments are 0. */
#define SYSCALL(name, ...) SYSCALL_PADDED(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define SYSCALL_PADDED(number, a, b, c, d, e, f, ...)                                              \
	machine_syscall((long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f), number)
long machine_syscall(long a, long b, long c, long d, long e, long f, long number);

/* Pushes the registers that a function must keep, and calls `save` with the stack pointer. That
 * must not return. This does, with `value`, in each process that calls machine_resume. */
void *machine_suspend(void (*save)(uintptr_t stack_pointer));
_Noreturn void machine_resume(uintptr_t stack_pointer, void *value);

uintptr_t machine_thread_pointer(void);
void machine_set_thread_pointer(uintptr_t pointer);

/* The length of `prefix` if `text` begins with it, and else 0. */
static inline size_t match_prefix(const char *text, const char *prefix)
{
	size_t size = 0;

	for (; prefix[size]; size++)
		if (text[size] != prefix[size])
			return 0;
	return size;
}
