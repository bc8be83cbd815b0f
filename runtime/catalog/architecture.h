/* architecture.h - the kinds of processor that an image can be for, under each of their names. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct architecture {
	const char *name;   /* Debian's, which tuckbox uses */
	const char *oci;    /* in container images, and to Go */
	const char *kernel; /* to uname */
	uint16_t elf_machine;
	uint8_t elf_class;
};

/* The one that tuckbox was built for. Its filter lets no other's system calls pass. */
const struct architecture *architecture_native(void);

/* By any of its names, or as a platform such as linux/arm/v7. */
const struct architecture *architecture_find(const char *name, struct error *err);

/* NULL if there is none. */
const struct architecture *architecture_of_elf(uint16_t machine, uint8_t class);
