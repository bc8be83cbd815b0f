/* profile_fuzz.c - any profile compiles to a program that stays within itself, or is refused. */
#include <linux/seccomp.h>

#include "ini.h"
#include "seccomp/compile.h"
#include "settings/profile_file.h"

static void check_step(const struct filter *filter, uint32_t at)
{
	const struct sock_filter *step = &filter->program[at];
	uint32_t left = filter->length - at - 1;

	if (BPF_CLASS(step->code) == BPF_RET) {
		if ((step->k & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_TRACE)
			abort();
	} else if (step->jt >= left || step->jf >= left ||
	           (step->code == (BPF_JMP | BPF_JA) && step->k >= left) ||
	           (BPF_CLASS(step->code) == BPF_LD && step->k >= sizeof(struct seccomp_data))) {
		abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena arena = { 0 };
	static struct filter filter;
	struct profile_file file;
	struct error err;

	if (profile_file_read(&arena, file_of(data, size), &file, &err) < 0 ||
	    !file.own.rules.count)
		return 0;
	profile_guard_host_files(&arena, &file.own.rules);
	if (compile_filter(&file.own.rules, &filter, &err) < 0)
		return 0;
	for (uint32_t at = 0; at < filter.length; at++)
		check_step(&filter, at);
	return 0;
}
