/* machine.c - system calls and registers, on amd64 and arm64. */
#include "template/machine.h"

void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);

#define FUNCTION(name)                                                                             \
	".globl " #name "\n.hidden " #name "\n.type " #name ", %function\n" #name ":\n"

/* clang-format off */
#if defined(__x86_64__)
#include <asm/prctl.h>

__asm__(".pushsection .text\n"
	FUNCTION(machine_syscall)
	"	mov 8(%rsp), %rax; mov %rcx, %r10; syscall; ret\n"
	FUNCTION(machine_suspend)
	"	push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
	"	sub $8, %rsp; stmxcsr (%rsp); fnstcw 4(%rsp)\n"
	"	mov %rdi, %rax; mov %rsp, %rdi; call *%rax\n"
	FUNCTION(machine_resume)
	"	mov %rdi, %rsp; mov %rsi, %rax\n"
	"	ldmxcsr (%rsp); fldcw 4(%rsp); add $8, %rsp\n"
	"	pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n"
	".popsection\n");

uintptr_t machine_thread_pointer(void)
{
	uintptr_t pointer = 0;

	SYSCALL(arch_prctl, ARCH_GET_FS, &pointer);
	return pointer;
}

void machine_set_thread_pointer(uintptr_t pointer)
{
	SYSCALL(arch_prctl, ARCH_SET_FS, pointer);
}
#elif defined(__aarch64__)
__asm__(".pushsection .text\n.balign 4\n"
	FUNCTION(machine_syscall)
	"	mov x8, x6; svc 0; ret\n"
	FUNCTION(machine_suspend)
	"	sub sp, sp, 176; mrs x1, fpcr; str x1, [sp, 160]\n"
	"	stp x19, x20, [sp]; stp x21, x22, [sp, 16]; stp x23, x24, [sp, 32]\n"
	"	stp x25, x26, [sp, 48]; stp x27, x28, [sp, 64]; stp x29, x30, [sp, 80]\n"
	"	stp d8, d9, [sp, 96]; stp d10, d11, [sp, 112]\n"
	"	stp d12, d13, [sp, 128]; stp d14, d15, [sp, 144]\n"
	"	mov x1, x0; mov x0, sp; blr x1\n"
	FUNCTION(machine_resume)
	"	mov sp, x0; mov x0, x1; ldr x1, [sp, 160]; msr fpcr, x1\n"
	"	ldp x19, x20, [sp]; ldp x21, x22, [sp, 16]; ldp x23, x24, [sp, 32]\n"
	"	ldp x25, x26, [sp, 48]; ldp x27, x28, [sp, 64]; ldp x29, x30, [sp, 80]\n"
	"	ldp d8, d9, [sp, 96]; ldp d10, d11, [sp, 112]\n"
	"	ldp d12, d13, [sp, 128]; ldp d14, d15, [sp, 144]\n"
	"	add sp, sp, 176; ret\n"
	".popsection\n");

uintptr_t machine_thread_pointer(void)
{
	uintptr_t pointer;

	__asm__("mrs %0, tpidr_el0" : "=r"(pointer));
	return pointer;
}

void machine_set_thread_pointer(uintptr_t pointer)
{
	__asm__ volatile("msr tpidr_el0, %0" : : "r"(pointer));
}
#endif
/* clang-format on */

/* A compiler may call these two for any assignment. */
void *memcpy(void *to, const void *from, size_t size)
{
	while (size--)
		((volatile char *)to)[size] = ((const char *)from)[size];
	return to;
}

void *memset(void *to, int byte, size_t size)
{
	while (size--)
		((volatile char *)to)[size] = (char)byte;
	return to;
}
