/* architecture.c - the kinds of processor that an image can be for. */
#include "catalog/architecture.h"

#include <elf.h>
#include <stdbool.h>
#include <string.h>

/* The seccomp rules take the flags of clone and the family of a socket from a call's first
 * argument, and know the call numbers below 512. That is wrong for s390x, whose clone takes the
 * stack first, for i386 and PowerPC, whose C libraries may make sockets through socketcall, and for
 * MIPS and x32, whose numbers are higher. */
#if defined(__x86_64__) && defined(__LP64__)
#define NATIVE "amd64"
#elif defined(__AARCH64EL__) && defined(__LP64__)
#define NATIVE "arm64"
#elif defined(__ARMEL__) && defined(__ARM_EABI__)
#define NATIVE "armhf"
#elif defined(__riscv) && defined(__LP64__)
#define NATIVE "riscv64"
#else
#error "tuckbox's seccomp filter is right only on amd64, arm64, armhf and riscv64"
#endif

static const struct architecture architectures[] = {
	{ "amd64", "amd64", "x86_64", EM_X86_64, ELFCLASS64 },
	{ "arm64", "arm64", "aarch64", EM_AARCH64, ELFCLASS64 },
	{ "armhf", "arm", "armv7l", EM_ARM, ELFCLASS32 },
	{ "i386", "386", "i686", EM_386, ELFCLASS32 },
	{ "riscv64", "riscv64", "riscv64", EM_RISCV, ELFCLASS64 },
	{ "ppc64el", "ppc64le", "ppc64le", EM_PPC64, ELFCLASS64 },
	{ "s390x", "s390x", "s390x", EM_S390, ELFCLASS64 },
};

/* A variant, as in arm/v7, makes no difference here. */
static bool is_called(const char *name, const char *typed)
{
	size_t size = strcspn(typed, "/");

	return strlen(name) == size && strncasecmp(name, typed, size) == 0;
}

const struct architecture *architecture_find(const char *name, struct error *err)
{
	const char *typed = strncmp(name, "linux/", 6) == 0 ? name + 6 : name;

	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++) {
		const struct architecture *row = &architectures[i];
		if (is_called(row->name, typed) || is_called(row->oci, typed) ||
		    is_called(row->kernel, typed))
			return row;
	}
	error_set(err, ERROR_UNSUPPORTED,
	          "unknown architecture '%s'; tuckbox knows amd64, arm64, armhf, i386, riscv64, "
	          "ppc64el and s390x",
	          name);
	return NULL;
}

const struct architecture *architecture_native(void)
{
	struct error never;

	return architecture_find(NATIVE, &never);
}

const struct architecture *architecture_of_elf(uint16_t machine, uint8_t class)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++)
		if (architectures[i].elf_machine == machine && architectures[i].elf_class == class)
			return &architectures[i];
	return NULL;
}
